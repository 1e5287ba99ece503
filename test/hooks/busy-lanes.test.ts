// What makes a hook fast when many events wait: batches, combined contexts, kept snapshots and a lane per object.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { watcherLag } from '../../testing/watcher-lag.ts';
import { configMap, namespace } from '../support/objects.ts';
import { startTestPipeline } from '../support/pipeline.ts';
import { createProject } from '../support/project.ts';
import { configFile, ensureProgram, hook, hookProject, v1 } from './support.ts';

let world, out;

const lines = (name) => (existsSync(join(out, name)) ? readFileSync(join(out, name), 'utf8').trim().split('\n') : []);
const release = (name) => writeFileSync(join(out, `${name}.go`), '');
const runsOf = (hook) => world.runs.filter((run) => run.hook === hook);
const names = (count) => Array.from({ length: count }, (_, index) => `m${index}`);
const mapsIn = (space, more = {}) => ({
  name: 'maps',
  kind: 'ConfigMap',
  namespace: { nameSelector: { matchNames: [space] } },
  executeHookOnSynchronization: false,
  jqFilter: '.metadata.name',
  ...more,
});
const TEMPLATE = { apiVersion: 'v1', kind: 'PodTemplate' };
const template = (name) => ({
  ...TEMPLATE,
  metadata: { namespace: 'stock', name },
  template: { spec: { containers: [{ name: 'c', image: 'i' }] } },
});

/** Creates the objects while the lane is held up by the first, and lets it go when all their events are queued. */
async function queueBehindFirst(space, objects) {
  for (const name of objects) await world.kube.create(configMap(space, name));
  await expect.poll(() => watcherLag(world.pipeline)).not.toBeTypeOf('string');
  // A list covers an event only if it begins a margin after it.
  await sleep(300);
  release(space);
}

beforeAll(async () => {
  [{ dir: out }] = await Promise.all([createProject(), ensureProgram('jq')]);
  const held = (name) => `until [[ -e ${out}/${name}.go ]]; do sleep 0.05; done`;
  const first = 'name=$(jq -r ".[0].filterResult" "$BINDING_CONTEXT_PATH")';
  const stock = {
    ...mapsIn('stock'),
    ...TEMPLATE,
    name: 'stock',
    executeHookOnEvent: [],
    jqFilter: '.metadata.labels',
  };
  const label = `{"operation":"MergePatch","kind":"PodTemplate","namespace":"stock","name":"m7","mergePatch":{"metadata":{"labels":{"by":"file"}}}}`;
  const overrides = { combined: { combineContexts: true }, apart: { lane: 'object' } };
  const { dir: projectDir } = await hookProject({
    'hookline.config.ts': configFile({
      retry: { attempts: 2 },
      rules: [{ apiGroups: [''], resources: ['podtemplates'], verbs: ['get', 'patch'] }],
      overrides,
    }),
    'hooks/first': hook(
      v1({ kubernetes: [mapsIn('first')] }),
      `${first}; echo "$name" >>${out}/first; [[ $name != m9 ]]`,
    ),
    'hooks/combined': hook(
      v1({ kubernetes: [mapsIn('combined')] }),
      `jq -r 'map(.filterResult) | join(" ")' "$BINDING_CONTEXT_PATH" >>${out}/combined`,
    ),
    'hooks/stock': hook(
      v1({
        kubernetes: [
          mapsIn('stock', { includeSnapshotsFrom: ['stock'] }),
          { ...stock, keepFullObjectsInMemory: false },
        ],
      }),
      `${held('stock')}; ${first}
       jq -c '.[0].snapshots.stock | [length, .[].filterResult.by // empty]' "$BINDING_CONTEXT_PATH" >>${out}/stock
       if [[ $name == m2 ]]; then echo '${label}' >"$KUBERNETES_PATCH_PATH"; fi
       if [[ $name == m4 ]]; then kubectl label -n stock podtemplate m8 by=kubectl; fi`,
    ),
    'hooks/apart': hook(
      v1({ kubernetes: [mapsIn('apart', { executeHookOnSynchronization: true })] }),
      `${first}
       if [[ $name == null ]]; then ${held('synchronization')}; elif [[ $name == slow ]]; then ${held('slow')}; fi
       echo "$name" >>${out}/apart`,
    ),
  });
  await ensureProgram('kubectl', 'kubernetes-client');
  world = await startTestPipeline({}, { projectDir });
  await Promise.all(['first', 'combined', 'stock', 'apart'].map((name) => world.kube.create(namespace(name))));
});
afterAll(() => world?.stop());

test('with a lane per object, events wait for the Synchronization, and then not for each other', async () => {
  for (const name of ['slow', 'quick']) await world.kube.create(configMap('apart', name));
  await expect.poll(() => new Set(runsOf('apart').map(({ subject }) => subject)).size).toBe(2);
  expect(runsOf('apart')[0].reason).toContain("waits for its binding's Synchronization");
  expect(lines('apart')).toEqual([]);
  release('synchronization');
  await expect.poll(() => lines('apart')).toEqual(['null', 'quick']);
  release('slow');
  await world.settle();
  expect(lines('apart')).toEqual(['null', 'quick', 'slow']);
  expect(runsOf('apart').at(-1)).toMatchObject({ outcome: 'done', attempt: 1 });
});

test('a hook that reads only its first context gets every event of a burst, and only the failing one is set aside', async () => {
  for (const name of names(14)) await world.kube.create(configMap('first', name));
  await world.settle();
  expect(lines('first')).toEqual(names(14).toSpliced(9, 0, 'm9'));
  expect((await world.deadLetters()).map(({ event }) => event.subject)).toEqual(['ConfigMap/first/m9']);
});

test('with combineContexts, a burst takes fewer runs than it has events, and each event is reported', async () => {
  await Promise.all(names(60).map((name) => world.kube.create(configMap('combined', name))));
  await world.settle();
  expect(lines('combined').join(' ').split(' ').sort()).toEqual(names(60).sort());
  expect(lines('combined').length).toBeLessThan(60);
  expect(runsOf('combined').map(({ outcome }) => outcome)).toEqual(Array(60).fill('done'));
});

test("waiting events share a large snapshot, which still shows the hook's own writes", async () => {
  const limit = pLimit(10);
  await Promise.all(names(500).map((name) => limit(() => world.kube.create(template(name)))));
  async function lists() {
    const metrics = await text(await world.transport.open({ path: '/metrics' }));
    return Number(
      /^apiserver_request_total\{.*"podtemplates",scope="namespace".*verb="LIST".* (\d+)$/m.exec(metrics)?.[1] ?? 0,
    );
  }
  const before = await lists();
  await queueBehindFirst('stock', names(7));
  await world.settle();
  const [none, byFile, byBoth] = [[500], [500, 'file'], [500, 'file', 'kubectl']];
  expect(lines('stock').map((line) => JSON.parse(line))).toEqual([none, none, none, byFile, byFile, byBoth, byBoth]);
  // A list is three pages. There is one for the first event, one for those behind it, and one after kubectl's write.
  // The last request reads what the patch file wrote.
  expect((await lists()) - before).toBeLessThanOrEqual(3 * 3 + 1);
});
