// EventBridge's event patterns. AWS does the matching for a deployed stack. This checks a pattern at build time, and
// stands in for AWS when an event is injected by hand.
import { BlockList, isIPv6 } from 'node:net';
import { inChunks } from '../lib/chunks.ts';
import { isRecord } from '../lib/json.ts';

type Test = (value: unknown) => boolean;

/** A mistake in a pattern, with the way from the pattern's top to it. */
export class PatternError extends Error {
  readonly path: readonly string[];

  constructor(path: readonly string[], message: string) {
    super(message);
    this.path = path;
  }
}

const COMPARISONS = new Map<unknown, (a: number, b: number) => boolean>([
  ['<', (a, b) => a < b],
  ['<=', (a, b) => a <= b],
  ['=', (a, b) => a === b],
  ['>', (a, b) => a > b],
  ['>=', (a, b) => a >= b],
]);

/** Each gives undefined for an operand that it does not take. */
const OPERATORS: Readonly<Record<string, (operand: unknown) => Test | undefined>> = {
  prefix: (operand) => textTest(operand, (value, text) => value.startsWith(text)),
  suffix: (operand) => textTest(operand, (value, text) => value.endsWith(text)),
  'equals-ignore-case': (operand) => textTest({ 'equals-ignore-case': operand }, (value, text) => value === text),
  wildcard: (operand) => textTest(operand, matchesWildcard),
  exists: (operand) => (typeof operand === 'boolean' ? (value) => (value !== undefined) === operand : undefined),
  numeric: numericTest,
  cidr: cidrTest,
  'anything-but': anythingBut,
};

/** Throws a `PatternError` for a pattern that EventBridge would refuse. */
export function compilePattern(pattern: unknown, path: readonly string[] = []): Test {
  if (!isRecord(pattern) || Object.keys(pattern).length === 0) {
    throw new PatternError(path, "must be an object with fields of the event, such as { source: ['aws.ec2'] }");
  }
  const tests = Object.entries(pattern).map(([name, wanted]): Test => {
    const here = [...path, name];
    if (name === '$or' && Array.isArray(wanted)) return anyOf(wanted.map((each) => compilePattern(each, here)));
    const test = isRecord(wanted) ? compilePattern(wanted, here) : anyOf(valueTests(wanted, here));
    // A list in the event matches if one of its items does.
    return (event) => {
      const items = [isRecord(event) && Object.hasOwn(event, name) ? event[name] : undefined].flat();
      return items.length > 0 ? items.some(test) : test(undefined);
    };
  });
  return (event) => tests.every((test) => test(event));
}

function anyOf(tests: readonly Test[]): Test {
  return (value) => tests.some((test) => test(value));
}

function valueTests(wanted: unknown, path: readonly string[]): Test[] {
  if (!Array.isArray(wanted)) throw new PatternError(path, `must be a list: write [${JSON.stringify(wanted)}]`);
  if (wanted.length === 0) throw new PatternError(path, 'is empty: list the values to match, or leave the field out');
  return wanted.map((each) => {
    const test = valueTest(each);
    if (test) return test;
    const operators = Object.keys(OPERATORS).join(', ');
    throw new PatternError(path, `${JSON.stringify(each)} is no filter: write a value, or use one of ${operators}`);
  });
}

function valueTest(wanted: unknown): Test | undefined {
  if (!isRecord(wanted)) return Array.isArray(wanted) ? undefined : (value) => value === wanted;
  const [[name, operand] = [''], ...others] = Object.entries(wanted);
  return others.length === 0 && Object.hasOwn(OPERATORS, name) ? OPERATORS[name]!(operand) : undefined;
}

function textTest(operand: unknown, compare: (value: string, text: string) => boolean): Test | undefined {
  const text = isRecord(operand) ? operand['equals-ignore-case'] : operand;
  if (typeof text !== 'string') return undefined;
  const fold = (each: string): string => (isRecord(operand) ? each.toLowerCase() : each);
  return (value) => typeof value === 'string' && compare(fold(value), fold(text));
}

function matchesWildcard(value: string, wildcard: string): boolean {
  const source = wildcard.replace(/\\[*\\]|[^\w]/g, (part) => {
    if (part === '*') return '.*';
    return part.length === 2 ? part : `\\${part}`;
  });
  return new RegExp(`^${source}$`, 's').test(value);
}

function numericTest(operand: unknown): Test | undefined {
  if (!Array.isArray(operand) || ![2, 4].includes(operand.length)) return undefined;
  const bounds = inChunks<unknown>(operand, 2);
  if (!bounds.every(([sign, limit]) => COMPARISONS.has(sign) && typeof limit === 'number')) return undefined;
  return (value) =>
    typeof value === 'number' && bounds.every(([sign, limit]) => COMPARISONS.get(sign)!(value, limit as number));
}

function cidrTest(operand: unknown): Test | undefined {
  const [address = '', bits] = String(operand).split('/');
  const family = isIPv6(address) ? 'ipv6' : 'ipv4';
  const range = new BlockList();
  try {
    range.addSubnet(address, Number(bits), family);
  } catch {
    return undefined;
  }
  return (value) => typeof value === 'string' && range.check(value, family);
}

function anythingBut(operand: unknown): Test | undefined {
  const excluded = isRecord(operand)
    ? Object.entries(operand).flatMap(([name, texts]) => [texts].flat().map((text) => ({ [name]: text })))
    : [operand].flat();
  const tests = excluded.map(valueTest);
  if (!tests.every((test) => test !== undefined)) return undefined;
  return (value) => value !== undefined && !anyOf(tests)(value);
}
