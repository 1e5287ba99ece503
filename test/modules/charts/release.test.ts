import { delimiter, dirname } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import { PAUSES_KEY } from '../../../core/contract/pause.ts';
import { kubeconfigFileCredentials } from '../../../core/kube/kubeconfig.ts';
import { ensureHelm } from '../../../local/programs/helm.ts';
import { startTestCluster, type TestCluster } from '../../support/cluster.ts';
import { build, moduleFunction, removeWorkspaces, type Built } from '../engine/rig.ts';
import { projectOf } from '../engine/support.ts';

const CHART = 'apiVersion: v2\nname: any\nversion: 1.0.0\n';
const FILES = {
  'modules/db/hookline.yaml': 'chart: { path: chart }\nwait: true',
  'modules/db/chart/Chart.yaml': CHART,
  'modules/db/chart/templates/db.yaml': `apiVersion: apps/v1
kind: Deployment
metadata: { name: db }
spec:
  selector: { matchLabels: { app: db } }
  template:
    metadata: { labels: { app: db } }
    spec: { containers: [{ name: db, image: {{ .Values.image | default "db" }} }] }
`,
  'modules/app/hookline.yaml': 'requires: [db]',
  'modules/950-late/values.yaml': '',
  'modules/roam/hookline.yaml': 'namespace: north',
  'modules/roam/templates/a.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: roam }\n',
};

let cluster: TestCluster;
let project: Awaited<ReturnType<typeof projectOf>>;
let first: Built;
const start = () => moduleFunction(cluster, kubeconfigFileCredentials(cluster.kubeconfigPath), first);

beforeAll(async () => {
  vi.stubEnv('PATH', [dirname(await ensureHelm()), process.env.PATH].join(delimiter));
  vi.spyOn(process.stdout, 'write').mockImplementation(() => true);
  project = await projectOf(FILES);
  [cluster, first] = await Promise.all([startTestCluster(), build(project.dir, 'first')]);
});
afterEach(() => vi.useRealTimers());
afterAll(() => {
  vi.restoreAllMocks();
  return Promise.all([cluster?.stop(), project?.remove(), removeWorkspaces()]);
});

test('with wait, a module and those that require it wait for its workloads, for a limited time', async () => {
  const modules = await start();
  const states = async () => [(await modules.entry('db')).state, (await modules.entry('app')).state];
  const untilWaiting = async () => {
    modules.logs.length = 0;
    await expect.poll(() => modules.logs.join()).toContain('waiting: Deployment/');
  };
  const path = `/apis/apps/v1/namespaces/${modules.namespace}/deployments/db/status`;
  const setAvailable = (count: number, observedGeneration: number) => {
    const status = {
      observedGeneration,
      replicas: 1,
      updatedReplicas: 1,
      readyReplicas: count,
      availableReplicas: count,
    };
    return cluster.transport.json({
      method: 'PATCH',
      path,
      contentType: 'application/merge-patch+json',
      body: { status },
    });
  };
  await modules.configure({ appEnabled: 'true', lateEnabled: 'true' });
  const installing = modules.tick();
  await untilWaiting();
  await modules.drain();
  expect((await modules.entry('db')).detail).toMatch(/not ready yet: Deployment\S*db /);
  expect((await modules.entry('late')).state).toBe('kept');
  expect(await states()).toEqual(['pending', 'pending']);
  await setAvailable(1, 1);
  await installing;
  expect(await states()).toEqual(['repaired', 'kept']);
  expect((await modules.messages())!.data).not.toHaveProperty(['rollout.db']);

  // An edit does not wait behind a rollout.
  await modules.configure({ appEnabled: 'true', db: 'image: wrong' });
  const upgrading = modules.tick().catch((error: Error) => error.message);
  await untilWaiting();
  await modules.configure({ appEnabled: 'true', db: 'image: slow' });
  await modules.deliver('global');
  expect(await upgrading).toMatch(/not ready: Deployment.*db has not been seen by its controller/);

  const retrying = modules.deliver('db', { attempt: 2 }).catch((error: Error) => error.message);
  await untilWaiting();
  await setAvailable(0, 3);
  vi.setSystemTime(Date.now() + 301_000);
  expect(await retrying).toMatch(/db has 0 of 1 Pods available$/);
  await expect(modules.deliver('db', { attempt: 3 })).rejects.toThrow('0 of 1 Pods available');
  await modules.deliver('global');
  expect((await modules.entry('db')).state).toBe('failed');
  await setAvailable(1, 3);
  await modules.tick();
  expect(await states()).toEqual(['kept', 'kept']);
});

test('a paused module holds up only the modules that require it', async () => {
  const modules = await start();
  const pauses = [{ function: 'modules', hook: 'db', since: new Date().toISOString() }];
  await modules.bucket.write(PAUSES_KEY, JSON.stringify({ version: 1, pauses }));
  await modules.configure({ appEnabled: 'true', lateEnabled: 'true' });
  await modules.deliver('global');
  await modules.deliver('late');
  await modules.deliver('global');
  const entries = await Promise.all(['db', 'app', 'late'].map(modules.entry));
  expect(entries.map(({ state, detail }) => detail ?? state)).toEqual(['it is paused', 'it waits for db', 'kept']);
});

test('a release is not moved to another namespace until it is switched off, nor forgotten when its module goes', async () => {
  const modules = await start();
  const isIn = async (namespace: string) =>
    (await cluster.kube.get({ apiVersion: 'v1', kind: 'ConfigMap', namespace, name: 'roam' })) !== undefined;
  const deploy = (revision: string, change: (module: object) => object[], settings = {}) => {
    const { set, ...catalog } = first.catalog;
    const list = set.modules.flatMap((module) => (module.name === 'roam' ? change(module) : [module]));
    const changed = { revision, set: { ...set, modules: list }, settings: { ...catalog.settings, ...settings } };
    modules.deploy({ ...first, catalog: { ...catalog, ...changed } });
    return modules.tick(() => {});
  };
  const switchTo = (roamEnabled: string) => modules.configure({ roamEnabled }).then(() => modules.tick());
  await switchTo('true');
  await deploy('moved', (module) => [{ ...module, namespace: 'south' }]);
  expect((await modules.entry('roam')).detail).toContain('Its release is in the namespace north');
  expect([await isIn('north'), await isIn('south')]).toEqual([true, false]);
  await switchTo('false');
  await switchTo('true');
  expect([await isIn('north'), await isIn('south')]).toEqual([false, true]);

  await deploy('gone', () => []);
  expect((await modules.entry('roam')).state).toBe('missing');
  await deploy('removed', () => [], { uninstall: ['roam'] });
  expect(await isIn('south')).toBe(false);
});
