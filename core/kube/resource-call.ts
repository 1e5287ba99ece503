/** A request for a resource, in the terms in which RBAC judges it. */
export interface ResourceCall {
  readonly verb: string;
  readonly group: string;
  readonly version: string;
  readonly resource: string;
  readonly subresource?: string | undefined;
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
}

const WRITE_VERBS: Readonly<Record<string, string>> = {
  POST: 'create',
  PUT: 'update',
  PATCH: 'patch',
  DELETE: 'delete',
};

/** The decoded segments, or undefined for a path that a server could read as another. */
export function segmentsOf(path: string): string[] | undefined {
  try {
    const segments = path.replace(/\/$/, '').split('/').slice(1).map(decodeURIComponent);
    return segments.some((segment) => /^\.{0,2}$|[/\\%]/.test(segment)) ? undefined : segments;
  } catch {
    return undefined;
  }
}

/** Undefined for anything else, such as discovery. It follows the API server's reading of a path. */
export function resourceCallOf(
  method: string,
  segments: readonly string[],
  query: Readonly<Record<string, string>>,
): ResourceCall | undefined {
  const [root, ...rest] = segments;
  const [group, version, ...parts] = root === 'api' ? ['', ...rest] : root === 'apis' ? rest : [];
  if (group === undefined || version === undefined || parts.length === 0) return undefined;
  const oldStyleVerb = parts[0] === 'watch' || parts[0] === 'proxy' ? parts.shift() : undefined;
  const namespace = parts[0] === 'namespaces' ? parts[1] : undefined;
  const isInside = namespace !== undefined && parts.length > 2 && !['status', 'finalize'].includes(parts[2]!);
  const [resource = '', name, subresource] = isInside ? parts.slice(2) : parts;
  const call = { group, version, resource, subresource, namespace, name };
  if (oldStyleVerb) return { ...call, verb: oldStyleVerb };
  if (method === 'DELETE' && name === undefined) return { ...call, verb: 'deletecollection' };
  if (method !== 'GET') return { ...call, verb: WRITE_VERBS[method] ?? method };
  if (name !== undefined) return { ...call, verb: 'get' };
  const selected = /^metadata\.name==?([^,]+)$/.exec(query.fieldSelector ?? '')?.[1];
  return { ...call, name: selected, verb: ['true', '1'].includes(query.watch ?? '') ? 'watch' : 'list' };
}
