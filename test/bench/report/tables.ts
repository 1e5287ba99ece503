import type { Results } from '../results.ts';
import { SQS_DELAY_MS } from '../sizes.ts';
import { over, spread, table, typical, type Read, type Series, type Unit } from './figures.ts';
import { bytesPerObject, growthIn } from './targets.ts';

const SENDERS = ['hookline', 'informer', 'fluent'];

export function tenfoldTable(read: Read) {
  const row = (what: string, unit: Unit, usual: Series, tenfold: Series) => [
    what,
    typical(usual, unit),
    typical(tenfold, unit),
    // A figure that is about zero has no ratio worth giving.
    unit === '' || what.includes('gained') ? '' : spread(over(tenfold, usual), '×'),
  ];
  const cases = (what: string, unit: Unit, quantity: string, usual: string, tenfold: string) =>
    row(what, unit, read(usual, quantity), read(tenfold, quantity));
  const handlers = (what: string, unit: Unit, quantity: string) =>
    row(what, unit, read('handlers', quantity, 'usual'), read('handlers', quantity, 'many'));
  const sizes = (name: string, unit: Unit, usual: Series, tenfold: Series) =>
    row(name, unit, usual, tenfold).map((cell, column) => (column < 3 ? `**${cell}**` : ''));
  const all = (name: string, quantity: string) => read(name, quantity, 'all');

  return table(
    ['', 'Usual', 'Ten times', 'Growth'],
    [
      sizes('Pods', '', all('usual', 'pods'), all('many', 'pods')),
      cases('Peak memory', 'MB', 'peakBytes', 'usual', 'many'),
      cases('Peak memory during a restart', 'MB', 'resumePeakBytes', 'usual', 'many'),
      row(
        'Heap per additional object',
        'B',
        bytesPerObject(read, 'few', 'usual'),
        bytesPerObject(read, 'usual', 'many'),
      ),
      cases('CPU per filtered change', 'µs', 'burstFilteredMicros', 'usual', 'many'),
      cases('CPU per event sent', 'µs', 'burstSentMicros', 'usual', 'many'),
      cases('Events sent again after a restart', '', 'resumeEvents', 'usual', 'many'),
      sizes('Size of a Pod', 'kB', all('few', 'podBytes'), all('large', 'podBytes')),
      cases('Peak memory', 'MB', 'peakBytes', 'few', 'large'),
      cases('CPU per filtered change', 'µs', 'burstFilteredMicros', 'usual', 'large'),
      cases('CPU per event sent', 'µs', 'burstSentMicros', 'usual', 'large'),
      cases('SQS requests per event', '', 'burstRequests', 'usual', 'large'),
      cases('One run of a Bash hook', 'ms', 'runMs', 'hook', 'hook-large'),
      sizes('Handlers', '', read('handlers', 'handlers', 'usual'), read('handlers', 'handlers', 'many')),
      handlers('Watches', '', 'watches'),
      handlers('Peak memory', 'MB', 'peakBytes'),
      handlers('CPU per filtered change', 'µs', 'filteredMicros'),
      handlers('CPU per event sent', 'µs', 'sentMicros'),
      sizes('Changes while the queue is unreachable', '', all('outage', 'changes'), all('outage-tenfold', 'changes')),
      row('Memory gained', 'MB', growthIn(read, 'outage'), growthIn(read, 'outage-tenfold')),
      cases('Peak memory, including the catch-up afterwards', 'MB', 'peakBytes', 'outage', 'outage-tenfold'),
    ],
  );
}

export function distanceTable(read: Read) {
  const row = (what: string, unit: Unit, [near, far]: readonly string[], quantity: string, subject = 'hookline') => [
    what,
    ...[near!, far!].map((name) => spread(read(name, quantity, subject), unit)),
  ];
  const latency = ['latency', 'latency-delayed'];
  return table(
    ['', 'No delay', `${SQS_DELAY_MS} ms round trip`],
    [
      ...['p50', 'p99'].flatMap((rank) => [
        row(`API write to handler start, ${rank}`, 'ms', latency, `${rank}Ms`),
        row('The same for the bare loop', 'ms', latency, `${rank}Ms`, 'bare'),
      ]),
      ...SENDERS.map((name) =>
        row(`Events sent in a burst over many lanes, by ${name}`, '/s', ['usual', 'delayed'], 'burstRate', name),
      ),
      row('Events sent in one lane', '/s', ['near', 'delayed'], 'laneRate'),
      row('Events sent, received, run and deleted in one lane', '/s', latency, 'laneRate'),
    ],
  );
}

export function rigTable(read: Read) {
  const row = (what: string, unit: Unit, quantity: string) => [
    what,
    ...[...SENDERS, 'floor']
      .map((name) => read('usual', quantity, name))
      .map((all) => (all.length > 0 ? spread(all, unit) : '')),
  ];
  return table(
    ['In a burst', ...SENDERS, 'floor'],
    [
      row('Changes read and filtered', '/s', 'burstFilteredRate'),
      row('Events sent', '/s', 'burstRate'),
      row('Cores busy in the sender', '', 'burstBusy'),
      row('Cores busy in the test setup', '', 'burstRigBusy'),
    ],
  );
}

/** One column for each of a case's profiles, and one row for each part that takes 1% of any. */
export function profileTable({ cases }: Results, name: string, columns: Readonly<Record<string, string>>) {
  const profiles = Object.keys(columns).map((quantity) => cases[name]?.[quantity] ?? {});
  const shares = (part: string) =>
    profiles.map(
      (profile) => (profile[part]?.[0] ?? 0) / Object.values(profile).reduce((sum, [spent]) => sum + spent!, 0),
    );
  const parts = [...new Set(profiles.flatMap(Object.keys))].filter((part) => Math.max(...shares(part)) >= 0.01);
  return table(
    ['Share of the main thread', ...Object.values(columns)],
    parts.map((part) => [part, ...shares(part).map((share) => `${Math.round(100 * share)}%`)]),
  );
}
