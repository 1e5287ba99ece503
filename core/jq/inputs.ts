import type { PlainPath } from './plain-paths.ts';

const TOKEN = /\s+|(?:\.[A-Za-z_]\w*)+|"(?:[^"\\]|\\[^(])*"|[A-Za-z_]\w*|\d+(?:\.\d+)?|[=!<>]=|\|=|\/\/|\.\.|[^]/g;
const CLOSERS: Readonly<Record<string, string>> = { '(': ')', '[': ']', '{': '}' };
/** Besides the closing bracket: the comma after an object's value, and the colon of a slice. */
const PIPE_ENDS: Readonly<Record<string, string>> = { '}': ',', ']': ':' };
/** What can stand beside a path without looking at the input itself. */
const INERT = /^(?:".*"|\d.*|[=!<>]=|\/\/|[<>+\-*/%?:,]|and|or|true|false|null)$/s;
/** A comment or an interpolated string, which these tokens would misread, and what depends on more than the input. */
const OPAQUE = /^(?:["#]|now|inputs?|input_\w+)$/;

interface Scope {
  readonly closer: string;
  /** Whether `.` is the filter's whole input, where the scope opens and at the current token. */
  readonly opensAtRoot: boolean;
  isAtRoot: boolean;
}

/** Whether it is plain from the filter's text that equal inputs give equal results. */
export const dependsOnInputAlone = (filter: string): boolean =>
  !filter.match(TOKEN)?.some((token) => OPAQUE.test(token));

/**
 * The paths under which lies all that a filter can read, so that inputs which agree on them give the same result.
 * Undefined wherever that is not plain from its text. After a pipe, `.` is only what came before the pipe.
 */
export function pathsReadBy(filter: string): PlainPath[] | undefined {
  const tokens = filter.match(TOKEN)?.filter((token) => token.trim()) ?? [];
  const scopes: Scope[] = [{ closer: '', opensAtRoot: true, isAtRoot: true }];
  const paths = new Set<string>();
  for (const [index, token] of tokens.entries()) {
    const scope = scopes.at(-1)!;
    const [before, after] = [tokens[index - 1], tokens[index + 1]];
    const isKey = scope.closer === '}' && (before === '{' || before === ',') && /^["\w]/.test(token);
    if (OPAQUE.test(token)) return undefined;
    if (Object.hasOwn(CLOSERS, token)) {
      scopes.push({ closer: CLOSERS[token]!, opensAtRoot: scope.isAtRoot, isAtRoot: scope.isAtRoot });
    } else if (token === scope.closer) scopes.pop();
    else if (token === '|') scope.isAtRoot = false;
    else if (token === PIPE_ENDS[scope.closer]) scope.isAtRoot = scope.opensAtRoot;
    else if (!scope.isAtRoot || (isKey && after === ':')) continue;
    // `{a}` is short for `{a: .a}`.
    else if (isKey && /^\w+$/.test(token)) paths.add(`.${token}`);
    else if (/^\.\w/.test(token)) paths.add(token);
    else if (isKey || !INERT.test(token)) return undefined;
  }
  return scopes.length === 1 ? [...paths].map((path) => path.slice(1).split('.')) : undefined;
}
