export type LabelOperator = 'In' | 'NotIn' | 'Exists' | 'DoesNotExist';

/** The API server's text form (`team,tier in (a,b)`), a map of required values, or a `LabelSelector`. */
export type LabelSelector =
  | string
  | Readonly<Record<string, string>>
  | {
      readonly matchLabels?: Readonly<Record<string, string>>;
      readonly matchExpressions?: readonly {
        readonly key: string;
        readonly operator: LabelOperator | (string & {});
        readonly values?: readonly string[];
      }[];
    };

/** The API server's text form (`status.phase!=Running`), or a map of required values. */
export type FieldSelector = string | Readonly<Record<string, string>>;

interface Requirement {
  readonly key: string;
  readonly operator: LabelOperator | 'Gt' | 'Lt';
  readonly values: readonly string[];
}

const LABEL_NAME = /^[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/;
const LABEL_PREFIX = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
const NAME_RULE = 'use at most 63 letters, digits, "-", "_" and ".", starting and ending with a letter or digit';
const COMPARISONS: Readonly<Record<string, Requirement['operator']>> = {
  '=': 'In',
  '==': 'In',
  '!=': 'NotIn',
  '>': 'Gt',
  '<': 'Lt',
};

/** Gives equal selectors the same text, so that they share a watch. Undefined selects everything. */
export function labelSelectorText(selector: LabelSelector | undefined): string | undefined {
  if (selector === undefined) return undefined;
  return [...new Set(requirementsOf(selector).map(requirementText))].sort().join(',') || undefined;
}

/** The selector as `matchExpressions`. Throws for `<` and `>`, which only the text form has. */
export function labelExpressions(
  selector: LabelSelector | undefined,
): { key: string; operator: LabelOperator; values?: string[] }[] {
  return requirementsOf(selector ?? '').map(({ key, operator, values }) => {
    if (operator === 'Gt' || operator === 'Lt') {
      throw new Error(`a webhook cannot compare "${key}" with < or >: list its values, as in ${key} in (1,2)`);
    }
    return { key, operator, ...(values.length > 0 && { values: [...values] }) };
  });
}

export function matchesLabels(selector: LabelSelector, labels: Readonly<Record<string, string>> = {}): boolean {
  return requirementsOf(selector).every(({ key, operator, values }) => {
    const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
    if (value === undefined) return operator === 'DoesNotExist' || operator === 'NotIn';
    if (operator === 'Gt') return /^\d+$/.test(value) && Number(value) > Number(values[0]);
    if (operator === 'Lt') return /^\d+$/.test(value) && Number(value) < Number(values[0]);
    return operator === 'Exists' || (operator !== 'DoesNotExist' && values.includes(value) === (operator === 'In'));
  });
}

export function fieldSelectorText(selector: FieldSelector | undefined): string | undefined {
  if (selector === undefined) return undefined;
  const terms =
    typeof selector === 'string'
      ? (selector.match(/(?:\\.|[^,])+/g) ?? []).filter((term) => term.trim())
      : Object.entries(selector).map(([field, value]) => `${field}=${String(value).replace(/[\\,=]/g, '\\$&')}`);
  return terms.map(fieldTermText).sort().join(',') || undefined;
}

function fieldTermText(term: string): string {
  const [, field, operator, value] = /^([\w./-]+)\s*(!=|==?)\s*((?:\\[\\,=]|[^\\=])*)$/.exec(term.trim()) ?? [];
  if (!field) throw new Error(`"${term.trim()}" is not a field selector: write field=value or field!=value`);
  if (/^metadata\.(labels|annotations)\b/.test(field))
    throw new Error(`"${field}" cannot be selected as a field: use a label selector`);
  return `${field}${operator === '!=' ? '!=' : '='}${value}`;
}

function requirementsOf(selector: LabelSelector): Requirement[] {
  if (typeof selector === 'string') {
    return (selector.match(/(?:\([^()]*\)|[^,])+/g) ?? [])
      .filter((term) => term.trim())
      .map((term) => checked(parseRequirement(term.trim())));
  }
  const {
    matchLabels = {},
    matchExpressions = [],
    ...plain
  } = selector as Exclude<LabelSelector, string | Record<string, string>>;
  const required = Object.entries<string>({ ...matchLabels, ...plain });
  return [
    ...required.map(([key, value]) => checked({ key, operator: 'In', values: [value] })),
    ...matchExpressions.map(({ key, operator, values = [] }) => checked(checkedOperator(key, operator, values))),
  ];
}

function parseRequirement(term: string): Requirement {
  const presence = /^(!?)\s*([^\s=!<>(),]+)$/.exec(term);
  if (presence) return { key: presence[2]!, operator: presence[1] ? 'DoesNotExist' : 'Exists', values: [] };
  const comparison = /^([^\s=!<>(),]+)\s*(==?|!=|<|>)\s*(.*)$/.exec(term);
  if (comparison) return { key: comparison[1]!, operator: COMPARISONS[comparison[2]!]!, values: [comparison[3]!] };
  const set = /^(\S+)\s+(in|notin)\s*\((.*)\)$/.exec(term);
  if (!set)
    throw new Error(`"${term}" is not a label selector: write key, !key, key=value, key!=value or key in (a,b)`);
  return {
    key: set[1]!,
    operator: set[2] === 'in' ? 'In' : 'NotIn',
    values: set[3]!.split(',').map((value) => value.trim()),
  };
}

function checkedOperator(key: string, operator: string, values: readonly string[]): Requirement {
  if (operator === 'In' || operator === 'NotIn') {
    if (values.length === 0) throw new Error(`the operator ${operator} on "${key}" needs values`);
  } else if (operator === 'Exists' || operator === 'DoesNotExist') {
    if (values.length > 0) throw new Error(`the operator ${operator} on "${key}" takes no values`);
  } else {
    throw new Error(`"${operator}" is not a label operator: write In, NotIn, Exists or DoesNotExist`);
  }
  return { key, operator, values };
}

function checked(requirement: Requirement): Requirement {
  const { key, operator, values } = requirement;
  const [name = '', prefix, ...extra] = String(key).split('/').reverse();
  if (!LABEL_NAME.test(name) || (prefix !== undefined && !LABEL_PREFIX.test(prefix)) || extra.length > 0) {
    throw new Error(`"${key}" is not a label key: after an optional lower-case "domain/", ${NAME_RULE}`);
  }
  for (const value of values) {
    if (typeof value !== 'string' || (value !== '' && !LABEL_NAME.test(value))) {
      throw new Error(`${JSON.stringify(value)} is not a label value: in a string, ${NAME_RULE}`);
    }
    if ((operator === 'Gt' || operator === 'Lt') && !/^\d+$/.test(value)) {
      throw new Error(`"${key}" can be compared only with a whole number, not "${value}"`);
    }
  }
  return requirement;
}

function requirementText({ key, operator, values }: Requirement): string {
  const distinct = [...new Set(values)].sort();
  switch (operator) {
    case 'Exists':
      return key;
    case 'DoesNotExist':
      return `!${key}`;
    case 'Gt':
      return `${key}>${distinct[0]}`;
    case 'Lt':
      return `${key}<${distinct[0]}`;
    case 'In':
      return distinct.length === 1 ? `${key}=${distinct[0]}` : `${key} in (${distinct.join(',')})`;
    case 'NotIn':
      return distinct.length === 1 ? `${key}!=${distinct[0]}` : `${key} notin (${distinct.join(',')})`;
  }
}
