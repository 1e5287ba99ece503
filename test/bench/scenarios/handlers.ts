import { text } from 'node:stream/consumers';
import { functionSpec, watchBinding } from '../../support/specs.ts';
import type { Recorder } from '../results.ts';
import { startPeer, startWatcher, untilListed, type Contender } from '../rig/contenders.ts';
import { measureBurst } from '../rig/measure.ts';
import type { Pods } from '../rig/pods.ts';
import type { Rig } from '../rig/rig.ts';
import { recordCpu, warmUp } from './field.ts';
import type { Bench, Scenario } from './scenario.ts';

const SIZE_NAMES = ['one', 'usual', 'many'];

/** Watchers that differ only in how many handlers watch the same Pods. */
export const handlers: Scenario = async (bench) => {
  const pods = await bench.rig.pods(bench.sizes.handlers.pods, bench.sizes.podBytes);
  const record = bench.recorder('handlers');
  await sending(bench, pods, record);
  for (const filters of ['shared', 'distinct'] as const) {
    await bench.rig.clear();
    await filtering(bench, pods, record, filters);
  }
};

/** Every handler gets every change. */
async function sending(bench: Bench, pods: Pods, record: Recorder) {
  const { rig, sizes } = bench;
  const contenders: Contender[] = [];
  for (const [index, count] of sizes.handlers.counts.entries()) {
    const name = SIZE_NAMES[index]!;
    const before = await podWatches(rig);
    contenders.push(await startWatcher(rig, pods, { name, handlers: count, binding: { events: ['modified'] } }));
    await untilListed(contenders.at(-1)!);
    record.add('handlers', name, count);
    record.add('watches', name, (await podWatches(rig)) - before);
  }
  const comparison = await warmedUp(bench, pods, contenders, Math.ceil(sizes.burst / 2));
  const load = { count: Math.ceil(sizes.burst / 250), field: 'step' } as const;
  for (let round = 0; round < sizes.rounds; round++) {
    for (const { contender, cpuMicros, events } of await measureBurst(comparison, load)) {
      record.add('sentMicros', contender.subject.name, cpuMicros / events);
    }
  }
  for (const { subject } of contenders) record.add('peakBytes', subject.name, await subject.ask('peakBytes'));
}

/**
 * The change that ends a burst is sent, and a thousand sends would cost more than the burst. So only the first handler
 * reads the label that it changes. The others share one filter, or have one each.
 */
async function filtering(bench: Bench, pods: Pods, record: Recorder, filters: 'shared' | 'distinct') {
  const { rig, sizes } = bench;
  const isShared = filters === 'shared';
  const handlerAt = (index: number) => {
    const changes =
      index === 0 ? '.metadata.labels' : `.metadata.labels.app, .metadata.labels.key${isShared ? '' : index}`;
    const resource = { apiVersion: 'v1', kind: 'Pod', plural: 'pods' };
    const binding = watchBinding({ resource, namespaces: [pods.namespace], events: ['modified'], changes });
    return functionSpec(`handler-${index}`, [binding]);
  };
  const contenders: Contender[] = [];
  for (const [index, length] of sizes.handlers.counts.entries()) {
    if (length === 1 && !isShared) continue;
    const name = SIZE_NAMES[index]! + (isShared ? '' : '-distinct');
    const functions = Array.from({ length }, (_, own) => handlerAt(own));
    contenders.push(await startWatcher(rig, pods, { name, functions }));
    await untilListed(contenders.at(-1)!);
  }
  // A thousand filters would take so long over a full burst that the API server would end the stream meanwhile.
  const load = { count: Math.ceil(sizes.burst / (isShared ? 2 : 10)), field: 'tick' } as const;
  const comparison = await warmedUp(bench, pods, contenders, load.count);
  for (let round = 0; round < sizes.rounds; round++) {
    recordCpu(await measureBurst(comparison, load), load.count, 'filteredMicros', record);
  }
}

async function warmedUp({ rig, sizes }: Bench, pods: Pods, contenders: readonly Contender[], count: number) {
  const witness = await startPeer(rig, 'floor', pods);
  await untilListed(witness);
  const comparison = { pods, contenders, witness, awaitsCheckpoint: sizes.isThorough };
  await warmUp(comparison, count);
  return comparison;
}

/** By the API server's own count. */
async function podWatches({ transport }: Rig) {
  const metrics = await text(await transport.open({ path: '/metrics', accept: 'text/plain' }));
  const gauge = /^apiserver_longrunning_requests\{.*resource="pods",scope="namespace".*verb="WATCH".*\} (\d+)$/m;
  return Number(gauge.exec(metrics)?.[1] ?? 0);
}
