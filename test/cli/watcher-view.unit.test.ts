import { expect, test } from 'vitest';
import { manifestOf, type Binding, type HookSpec } from '../../core/contract/manifest.ts';
import { watcherView } from '../../local/reload/watcher-view.ts';
import { functionSpec, watchBinding } from '../support/specs.ts';

const viewOf = (binding: Binding, hook: Partial<HookSpec> = {}) =>
  watcherView(
    manifestOf([functionSpec('a', [binding], hook), functionSpec('b', [{ type: 'startup', name: 'start' }])]),
  );

test.each<Binding>([watchBinding(), { type: 'schedule', name: 'tick', schedule: '@daily' }])(
  'new code for a $type binding needs no new watcher, and a new setting does',
  (binding) => {
    expect(viewOf(binding, { revision: 'r2' })).toEqual(viewOf(binding));
    expect(viewOf(binding, { lane: 'single' })).not.toEqual(viewOf(binding));
  },
);

test.each<Binding>([
  { type: 'startup', name: 'start' },
  watchBinding({ existing: 'synchronized' }),
  watchBinding({ wakes: { role: 'for' } }),
])('new code that gets events of its own needs a new watcher: %#', (binding) => {
  expect(viewOf(binding, { revision: 'r2' })).not.toEqual(viewOf(binding));
});
