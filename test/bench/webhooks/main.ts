import { availableParallelism, cpus } from 'node:os';
import { percentile } from '../results.ts';
import { startWatcher } from '../rig/contenders.ts';
import { startRig } from '../rig/rig.ts';
import { startBareWebhook, startHooklineWebhook } from './webhooks.ts';

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
const [WARM_UP, WRITES, PODS, POD_BYTES] = [3000, 2000, 20_000, 6000];

const rig = await startRig();
try {
  const pods = await rig.pods(PODS, POD_BYTES);
  await startBareWebhook(rig);
  const { lambda, listener } = await startHooklineWebhook(rig);

  /** Dry runs, so that etcd's time is in neither. */
  async function writeMs(webhook: string) {
    const { spec, metadata } = pods.template;
    const body = { spec, metadata: { name: 'reviewed', annotations: metadata.annotations, labels: { webhook } } };
    const began = performance.now();
    await rig.transport.json({
      method: 'POST',
      path: '/api/v1/namespaces/default/pods',
      query: { dryRun: 'All' },
      body,
    });
    return performance.now() - began;
  }

  /** The two take turns, so that both meet the same load. */
  async function measure(isDone: (writes: number) => boolean) {
    const first = lambda.notifications.length;
    const [bare, whole]: number[][] = [[], []];
    while (!isDone(bare!.length)) {
      bare!.push(await writeMs('bare'));
      whole!.push(await writeMs('hookline'));
    }
    await lambda.until(() => lambda.notifications.length === first + whole!.length);
    const own = whole!.map((ms, index) => ms - (lambda.notifications[first + index]!.heldMs as number));
    return { bare: bare!, whole: whole!, own };
  }

  function report(title: string, { bare, whole, own }: Awaited<ReturnType<typeof measure>>) {
    console.log(`${title}, ${bare.length} writes each`);
    for (const [name, share] of Object.entries({ p50: 0.5, p99: 0.99 })) {
      const [floor, all, without] = [bare, whole, own].map((values) => percentile(values, share));
      const added = `adds ${(without! - floor!).toFixed(1)} ms (${(without! / floor!).toFixed(2)} times)`;
      console.log(
        `  ${name}: bare ${floor!.toFixed(1)} ms; Hookline ${added}, or ${(all! - floor!).toFixed(1)} ms with the function`,
      );
    }
  }

  console.log(`${availableParallelism()} cores of ${cpus()[0]!.model}, Node ${process.versions.node}`);
  await measure((writes) => writes === WARM_UP);
  report('With the watcher stopped', await measure((writes) => writes === WRITES));

  const listing = { bare: [] as number[], whole: [] as number[], own: [] as number[] };
  let lists = 0;
  for (; listing.bare.length < WRITES; lists++) {
    const watcher = await startWatcher(rig, pods, { binding: { events: ['modified'] } });
    await watcher.subject.until(() => watcher.subject.printed('leading'));
    const during = await measure(() => watcher.isReady() || !watcher.subject.child.running);
    await watcher.subject.until(() => watcher.isReady());
    await watcher.subject.child.stop();
    for (const name of ['bare', 'whole', 'own'] as const) listing[name].push(...during[name]);
  }
  report(`While the watcher listed ${PODS} Pods, ${lists} times over`, listing);
  console.log(`The listener's peak memory: ${((await listener.ask('peakBytes')) / 1e6).toFixed(0)} MB`);
} finally {
  await rig.stop();
}
