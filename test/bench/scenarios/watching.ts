import { startWatcher, untilListed, type Contender } from '../rig/contenders.ts';
import { measureBurst, measureSteady } from '../rig/measure.ts';
import { SQS_DELAY_MS } from '../sizes.ts';
import {
  bursts,
  listAll,
  memory,
  PEERS,
  peersIfThorough,
  recordCpu,
  recordSent,
  steady,
  warmUp,
  type Field,
} from './field.ts';
import { relist, resume } from './restarts.ts';
import type { Bench, Scenario } from './scenario.ts';

/**
 * None lets `tick` through. What the first reads can be told from its text. The others take in the whole Pod, and must
 * drop its resourceVersion to filter anything out. The last does so in a way that only jq itself can run.
 */
const JQ_FILTERS = {
  'jq-fields':
    '{labels: .metadata.labels, ready: [.status.conditions[] | select(.status == "True") | .type] | sort, ' +
    'containers: [.status.containerStatuses[] | {containerID, restarted: (.restartCount > 0)}]}',
  'jq-whole': 'del(.metadata.annotations, .metadata.resourceVersion, .metadata.managedFields)',
  'jq-general': '.metadata |= {name, labels}',
};

const stop = (contenders: readonly Contender[]) => Promise.all(contenders.map(({ subject }) => subject.child.stop()));

/** The usual number of Pods. Each round has new processes, since a peak is once in a lifetime. */
export const usualPods: Scenario = async (bench) => {
  const { rig, sizes } = bench;
  const [record, pods] = [bench.recorder('usual'), await rig.pods(sizes.pods.usual, sizes.podBytes)];
  for (let round = 1; round <= sizes.rounds; round++) {
    const field = await listAll(bench, pods, record, PEERS);
    await warmUp(field, sizes.burst);
    await steady(field, bench, record);
    await memory(field, record);
    await bursts(field, sizes.burst, record);
    for (const { subject } of field.contenders)
      record.add('burstPeakBytes', subject.name, await subject.ask('peakBytes'));
    if (round === sizes.rounds) {
      await stop([field.witness, ...field.contenders.filter((each) => each !== field.watcher)]);
      const resumed = await resume(pods, field.watcher, record);
      if (sizes.isThorough) await relist(rig, pods, resumed, record);
    }
    await rig.clear();
  }
};

/** A tenth as many, which leaves time for a distant queue and for jq. */
export const fewPods: Scenario = async (bench) => {
  const { rig, sizes } = bench;
  const [record, pods] = [bench.recorder('few'), await rig.pods(sizes.pods.few, sizes.podBytes)];
  const field = await listAll(bench, pods, record, peersIfThorough(bench));
  await warmUp(field, sizes.burst);
  await memory(field, record);
  const senders = field.contenders.filter(({ fanOut }) => fanOut > 0);
  await distantQueue({ ...field, contenders: senders, awaitsCheckpoint: false }, bench);
  await stop(senders);
  await jqFilters({ ...field, contenders: field.contenders.filter(({ fanOut }) => fanOut === 0) }, bench);
};

async function distantQueue(field: Field, { sizes, recorder }: Bench) {
  for (const [name, delayMs] of [['near', 0] as const, ['delayed', SQS_DELAY_MS] as const]) {
    const record = recorder(name);
    field.contenders.forEach(({ gateway }) => (gateway.delayMs = delayMs));
    for (let round = 0; round < sizes.rounds; round++) {
      const oneLane = await measureBurst(field, { count: sizes.lane, field: 'step', among: 1 });
      for (const { contender, events, seconds } of oneLane)
        record.add('laneRate', contender.subject.name, events / seconds);
      if (delayMs > 0) recordSent(await measureBurst(field, { count: sizes.pods.few, field: 'step' }), 'burst', record);
    }
  }
}

async function jqFilters(field: Field, { rig, sizes, recorder }: Bench) {
  const [record, contenders] = [recorder('jq'), [...field.contenders]];
  for (const [name, changes] of Object.entries(JQ_FILTERS)) {
    contenders.push(await startWatcher(rig, field.pods, { name, binding: { changes } }));
  }
  await Promise.all(contenders.map((each) => untilListed(each, each.fanOut * field.pods.count)));
  const load = { ...sizes.steady, field: 'tick' } as const;
  await warmUp({ ...field, contenders }, load.count);
  for (let round = 0; round < sizes.rounds; round++) {
    recordCpu(await measureSteady({ ...field, contenders }, load), load.count, 'steadyFilteredMicros', record);
  }
}

/** A tenth as many, ten times as large. */
export const largePods: Scenario = async (bench) => {
  const { rig, sizes } = bench;
  const [record, pods] = [bench.recorder('large'), await rig.pods(sizes.pods.few, 10 * sizes.podBytes)];
  const field = await listAll(bench, pods, record, []);
  const count = Math.ceil(sizes.burst / 10);
  await warmUp(field, count);
  await memory(field, record);
  for (let round = 0; round < sizes.rounds; round++) await bursts(field, count, record);
};

/** Ten times as many. Neither peer gets through the list. */
export const manyPods: Scenario = async (bench) => {
  const { rig, sizes } = bench;
  const [record, pods] = [bench.recorder('many'), await rig.pods(sizes.pods.many, sizes.podBytes)];
  const field = await listAll(bench, pods, record, []);
  await warmUp(field, sizes.burst);
  await memory(field, record);
  for (let round = 0; round < sizes.rounds; round++) await bursts(field, sizes.burst, record);
  await resume(pods, field.watcher, record);
};
