import { shorten } from '../../core/lib/log.ts';

const MAX_FIELDS = 20;
const MAX_DEPTH = 6;
const MAX_PATH_LENGTH = 120;
/** These say which object is meant, and change nothing. */
const IDENTITY = /^(apiVersion|kind|metadata\.(name|namespace|uid|resourceVersion|managedFields))($|[.[])/;

type Field = { readonly path: string; readonly value: unknown };

/** The paths that a request's body or a JSON Patch sets. If there are too many, it gives their parents. */
export function writtenFields(body: unknown): string[] {
  const fields = Array.isArray(body) ? patchedFields(body) : childrenOf({ path: '', value: body });
  return cappedPaths([...new Set(leafPaths(fields))]);
}

/** As many of a write's paths as the log takes, and a count of the rest. */
export function cappedPaths(paths: readonly string[]): string[] {
  const more = paths.length > MAX_FIELDS ? [`and ${paths.length - MAX_FIELDS} more`] : [];
  return [...paths.slice(0, MAX_FIELDS).map((path) => shorten(path, MAX_PATH_LENGTH)), ...more];
}

function patchedFields(operations: readonly ({ op?: unknown; path?: unknown; value?: unknown } | null)[]): Field[] {
  const unescaped = (key: string): string => key.replaceAll('~1', '/').replaceAll('~0', '~');
  return operations.flatMap((operation) => {
    const path = String(operation?.path).split('/').slice(1).map(unescaped).reduce(childPath, '');
    return operation?.op === 'test' || IDENTITY.test(path) ? [] : { path, value: operation?.value };
  });
}

function leafPaths(top: readonly Field[]): string[] {
  let fields = top;
  for (let depth = 1; depth < MAX_DEPTH; depth++) {
    const deeper = fields.flatMap((field) => (isParent(field.value) ? childrenOf(field) : field));
    // `data` or `spec` alone would say too little, so the second level is cut short instead.
    if (deeper.length > MAX_FIELDS && depth > 1) break;
    fields = deeper;
  }
  return fields.map(({ path }) => path);
}

function childrenOf({ path, value }: Field): Field[] {
  return Object.entries(isParent(value) ? value : {})
    .map(([key, child]): Field => ({ path: childPath(path, key), value: child }))
    .filter((field) => field.value !== undefined && !IDENTITY.test(field.path));
}

const isParent = (value: unknown): value is object =>
  Object.prototype.toString.call(value) === '[object Object]' && Object.keys(value as object).length > 0;

function childPath(parent: string, key: string): string {
  if (!/^[\w-]+$/.test(key)) return `${parent}[${JSON.stringify(key)}]`;
  return parent ? `${parent}.${key}` : key;
}
