import { expect, test } from 'vitest';
import { deliverySettings, HOLD_SECONDS, MAX_HIDDEN_SECONDS } from '../../core/contract/delivery-settings.ts';
import { retryAfter } from '../../api/index.ts';
import { KubeError } from '../../core/kube/errors.ts';
import { NO_BINDING } from '../../core/contract/run-request.ts';
import { handlerRunner } from '../../engines/handlers/run/runner.ts';
import { embeddedMetricLines } from '../../core/contract/metrics.ts';
import { MAX_WORKER_SECONDS } from '../../core/contract/pod.ts';
import {
  actionFor,
  actionForOutage,
  actionForRequeue,
  keepsCrashing,
  unsettledRetrySeconds,
} from '../../runtime/queue-action.ts';
import { describeError } from '../../runtime/telemetry/failure-report.ts';
import { readMessage } from '../../runtime/message.ts';
import { openRunMetrics } from '../../runtime/telemetry/run-metrics.ts';
import { functionSpec } from '../support/specs.ts';

const policy = { attempts: 12, firstDelaySeconds: 1, maxDelaySeconds: 300 };
const at = (attempt: number, ageSeconds = 0) => ({ attempt, receives: attempt, ageSeconds, heldSeconds: 0 });
const failed = { kind: 'retry', error: new Error('no') } as const;

test.each([
  [0, [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300, 'attemptsExhausted']],
  [0.999, [1, 2, 5, 10, 20, 40, 80, 160, 205, 240, 240, 'attemptsExhausted']],
])('with jitter at %d, the delays are %j', (random, expected) => {
  const actions = expected.map((_, index) => actionFor(failed, at(index + 1), policy, random));
  expect(actions.map((next) => ('cause' in next ? next.cause : 'afterSeconds' in next && next.afterSeconds))).toEqual(
    expected,
  );
});

test('an outage is retried every 30 s at first, and for over a week before SQS runs out of receives', () => {
  const delays: number[] = [];
  let [ageSeconds, action] = [0, actionForOutage(failed.error, at(1), 0.999)];
  while (action.kind === 'retry') {
    ageSeconds += action.afterSeconds;
    action = actionForOutage(failed.error, at(delays.push(action.afterSeconds) + 1, ageSeconds), 0.999);
  }
  expect(delays.slice(0, 8)).toEqual([1, 2, 5, 10, 20, 24, 24, 24]);
  expect([action.kind, Math.floor(ageSeconds / 86_400)]).toEqual(['deadLetter', 7]);
});

test("a handler's own delay counts as an attempt, and the API server's is honoured", () => {
  expect(actionFor({ ...failed, afterSeconds: 0.5 }, at(11), policy, 0)).toMatchObject({ afterSeconds: 1 });
  expect(actionFor({ ...failed, afterSeconds: 5 }, at(12), policy, 0)).toMatchObject({ kind: 'deadLetter' });
  const error = new KubeError({ code: 429, details: { retryAfterSeconds: 9 } });
  expect(actionFor({ kind: 'retry', error }, at(1), policy, 0)).toMatchObject({ afterSeconds: 9 });
  for (const seconds of [-1, NaN, 1e6]) expect(() => retryAfter(seconds)).toThrow('from 0 to 39600');
});

test("the runtime sees a crashing event before the queue's redrive policy takes it", () => {
  const { maxReceiveCount, ...times } = deliverySettings(functionSpec('f', [], { retry: policy }));
  expect([13, 14].map((attempt) => keepsCrashing(attempt, policy))).toEqual([false, true]);
  expect(maxReceiveCount).toBe(1000);
  expect(times).toEqual({ lambdaTimeoutSeconds: 35, visibilitySeconds: 65 });
});

test.each([
  ['text', 'text'],
  [{ code: 7 }, '{"code":7}'],
  [undefined, 'undefined'],
  [new Error('outer', { cause: new Error('inner') }), 'outer: inner'],
  [new AggregateError([new Error('a'), new Error('b')]), 'a; b'],
])('a thrown %j is described', (thrown, message) => {
  expect(describeError(thrown, 'f.ts', (text) => text).message).toBe(message);
});

test('metrics are written in the embedded format, at most 100 values to a line', () => {
  const { metrics, series } = openRunMetrics();
  metrics.count('Copies');
  metrics.count('Copies', 2);
  for (let index = 0; index < 102; index++) metrics.record('Wait', index, 'Seconds');
  const lines = embeddedMetricLines('Space', { Hook: 'f' }, series(), 5).map((line) => JSON.parse(line));
  const directive = { Namespace: 'Space', Dimensions: [['Hook']], Metrics: [{ Name: 'Copies', Unit: 'Count' }] };
  expect(lines[0]).toEqual({ _aws: { Timestamp: 5, CloudWatchMetrics: [directive] }, Hook: 'f', Copies: 3 });
  expect(lines.slice(1).map(({ Wait }) => Wait.length)).toEqual([100, 2]);
  expect(() => metrics.count('Hook')).toThrow('not a metric name');
  expect(() => metrics.record('Wait', NaN)).toThrow('finite');
});

