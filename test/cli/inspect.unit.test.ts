import { expect, test } from 'vitest';
import { deliverySettings } from '../../core/contract/delivery-settings.ts';
import { functionRevision } from '../../core/contract/function-revision.ts';
import { manifestOf } from '../../core/contract/manifest.ts';
import { checkInspection, inspectedSpec, isInspected } from '../../local/debug/inspect.ts';
import { functionSpec } from '../support/specs.ts';

const spec = functionSpec('modules', [], { name: 'web/hooks/values.ts' });

test('a function is inspected by its own name or by that of a hook, and any other name is refused', () => {
  const names = ['modules', 'web/hooks/values.ts', 'web'];
  expect(names.map((name) => isInspected(spec, { name, port: 1 }))).toEqual([true, true, false]);
  expect(() => checkInspection(manifestOf([spec]), { name: 'modlues', port: 1 })).toThrow(
    'no function or hook "modlues". Did you mean modules?',
  );
});

test('an inspected function keeps its revision, and has a limit that a timer can still hold', () => {
  const inspected = inspectedSpec(spec);
  expect(functionRevision(inspected)).toBe(functionRevision(spec));
  const limitMs = deliverySettings(inspected).lambdaTimeoutSeconds * 1000;
  expect(limitMs).toBeGreaterThan(7 * 24 * 3600_000);
  expect(limitMs).toBeLessThan(2 ** 31);
});
