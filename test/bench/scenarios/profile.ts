import { readFile } from 'node:fs/promises';
import { startPeer, startWatcher, untilListed } from '../rig/contenders.ts';
import { readableWatcher } from '../rig/deployed-watcher.ts';
import { measureBurst, measureSteady } from '../rig/measure.ts';
import { recordProfile, type Frame } from '../rig/profiles.ts';
import type { Scenario } from './scenario.ts';

/** By source file. The first that matches counts. */
const PARTS = [
  [/watch\/lazy-object|kube\/json-spans|lib\/exact-json/, 'Skimming and parsing the JSON'],
  [/watch\/filters|core\/jq/, 'The filter and its digest'],
  [/@aws-sdk|@smithy|@aws\//, 'The AWS SDK'],
  [/watcher\/(send|events|publish)|core\/(lib\/hash|aws)/, 'Making and batching events'],
  [/watcher\/checkpoint|watch\/(subscription|filter-group|versions)/, 'Comparing, and checkpoints'],
  [/watcher\/watch/, 'Splitting lines and passing them on'],
  [/./, 'The Lease, the status and all else'],
] as const;

/** Where the watcher's main thread spends its time. */
export const profile: Scenario = async ({ rig, sizes, recorder }) => {
  const [record, pods] = [recorder('profile'), await rig.pods(sizes.pods.few, sizes.podBytes)];
  const bundle = await readableWatcher(rig);
  const [watcher, witness] = [await startWatcher(rig, pods, { bundle }), await startPeer(rig, 'floor', pods)];
  await Promise.all([untilListed(watcher, pods.count), untilListed(witness)]);
  const comparison = { pods, contenders: [watcher], witness, awaitsCheckpoint: sizes.isThorough };
  await measureBurst(comparison, { count: sizes.burst, field: 'tick' });

  const partOf = partsIn(await readFile(bundle, 'utf8'));
  for (const [name, measure, load] of [
    ['steadyFiltered', measureSteady, { ...sizes.steady, field: 'tick' }],
    ['burstFiltered', measureBurst, { count: sizes.burst, field: 'tick' }],
    ['burstSent', measureBurst, { count: sizes.burst, field: 'step' }],
  ] as const) {
    await recordProfile(watcher.subject, () => measure(comparison, load), partOf, [record, name]);
  }
};

/** What Node does on a call from the bundle counts toward the caller. */
function partsIn(bundle: string) {
  let file = 'esbuild';
  const fileAtLine = bundle.split('\n').map((line) => (file = /^\/\/ (\S+\.[cm]?[jt]s)$/.exec(line)?.[1] ?? file));
  return (stack: readonly Frame[]) => {
    const own = stack.find(({ url }) => url.endsWith('watcher.mjs'));
    return own
      ? PARTS.find(([pattern]) => pattern.test(fileAtLine[own.lineNumber]!))![1]
      : 'Node: TLS, HTTP and streams';
  };
}
