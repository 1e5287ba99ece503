import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseEvent } from '../../core/contract/event.ts';
import { inboxMessageSchema } from '../../core/contract/inbox.ts';
import { nextWakeUp } from '../../runtime/wake-up-report.ts';
import { segmentSchema } from '../../watcher/checkpoint/format.ts';
import { WakeUpState } from '../../watcher/checkpoint/wake-up-state.ts';
import { WorkQueue } from '../../watcher/controller/work-queue.ts';

const KEY = '/a';

function open(state = new WakeUpState('id'), uids = { [KEY]: 'uid' }) {
  const sent = [];
  const send = (key, uid, failures, acknowledge) => sent.push({ key, uid, failures, acknowledge });
  const queue = new WorkQueue({
    state,
    revision: 'r',
    reportMs: 1000,
    uidOf: (key) => uids[key],
    backpressure() {},
    send,
  });
  let sentAt = 0;
  return {
    queue,
    state,
    uids,
    sent,
    report: (fields = {}) =>
      queue.reported({ name: 'a', uid: 'uid', revision: 'r', sentAt: ++sentAt, failures: 0, ...fields }),
    /** The failures of each wake-up that goes out at this time. */
    at(now) {
      queue.tick(now);
      queue.flush(now);
      return sent.splice(0).map(({ acknowledge, failures }) => (acknowledge(), failures));
    },
  };
}

function running() {
  const rig = open();
  rig.queue.changed(KEY, 'uid');
  expect(rig.at(1)).toEqual([0]);
  return rig;
}

test('whatever happens during a run becomes one wake-up after its report', () => {
  const { queue, at, report, state } = running();
  for (let version = 0; version < 2000; version++) queue.changed(KEY, 'uid', String(version));
  expect(at(2)).toEqual([]);
  report();
  expect(at(3)).toEqual([0]);
  report();
  expect([at(4), state.size, queue.pending]).toEqual([[], 0, 0]);
});

test.each([
  ['its own write', ['1'], []],
  ['an earlier change, and its own write', ['0', '1'], []],
  ['its own write, and a later change', ['1', '2'], [0]],
])("a run's report of a child meets %s, whichever comes first", (_, versions, expected) => {
  for (const isReportFirst of [false, true]) {
    const { queue, at, report } = running();
    const change = (version) => queue.childChanged(KEY, 'uid', { uid: 'child', version });
    versions.slice(0, isReportFirst ? versions.indexOf('1') : undefined).forEach(change);
    report({ versions: ['child@1'] });
    const early = at(2);
    if (isReportFirst) versions.slice(versions.indexOf('1')).forEach(change);
    // The earlier change alone does not say that the run has seen it.
    expect([...early, ...at(3)]).toEqual(isReportFirst && versions[0] === '0' ? [0] : expected);
  }
});

test.each([
  [true, []],
  [false, [0]],
])('a run that begins late has a moment to report its own writes (it does: %s)', (doesReport, expected) => {
  const { queue, at, report } = running();
  queue.childChanged(KEY, 'uid', { uid: 'child', version: '1' });
  expect(at(60_000)).toEqual([]);
  if (doesReport) report({ versions: ['child@1'] });
  expect(at(65_000)).toEqual(expected);
});

test('with no report, wake-ups come ever more rarely', () => {
  const { queue, at } = running();
  let count = 0;
  for (let now = 2; now < 3_600_000; now += 500) {
    queue.wake(KEY, 'uid');
    count += at(now).length;
  }
  expect(count).toBe(11);
});

test.each([
  ['before the report', ['7'], [], {}, []],
  ['after the report', [], ['7'], {}, []],
  ["before someone else's", ['7', '8'], [], {}, [0]],
  ['by the code of another revision', ['7'], [], { revision: 'old' }, [0]],
])('a status write that is seen %s', (_, before, after, fields, woken) => {
  const { queue, at, report } = running();
  for (const version of before) queue.changed(KEY, 'uid', version);
  report({ versions: ['6', '7'], ...fields });
  for (const version of after) queue.changed(KEY, 'uid', version);
  expect(at(2)).toEqual(woken);
});

test("failures go on through a timer and a child's change, and end when the object changes", () => {
  const { queue, at, report } = running();
  report({ failures: 1, dueAt: 10 });
  expect([at(9), at(10)]).toEqual([[], [1]]);
  report({ failures: 2, dueAt: 100 });
  queue.wake(KEY, 'uid');
  expect(at(11)).toEqual([2]);
  report({ failures: 3, dueAt: 100 });
  queue.changed(KEY, 'uid', '9');
  expect(at(12)).toEqual([0]);
});

