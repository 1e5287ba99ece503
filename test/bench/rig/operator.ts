import { setTimeout as sleep } from 'node:timers/promises';
import type { Child } from '../../../core/process/child.ts';
import type { Recorder } from '../results.ts';
import type { Rig } from './rig.ts';

/** Hookline with all its parts, shell-operator or kopf. One runs at a time, until `rig.clear`. */
export interface Operator {
  readonly name: string;
  /** The first is the one that runs in the cluster. */
  readonly processes: readonly [Child, ...Child[]];
  /** The CPU seconds so far. `poller` stands in for Lambda's own service, and so is not Hookline's. */
  cpu(): { resident: number; functions: number; poller: number };
  /** The calls to SQS and S3 so far. */
  awsRequests(): number;
}

export const API_VERBS = ['get', 'list', 'watch', 'create', 'update', 'patch', 'delete'];
const PATIENCE_MS = 600_000;

/** Fails as soon as one of the operator's processes ends. */
export async function until(operator: Operator, isDone: () => boolean | Promise<boolean>, everyMs = 10) {
  const { name, processes } = operator;
  for (const deadline = performance.now() + PATIENCE_MS; !(await isDone()); await sleep(everyMs)) {
    if (processes.some(({ running }) => !running) || performance.now() > deadline)
      throw new Error(`${name} did not finish:\n${processes.map(({ tail }) => tail).join('\n')}`);
  }
}

/** Records what `job` takes. It makes the changes, and resolves when it sees that the operator's work is done. */
export async function measureJob(rig: Rig, operator: Operator, record: Recorder, job: () => Promise<unknown>) {
  const add = (quantity: string, value: number) => record.add(quantity, operator.name, value);
  const readRequests = await rig.audit.fromNow();
  const [before, awsBefore] = [operator.cpu(), operator.awsRequests()];
  const [rigBefore, began] = [process.cpuUsage(), performance.now()];
  await job();
  add('seconds', (performance.now() - began) / 1000);

  const { user, system } = process.cpuUsage(rigBefore);
  const after = operator.cpu();
  const spent = (part: keyof typeof after) => after[part] - before[part];
  add('cpuSeconds', spent('resident') + spent('functions'));
  add('residentCpuSeconds', spent('resident'));
  add('functionsCpuSeconds', spent('functions'));
  add('pollerCpuSeconds', spent('poller'));
  add('rigCpuSeconds', (user + system) / 1e6);
  add('awsRequests', operator.awsRequests() - awsBefore);

  const requests = await readRequests();
  add('apiRequests', requests.length);
  add('fullLists', requests.filter(({ isFullList }) => isFullList).length);
  for (const wanted of API_VERBS) add(`${wanted}Requests`, requests.filter(({ verb }) => verb === wanted).length);
}
