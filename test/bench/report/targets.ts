import { median } from '../results.ts';
import { betterPeer, less, over, typical, type Read, type Series } from './figures.ts';
import { ratio, type Figures, type Row } from './rows.ts';

/** The heap that each object adds, from one case's number of Pods to another's. */
export function bytesPerObject(read: Read, from: string, to: string, subject = 'hookline') {
  const growth = (quantity: string, of: string) => less(read(to, quantity, of), read(from, quantity, of));
  return over(growth('liveBytes', subject), growth('pods', 'all'));
}

/** From the first reading of an outage to the last. */
export function growthIn(read: Read, name: string, subject = 'hookline') {
  const readings = read(name, 'residentBytes', subject);
  return less(readings.slice(-1), readings.slice(0, 1));
}

/** The watcher and the runtime by themselves, and `dev`. */
export function partRows(read: Read): Row[] {
  const pods = (name: string) => typical(read(name, 'pods', 'all'));
  const pair = (name: string, quantity: string, other: string, subject = 'hookline') => ({
    ours: read(name, quantity, subject),
    beside: [other, other === 'peer' ? betterPeer(read, name, quantity) : read(name, quantity, other)] as const,
  });
  const overhead = (work: string, limit: number, figures: Figures): Row => ({
    ...ratio(work, 'ms', limit, figures),
    by: 'difference',
  });
  const leastOfPeers = (of: (peer: string) => Series) =>
    ['peer', [of('informer'), of('fluent')].toSorted((a, b) => median(a) - median(b))[0]!] as const;
  const handlers = (subject: string, name = 'handlers') => `${typical(read(name, 'handlers', subject))} handlers`;
  const besideOne = (name: string, quantity: string, subject: string) => ({
    ours: read(name, quantity, subject),
    beside: ['one handler', read(name, quantity, 'one')] as const,
  });
  const withJq = (filter: string, subject: string, limit?: number) =>
    ratio(`CPU per filtered change, with ${filter}`, 'µs', limit, pair('jq', 'steadyFilteredMicros', 'floor', subject));
  const withHandlers = (subject: string, limit?: number) => {
    const filters = subject.endsWith('distinct') ? 'a filter each' : 'one filter';
    const work = `CPU per filtered change, with ${handlers(subject.replace('-distinct', ''))} and ${filters}`;
    return ratio(work, 'µs', limit, besideOne('handlers', 'filteredMicros', subject));
  };
  const reload = `\`dev\`'s reload with ${handlers('many', 'reload')}`;

  return [
    ratio(`Peak memory, ${pods('usual')} Pods listed and watched`, 'MB', 0.2, pair('usual', 'peakBytes', 'peer')),
    { work: 'Peak memory, as an absolute figure', unit: 'MB', ours: read('usual', 'peakBytes'), limit: 120e6 },
    { work: 'Peak memory, including the bursts of changes', unit: 'MB', ours: read('usual', 'burstPeakBytes') },
    ratio(`Peak memory of a restart, with ${pods('many')} Pods`, 'MB', 1, {
      ours: read('many', 'resumePeakBytes'),
      beside: ['a first start', read('many', 'peakBytes')],
    }),
    ratio('Heap in use', 'MB', undefined, pair('usual', 'liveBytes', 'peer')),
    {
      work: `Heap per object beyond the first ${pods('few')}`,
      unit: 'B',
      ours: bytesPerObject(read, 'few', 'usual'),
      beside: leastOfPeers((peer) => bytesPerObject(read, 'few', 'usual', peer)),
      limit: 500,
    },
    ratio('CPU per filtered change, in a burst', 'µs', 1.25, pair('usual', 'burstFilteredMicros', 'floor')),
    ratio('CPU per filtered change, at a steady pace', 'µs', 1.25, pair('usual', 'steadyFilteredMicros', 'floor')),
    withJq('a jq filter on a few fields', 'jq-fields'),
    withJq('`del(…)` on the whole Pod', 'jq-whole', 2.5),
    withJq('a filter that needs jq itself and the whole Pod', 'jq-general'),
    ratio('CPU per event sent, in a burst', 'µs', 0.5, pair('usual', 'burstSentMicros', 'peer')),
    ratio('CPU per event sent, at a steady pace', 'µs', 0.5, pair('usual', 'steadySentMicros', 'peer')),
    { work: 'SQS requests per event, in a burst', unit: '', ...pair('usual', 'burstRequests', 'peer'), limit: 0.15 },
    ratio('API write to handler start, p50', 'ms', 1.25, pair('latency', 'p50Ms', 'bare')),
    ratio('API write to handler start, p99', 'ms', 1.25, pair('latency', 'p99Ms', 'bare')),
    {
      work: 'Events sent again after a restart',
      unit: '',
      ours: read('usual', 'resumeEvents'),
      beside: ['peer', betterPeer(read, 'usual', 'listedEvents')],
      limit: 0,
    },
    {
      work: "Events sent again after a crash, with the API server's history expired",
      unit: '',
      ours: read('usual', 'relistEvents'),
      limit: 0,
    },
    overhead('Cold start until the first API call, on EKS', 100, pair('cold-start', 'firstCallMs', 'bare', 'eks')),
    overhead(
      'Cold start until the first API call, with a kubeconfig in Secrets Manager',
      100,
      pair('cold-start', 'firstCallMs', 'bare', 'secret'),
    ),
    {
      work: "Size of that handler's bundle",
      unit: 'kB',
      ours: read('cold-start', 'bundleBytes', 'plain'),
      beside: ['gzipped', read('cold-start', 'bundleBytes', 'compressed')],
    },
    overhead('One run of a Bash hook', 5, pair('hook', 'runMs', 'bare')),
    {
      work: `Watches for ${handlers('usual')} on one kind`,
      unit: '',
      ours: read('handlers', 'watches', 'usual'),
      limit: 1,
    },
    withHandlers('many', 3),
    withHandlers('many-distinct'),
    ratio(
      `CPU per event sent, with ${handlers('usual')}`,
      'µs',
      undefined,
      besideOne('handlers', 'sentMicros', 'usual'),
    ),
    {
      work: `Memory gained in ${typical(read('outage', 'seconds', 'all'))} s with the queue unreachable`,
      unit: 'MB',
      ours: growthIn(read, 'outage'),
      beside: leastOfPeers((peer) => growthIn(read, 'outage', peer)),
      limit: 5e6,
    },
    ratio(`${reload}: CPU`, 'ms', 2, besideOne('reload', 'cpuMs', 'many')),
    { work: `${reload}: CPU, as an absolute figure`, unit: 'ms', ours: read('reload', 'cpuMs', 'many'), limit: 1000 },
    {
      work: `${reload}: time until the new code runs`,
      unit: 'ms',
      ...besideOne('reload', 'untilRunMs', 'many'),
      limit: 1000,
    },
    ratio(`${reload}: CPU if a binding changes too`, 'ms', undefined, besideOne('reload', 'rebindCpuMs', 'many')),
  ];
}
