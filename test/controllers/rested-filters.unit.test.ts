// A jq filter that runs out of time is rested. Meanwhile a controller must lose no object and no wake-up.
import { afterEach, expect, test, vi } from 'vitest';
import { createLogger } from '../../core/lib/log.ts';
import { BindingState } from '../../watcher/checkpoint/binding-state.ts';
import { WakeUpState } from '../../watcher/checkpoint/wake-up-state.ts';
import { Controller } from '../../watcher/controller/controller.ts';
import { REST_AFTER_RUNAWAY_MS } from '../../watcher/watch/filters.ts';
import { Subscription } from '../../watcher/watch/subscription.ts';
import { functionSpec, watchBinding } from '../support/specs.ts';
import { CONFIG_MAP, objectOf, SECRET } from './support.ts';

const owners = watchBinding({ name: 'for', wakes: { role: 'for' } });
const stored = (kind, name, resourceVersion = '1') =>
  objectOf(kind, name, { metadata: { uid: name, resourceVersion } });

afterEach(() => void vi.useRealTimers());

test('while names is rested, every object of the kind wakes the owners that it could not judge', async () => {
  const names = 'if .metadata.name == "endless" then def again: again; again else "named" end';
  const secrets = watchBinding({ resource: { ...SECRET, plural: 'secrets' }, wakes: { role: 'references', names } });
  const [state, wakeUps] = [new BindingState('owners'), new WakeUpState('wake-ups')];
  const context = { stateOf: () => state, log: createLogger({ write() {} }) };
  const controller = new Controller({ spec: functionSpec('f', [owners, secrets]) }, wakeUps, context);
  const sink = { emit: (change) => controller.changed(owners, change) };
  const subscription = new Subscription({ binding: owners, state, sink, digester: controller.digesterFor(owners) });
  for (const name of ['earlier', 'endless', 'later']) await subscription.present(stored(CONFIG_MAP, name));

  function wokenBy(name) {
    for (const [key, { uid }] of wakeUps.entries) wakeUps.update(key, uid, { isDirty: false });
    controller.changed(secrets, { event: 'modified', ref: { ...SECRET, namespace: 'default', name } });
    return [...wakeUps.entries.keys()].sort();
  }
  expect(wokenBy('other')).toEqual(['default/endless', 'default/later']);
  expect(wokenBy('named')).toEqual(['default/earlier', 'default/endless', 'default/later']);
});

test('while when is rested, objects stay in or out, and are listed again afterwards', async () => {
  vi.useFakeTimers();
  const events = [];
  const sink = { emit: ({ event, ref }) => events.push(`${event} ${ref.name}`), filtered() {} };
  const condition = vi.fn().mockReturnValueOnce(true);
  const subscription = new Subscription({ binding: owners, state: new BindingState('owners'), sink, condition });
  await subscription.present(stored(CONFIG_MAP, 'inside'));
  await subscription.present(stored(CONFIG_MAP, 'inside', '2'));
  await subscription.present(stored(CONFIG_MAP, 'outside', '3'));
  expect(events).toEqual(['added inside', 'modified inside']);

  subscription.position = '3';
  await subscription.checkPosition();
  expect(subscription.position).toBe('3');
  vi.advanceTimersByTime(REST_AFTER_RUNAWAY_MS + 1);
  await subscription.checkPosition();
  expect(subscription.position).toBeUndefined();
});