test("an old report does not clear a newer timer, and a predecessor's sets none", () => {
  const { at, report, uids } = running();
  report({ sentAt: 5, dueAt: 10 });
  report({ sentAt: 4 });
  expect(at(10)).toEqual([0]);
  uids[KEY] = 'successor';
  report({ sentAt: 6, dueAt: 20 });
  expect(at(20)).toEqual([]);
});

test('through any crashes, the last change gets a run, and the last timer fires', () => {
  const steps = fc.array(fc.constantFrom('change', 'flush', 'accept', 'run', 'receive', 'save', 'crash'), {
    maxLength: 60,
  });
  const property = fc.property(steps, (given) => {
    let rig = open();
    // The watch replays the changes, and the inbox the reports, that the checkpoint lacks.
    let [version, handled, clock, queued] = [0, 0, 0, 0];
    let saved = { record: rig.state.toRecord(), version };
    let [inbox, received] = [[], []];
    const actions = {
      change: () => rig.queue.changed(KEY, 'uid', String(++version)),
      flush: () => rig.queue.flush(0),
      accept: () => rig.sent.splice(0).forEach(({ acknowledge }) => (queued++, acknowledge())),
      run() {
        if (queued === 0) return;
        queued--;
        handled = version;
        inbox.push({ sentAt: ++clock, dueAt: 500, versions: [String(version)] });
      },
      receive: () =>
        inbox
          .splice(0)
          .reverse()
          .forEach((report) => (rig.report(report), received.push(report))),
      save: () => ([saved, received] = [{ record: rig.state.toRecord(), version }, []]),
      crash() {
        const state = new WakeUpState('id');
        state.restore(saved.record);
        rig = open(state);
        [inbox, received] = [[...received, ...inbox], []];
        for (let replayed = saved.version + 1; replayed <= version; replayed++)
          rig.queue.changed(KEY, 'uid', String(replayed));
      },
    };
    for (const step of ['change', ...given]) actions[step]();
    for (let round = 0; round < 70; round++) for (const step of ['flush', 'accept', 'run', 'receive']) actions[step]();
    expect(handled).toBe(version);
    expect(rig.at(500)).toEqual([0]);
  });
  fc.assert(property, { seed: 12, numRuns: 500 });
});

const [error, policy] = [new Error('no'), { attempts: 3, firstDelaySeconds: 1, maxDelaySeconds: 300 }];
const exhausted = { kind: 'deadLetter', error, cause: 'attemptsExhausted' };

test.each([
  [{ kind: 'done' }, 1, ['done', 5, 0]],
  [{ kind: 'skipped' }, 1, ['skipped', undefined, 0]],
  [{ kind: 'retry', afterSeconds: 2 }, 1, ['retry', 2, 2]],
  [exhausted, 2, ['deadLetter', 300, 3]],
  [exhausted, 3, ['retry', 300, 4]],
  [{ kind: 'deadLetter', cause: 'permanent' }, 1, ['deadLetter', undefined, 3]],
  [{ kind: 'deadLetter', cause: 'permanent' }, 3, ['allowedFailure', undefined, 4]],
  [{ kind: 'deadLetter', cause: 'crashed' }, 0, ['deadLetter', 300, 3]],
  [{ kind: 'retry', isLoadFailure: true }, 0, undefined],
  [{ kind: 'requeue' }, 0, undefined],
])('the timer after %j and %i earlier failures', (decision, earlier, expected) => {
  const next = nextWakeUp(decision, { attempt: earlier + 1, earlier, requeueAfterSeconds: 5 }, policy);
  expect(next && [next.decision.kind, next.afterSeconds, next.failures]).toEqual(expected);
});

test('version 1 of the events, the inbox messages and the saved timers opens', () => {
  const fixture = JSON.parse(readFileSync(new URL('../fixtures/formats/controller-v1.json', import.meta.url), 'utf8'));
  expect(fixture.events.map((event) => parseEvent(JSON.stringify(event)))).toEqual(fixture.events);
  expect(fixture.inbox.map((message) => inboxMessageSchema.parse(message))).toEqual(fixture.inbox);
  const state = new WakeUpState('id');
  state.restore(segmentSchema.parse(fixture.checkpoint).wakeUps[0]);
  const { at } = open(state);
  expect([at(1), at(1767225600000)]).toEqual([[0], [2]]);
});
