import { expect, test } from 'vitest';
import { createLogger, type LogRecord } from '../../core/lib/log.ts';
import { cappedLog } from '../../runtime/telemetry/capped-log.ts';

function openLog() {
  const lines: LogRecord[] = [];
  return { lines, log: createLogger({ write: (line) => lines.push(JSON.parse(line)) }) };
}

test.each([
  ['lines', {}, 5000],
  ['size', { text: 'x'.repeat(20_000) }, 99],
])("a run's log is cut by %s, which is said once, and Hookline's own lines still pass", (_, fields, kept) => {
  const { lines, log } = openLog();
  for (let index = 0; index < 6000; index++) cappedLog(log).info('again', fields);
  log.warn('own');
  expect(lines.slice(kept - 1).map(({ msg }) => msg)).toEqual(['again', expect.stringMatching(/not logged$/), 'own']);

  const next = openLog();
  cappedLog(next.log).info('afresh');
  expect(next.lines).toHaveLength(1);
});
