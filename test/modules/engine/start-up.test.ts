import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { EventType } from '../../../core/contract/event.ts';
import { kubeconfigFileCredentials } from '../../../core/kube/kubeconfig.ts';
import { RequeueError } from '../../../runtime/revision-check.ts';
import { startTestCluster, type TestCluster } from '../../support/cluster.ts';
import { build, moduleFunction, removeWorkspaces, type Built } from './rig.ts';
import { hook, projectOf } from './support.ts';

const set = (path: string, value: string) =>
  `echo '{"op":"add","path":"${path}","value":${value}}' >> "$VALUES_JSON_PATCH_PATH"`;
const watch = { kind: 'ConfigMap', nameSelector: { matchNames: ['toy'] } };
const SAY = `echo "saw $(grep -o '"\\(watchEvent\\|type\\)":"[A-Za-z]*"' "$BINDING_CONTEXT_PATH" | tr -d '\\n')"`;

const FILES = {
  'modules/global-hooks/discover': hook(
    { onStartup: 1 },
    `if grep -q broken "$CONFIG_VALUES_PATH"; then echo no region >&2; exit 1; fi\n${set('/global/region', '"north"')}`,
  ),
  'modules/reader/hooks/read': hook({ beforeHelm: 1 }, 'grep -q \'"global":.*north\' "$VALUES_PATH"'),
  'modules/after/hookline.yaml': 'requires: [reader]',
  'modules/loner/hooks/plain': hook({ onStartup: 1 }, `${set('/loner/db', '{"size":3,"password":"open-sesame"}')}`),
  'modules/loner/hooks/zone': hook({ onStartup: 2 }, set('/loner/zone', '"a"')),
  'modules/ear/hooks/start': hook({ onStartup: 1 }, 'echo saw startup'),
  'modules/ear/hooks/listen': hook(
    {
      kubernetes: [
        { name: 'changes', ...watch, executeHookOnSynchronization: false },
        { name: 'aside', ...watch, executeHookOnSynchronization: false, queue: 'aside' },
        { name: 'all', ...watch },
      ],
      schedule: [{ name: 'daily', crontab: '0 0 * * *' }],
    },
    SAY,
  ),
};

let cluster: TestCluster;
let project: Awaited<ReturnType<typeof projectOf>>;
let first: Built;
const start = () => moduleFunction(cluster, kubeconfigFileCredentials(cluster.kubeconfigPath), first);
const nextRevision = () => ({ ...first, catalog: { ...first.catalog, revision: 'next' } });

beforeAll(async () => {
  vi.spyOn(process.stdout, 'write').mockImplementation(() => true);
  project = await projectOf(FILES);
  [cluster, first] = await Promise.all([startTestCluster(), build(project.dir, 'first')]);
});
afterAll(() => {
  vi.restoreAllMocks();
  return Promise.all([cluster?.stop(), project?.remove(), removeWorkspaces()]);
});

async function listenerAfterDeploy() {
  const modules = await start();
  await modules.configure({ earEnabled: 'true' });
  await modules.tick();
  modules.deploy(nextRevision());
  modules.logs.length = 0;
  const object = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: modules.namespace, name: 'toy' } };
  const sentAt = Date.now() - 1000;
  return {
    modules,
    object,
    send: (binding: string, type: string) => modules.deliver('ear/hooks/listen', { binding, type, object, sentAt }),
    globalStartUp: () => modules.deliver('global'),
    seen: () =>
      modules.logs.flatMap((line) => /saw .*?(startup|Synchronization|Added|Deleted|Schedule)/.exec(line)?.[1] ?? []),
  };
}

test.each([
  ['a watch without a Synchronization', 'changes', EventType.added, 'Added'],
  ['a deletion, which no Synchronization shows', 'all', EventType.deleted, 'Deleted'],
  ['a tick', 'daily', EventType.tick, 'Schedule'],
])('during a start-up, the event of %s waits and then runs', async (_, binding, type, shown) => {
  const { send, globalStartUp, seen } = await listenerAfterDeploy();
  await expect(send(binding, type)).rejects.toBeInstanceOf(RequeueError);
  await globalStartUp();
  // The module's wake-up is behind this event in its lane.
  expect(await send(binding, type)).toBeUndefined();
  expect(seen()).toEqual(['startup', 'Synchronization', shown]);
});

test('an event in another queue waits too, and one that the Synchronization has overtaken is skipped', async () => {
  const { modules, object, send, globalStartUp, seen } = await listenerAfterDeploy();
  await globalStartUp();
  await expect(send('aside', EventType.added)).rejects.toThrow('waits until the start-up is over');
  await cluster.kube.apply(object);
  await modules.drain();
  await send('aside', EventType.added);
  const overtaken = [await send('all', EventType.deleted), await send('all', EventType.added)];
  expect(overtaken).toEqual(Array(2).fill({ skipped: 'Its Synchronization has seen this' }));
  expect(seen()).toEqual(['startup', 'Synchronization', 'Added']);
});

test('a failing global hook holds back only the modules that may depend on it, and removes none', async () => {
  const modules = await start();
  const states = async () =>
    Object.fromEntries((await modules.status()).modules.map((each) => [each.name, each.state]));
  await modules.configure({ earEnabled: 'true' });
  await modules.tick();
  modules.deploy(nextRevision());
  await modules.configure({ global: 'broken: true', afterEnabled: 'true', lonerEnabled: 'true' });
  await expect(modules.tick()).rejects.toThrow('no region');
  await modules.drain(() => {});
  expect(await states()).toEqual({ loner: 'kept', reader: 'heldBack', after: 'heldBack', ear: 'heldBack' });
  expect((await modules.status()).globalErrors).toEqual([expect.stringContaining('no region')]);

  await modules.configure({ afterEnabled: 'true', lonerEnabled: 'true' });
  await modules.tick();
  expect(await states()).toEqual({ loner: 'kept', reader: 'kept', after: 'kept', ear: 'disabled' });
});

test("a deploy that removes a hook takes away its plain values, and keeps its secrets and the other hooks' values", async () => {
  const modules = await start();
  const stored = async () =>
    Object.fromEntries((await modules.store()).patches.loner!.map((op) => [op.path, op.value]));
  await modules.configure({ lonerEnabled: 'true' });
  await modules.tick();
  await project.write({ 'modules/loner/hooks/plain': null });
  modules.deploy(await build(project.dir, 'second'));
  await modules.tick();
  expect(await stored()).toEqual({ '/loner/db': {}, '/loner/db/password': 'open-sesame', '/loner/zone': 'a' });
  expect(modules.logs.join()).toContain('/loner/db is from a hook that is gone');
});
