import { expect, test } from 'vitest';
import { letterOf } from '../../../cli/operate/dlq/letter.ts';
import { modulesSpec } from '../../../engines/addons/build/function/spec.ts';
import type { ModuleCatalog } from '../../../engines/addons/common/catalog.ts';
import { DEFAULT_MODULE_SETTINGS } from '../../../engines/addons/common/settings.ts';
import { resourceEvent, runRequestedEvent } from '../../../watcher/events.ts';

test("the events that wake a module, and so its logs and dead letters, name the module and not Hookline's ConfigMap", () => {
  const scope = (name: string) => ({ name, dir: `modules/${name}`, hooks: [] });
  const set = { global: scope('global'), modules: [scope('shop')] };
  const catalog = { set, settings: DEFAULT_MODULE_SETTINGS, dormant: [], revision: '1' } as unknown as ModuleCatalog;
  const hook = modulesSpec(catalog, [], {}, {}).hooks[1]!;
  const address = { deployment: 'ours', hook, binding: hook.bindings[0]! };
  const ref = { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'hookline', name: 'hookline-values.outbox', uid: 'u' };
  const events = [
    resourceEvent(address, { event: 'deleted', reason: 'deleted', ref, version: '1' }, new Date()),
    runRequestedEvent(address, new Date()),
  ];
  const letters = events.map((event) =>
    letterOf(
      { MessageId: 'm', Body: JSON.stringify(event), Attributes: { SentTimestamp: '0' } },
      { queueUrls: new Map(), manifest: undefined },
    ),
  );
  expect(letters.map(({ object }) => object)).toEqual(['Module/shop', 'Module/shop']);
  // A requested converge waits its turn in the module's lane.
  expect(events.map(({ partitionkey }) => partitionkey)).toEqual(['queue/shop', 'queue/shop']);
});
