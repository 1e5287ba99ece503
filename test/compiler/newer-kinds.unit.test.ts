import { expect, test } from 'vitest';
import { ruleSchema } from '../../compiler/schemas/rules.ts';
import { watchedKindSchema } from '../../compiler/schemas/watched-kind.ts';
import { NEWER_KINDS } from '../../core/kube/built-in-kinds.ts';

test.each(NEWER_KINDS)('$kind can be watched by a handler, and granted', ({ apiVersion, kind, plural }) => {
  expect(watchedKindSchema.parse({ apiVersion, kind })).toEqual({ apiVersion, kind, plural });
  const rule = { apiGroups: [apiVersion.split('/')[0]], resources: [plural], verbs: ['get'] };
  expect(ruleSchema.parse(rule)).toEqual(rule);
});