test('an event is dead-lettered before a retry would take it past its retention', () => {
  const days = (count: number) => count * 86_400;
  expect(actionFor(failed, at(2, days(13)), policy, 0).kind).toBe('retry');
  expect(actionFor({ ...failed, afterSeconds: 36_000 }, at(2, days(13.2)), policy, 0)).toMatchObject({
    cause: 'expiring',
  });
});

test("a failure on the queue's last receive is dead-lettered with its reason", () => {
  expect(actionFor(failed, { ...at(2), receives: 999 }, policy, 0).kind).toBe('retry');
  expect(actionFor(failed, { ...at(2), receives: 1000 }, policy, 0).kind).toBe('deadLetter');
});

test.each([
  [0, 39_600],
  [1830, 39_600],
  [3 * 3600, 32_280],
  [11 * 3600, 3480],
  [12 * 3600, 0],
])('%d s after the receive, a delay of 11 hours becomes %d s', (heldSeconds, afterSeconds) => {
  const slow = { attempts: 5, firstDelaySeconds: 100_000, maxDelaySeconds: 100_000 };
  const progress = { ...at(1), heldSeconds };
  expect(actionFor({ ...failed, afterSeconds: 39_600 }, progress, policy, 0)).toMatchObject({ afterSeconds });
  expect(actionFor(failed, progress, slow, 0)).toMatchObject({ afterSeconds });
});

test("a worker's longest run leaves SQS's 12 hours room for its start and its last hold", () => {
  const spec = { ...functionSpec('f', [], { timeoutSeconds: MAX_WORKER_SECONDS }), pod: { replicas: 1 } };
  expect(deliverySettings(spec).lambdaTimeoutSeconds + HOLD_SECONDS + 600).toBeLessThan(MAX_HIDDEN_SECONDS);
});

test('the time of a receive is never taken for later than it can have been', () => {
  const now = 50_000_000;
  const receivedAt = (first: number, more = {}) =>
    readMessage({ attributes: { ApproximateFirstReceiveTimestamp: `${first}` }, ...more } as never, now).receivedAt;
  expect([receivedAt(now - 5000), receivedAt(1), receivedAt(1, { receivedAt: 7 })]).toEqual([
    now - 5000,
    now - 930_000,
    7,
  ]);
});

test("requeues outlast a worker's longest drain, and end before SQS would take the event", () => {
  let ageSeconds = 0;
  let receives = 1;
  for (; ; receives++) {
    const next = actionForRequeue(failed.error, { ...at(1, ageSeconds), receives });
    if (next.kind !== 'requeue') break;
    ageSeconds += next.afterSeconds;
  }
  expect([receives, Math.round(ageSeconds / 3600)]).toEqual([1000, 17]);
  expect(actionForRequeue(failed.error, at(1, 13.6 * 86_400))).toMatchObject({ cause: 'undeliverable' });
});

test('a run whose end cannot be recorded is repeated ever less often', () => {
  const waits = (action, receives: number[]) => receives.map((each) => unsettledRetrySeconds(action, each, 12, 0));
  expect(waits({ kind: 'done' }, [1, 2, 3, 7, 999])).toEqual([5, 10, 20, 300, 300]);
  expect(waits({ kind: 'deadLetter', cause: 'permanent' }, [1, 2, 3])).toEqual([5, 10, 20]);
  // A last attempt whose dead letter SQS refuses once must not hold its lane for 5 minutes.
  expect(waits({ kind: 'deadLetter', cause: 'attemptsExhausted' }, [12, 13, 14])).toEqual([5, 10, 20]);
});

test("an uncounted run is not the last before the queue's last receive, and is never retried at once", () => {
  const instant = { attempts: 2, firstDelaySeconds: 0, maxDelaySeconds: 0 };
  const after = (receives: number) => actionFor(failed, { ...at(receives), isUncounted: true }, instant, 0);
  expect([after(50), after(1000)]).toMatchObject([{ afterSeconds: 30 }, { kind: 'deadLetter' }]);
});

test('a request to run is skipped for a missing object, and for no other TypeError', async () => {
  const event = { binding: NO_BINDING.name, data: { classes: [] } };
  const running = async (run) =>
    (await handlerRunner(async () => ({ default: { on: {}, run } })))({ event, context: { log: {} } });
  expect(await running(({ data }) => data.object.metadata)).toHaveProperty('skipped');
  await expect(running(({ data }) => data.classes.nothing())).rejects.toThrow(TypeError);
});
