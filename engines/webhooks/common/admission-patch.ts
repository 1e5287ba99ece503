import { isDeepStrictEqual } from 'node:util';
import type { JsonPatchOperation } from '../../../core/kube/kube.ts';
import { isRecord } from '../../../core/lib/json.ts';

/** The JSON Patch from one JSON value to another. fast-json-patch's own copies through JSON, and so fails on a bigint. */
export function patchBetween(before: unknown, after: unknown, path = ''): JsonPatchOperation[] {
  if (Array.isArray(before) && Array.isArray(after) && before.length === after.length) {
    return before.flatMap((item, index) => patchBetween(item, after[index], `${path}/${index}`));
  }
  if (!isRecord(before) || !isRecord(after)) {
    return isDeepStrictEqual(before, after) ? [] : [{ op: 'replace', path, value: after }];
  }
  return [...new Set([...Object.keys(before), ...Object.keys(after)])].flatMap((key): JsonPatchOperation[] => {
    const inner = `${path}/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`;
    if (!Object.hasOwn(after, key)) return [{ op: 'remove', path: inner }];
    if (!Object.hasOwn(before, key)) return [{ op: 'add', path: inner, value: after[key] }];
    return patchBetween(before[key], after[key], inner);
  });
}
