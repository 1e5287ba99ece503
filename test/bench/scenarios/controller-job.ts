import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { PACKAGE_ROOT } from '../../../compiler/bundler.ts';
import { installCrd } from '../../../core/cluster-objects/crds.ts';
import { parseLine, runReportOf } from '../../../core/process/log-lines.ts';
import { createProject } from '../../support/project.ts';
import type { Recorder } from '../results.ts';
import { buildForBench, startHookline } from '../rig/hookline-operator.ts';
import { measureJob, until, type Operator } from '../rig/operator.ts';
import { startKopf } from '../rig/real-operators.ts';
import { startRig, type Rig } from '../rig/rig.ts';
import type { Scenario } from './scenario.ts';

type Start = (rig: Rig, namespace: string) => Promise<Operator>;

const WEBSITE = { apiVersion: 'example.com/v1', kind: 'Website' };
const CHILDREN = [
  { apiVersion: 'apps/v1', kind: 'Deployment' },
  { apiVersion: 'v1', kind: 'Service' },
];
const CREATES_AT_ONCE = 16;
/** An operator that has made no request for this long has finished. */
const QUIET_MS = 500;

/** Websites are created as fast as the API server takes them. The clock runs from the first until all are Ready. */
export const controllerJob: Scenario = async ({ rig: first, sizes, programs, recorder }) => {
  const [record, { objects }] = [recorder('job-controller'), sizes.jobs];
  record.add('objects', 'all', objects);
  const example = await readFile(join(PACKAGE_ROOT, 'examples/functions/website.ts'), 'utf8');
  const build = await buildForBench(first, (await createProject({ 'functions/website.ts': example })).dir);

  // Each operator gets a cluster without the last one's objects. Deleting them would take longer than the job.
  let unused: Rig | undefined = first;
  async function measure(start: Start) {
    const rig = unused ?? (await startRig());
    unused = undefined;
    await measureSites(rig, start, objects, record).finally(rig === first ? rig.clear : rig.stop);
  }

  for (let round = 0; round < sizes.rounds; round++) {
    let lines: readonly string[] = [];
    await measure(async (rig) => {
      const hookline = await startHookline(rig, build);
      lines = hookline.lambda.lines;
      return hookline;
    });
    const runs = lines.filter((line) => runReportOf(parseLine({ origin: 'function', function: 'website' }, line)));
    record.add('runs', 'hookline', runs.length);
    const { kopf } = programs;
    const script = join(import.meta.dirname, '../subjects/website.py');
    if (!kopf) continue;
    await measure(async (rig, namespace) => {
      await installCrd(rig.kube, build.manifest.crds![0]!);
      return startKopf(rig, kopf, { script, namespace, resource: 'websites' });
    });
  }
};

async function measureSites(rig: Rig, start: Start, objects: number, record: Recorder) {
  const namespace = rig.uniqueName('sites');
  await rig.kube.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
  await rig.kube.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name: 'page' } });
  const operator = await start(rig, namespace);
  const ready = await watchReady(rig, namespace);
  const readRequests = await rig.audit.fromNow();
  const create = (index: number) =>
    rig.kube.create({ ...WEBSITE, metadata: { namespace, name: `site-${index}` }, spec: { page: 'page' } });
  await measureJob(rig, operator, record, async () => {
    const limit = pLimit(CREATES_AT_ONCE);
    await Promise.all(Array.from({ length: objects }, (_, index) => limit(create, index)));
    await until(operator, () => ready.size === objects);
  });

  // Work that an operator does after the last object is Ready counts here.
  const count = async () => (await readRequests()).filter(({ resource }) => resource !== 'leases').length;
  let [before, after] = [-1, await count()];
  while (before !== after) [before, after] = [after, await sleep(QUIET_MS).then(count)];
  record.add('requestsUntilQuiet', operator.name, after);
  for (const kind of CHILDREN) {
    const { length } = await rig.kube.list({ ...kind, namespace });
    if (length !== objects) throw new Error(`${operator.name} made ${length} of the kind ${kind.kind}`);
  }
}

/** The names of the Websites that have become Ready. */
async function watchReady(rig: Rig, namespace: string) {
  const [ready, ending] = [new Set<string>(), new AbortController()];
  rig.owned({ stop: () => ending.abort() });
  const path = `/apis/${WEBSITE.apiVersion}/namespaces/${namespace}/websites`;
  const open = () => rig.transport.open({ path, query: { watch: true }, idleTimeoutMs: 0, signal: ending.signal });
  async function follow(first: Awaited<ReturnType<typeof open>>) {
    // The API server closes a watch that falls behind. The next one starts with every object.
    for (let input = first; ; input = await open()) {
      for await (const line of createInterface({ input })) {
        const { metadata, status } = JSON.parse(line).object;
        if (status?.conditions?.[0].status === 'True') ready.add(metadata.name);
      }
    }
  }
  follow(await open()).catch((error: unknown) => ending.signal.aborted || console.error(error));
  return ready;
}
