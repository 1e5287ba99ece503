import { describe, expect, test } from 'vitest';
import { markersPrefix } from '../../core/contract/bucket-layout.ts';
import { deliverySettings } from '../../core/contract/delivery-settings.ts';
import { RETIRED, retirementKey, retirementMarkerSchema } from '../../core/contract/retirement.ts';
import { PLAN_KEY, planRevision, STATUS_KEY, WEBHOOK_STATUS_KEY } from '../../core/contract/webhook-plan.ts';
import { requireInForce } from '../../infra/installer/webhooks.ts';
import { retire } from '../../infra/retirement/retire.ts';
import { hasRetirementMarker, wasRetired } from '../../webhooks/retirement.ts';
import released from '../fixtures/formats/retirement-v1.json' with { type: 'json' };

const statusText = (plan: string, ...functions: object[]) =>
  JSON.stringify({ version: 1, plan: planRevision(plan), functions });

describe('a deploy', () => {
  const files = (status?: string) => ({ [PLAN_KEY]: 'new', ...(status && { [STATUS_KEY]: status }) });

  test('goes on once every function is serving, or waits only for its CRD', () => {
    const functions = [
      { name: 'a', health: 'serving' },
      { name: 'b', health: 'waiting', reason: 'No CRD' },
    ];
    expect(requireInForce(files(statusText('new', ...functions)))).toEqual(functions);
  });

  test.each([
    [undefined, 'No listener has reported'],
    ['{"version":', 'No listener has reported'],
    [statusText('old', { name: 'a', health: 'serving' }), 'No listener has reported'],
    [statusText('new', { name: 'a', health: 'serving' }, { name: 'b', health: 'starting' }), 'Function b: starting'],
    [statusText('new', { name: 'a', health: 'broken', reason: 'No route' }), 'Function a: No route'],
    [statusText('new', { name: 'a', ...RETIRED }), RETIRED.reason],
  ])('is held up by the status %s', (status, reason) => {
    expect(() => requireInForce(files(status))).toThrow(reason);
  });
});

test.each([
  [[], 7],
  [[{ type: 'validating', timeoutSeconds: 1 }], 7],
  [[{ type: 'mutating', timeoutSeconds: 20 }], 25],
  [[{ type: 'conversion' }], 35],
])('a Lambda whose hook may take 2 s outlasts the webhooks %j', (webhooks, seconds) => {
  expect(deliverySettings({ hooks: [{ timeoutSeconds: 2, bindings: [], webhooks }] }).lambdaTimeoutSeconds).toBe(
    seconds,
  );
});

describe('a retirement', () => {
  const planned = { name: 'policy', lambda: 'Stack-Lambda-1' };
  const properties = { Function: 'policy', MarkerKey: retirementKey(planned) };

  /** Each read of the status gets the next of these, and the signal fires at the read after the last. */
  function bucketWith(...statuses: (string | undefined)[]) {
    const [objects, expiry] = [new Map<string, string>(), new AbortController()];
    const bucket = {
      write: async (key: string, json: string) => void objects.set(key, json),
      async read(key: string) {
        if (key !== WEBHOOK_STATUS_KEY) return objects.get(key);
        if (statuses.length === 1) expiry.abort();
        return statuses.shift();
      },
    };
    return { bucket, objects, unread: statuses, retiring: retire(bucket, properties, expiry.signal, 0) };
  }
  const as = (health: object) => statusText('', { name: 'policy', ...health });

  test('waits for the registrar, which finds the marker only while the function is where it was', async () => {
    const { bucket, objects, unread, retiring } = bucketWith(as({ health: 'serving' }), as(RETIRED), 'unread');
    await retiring;
    expect(unread).toEqual(['unread']);
    expect(Object.keys(JSON.parse(objects.get(properties.MarkerKey)))).toEqual(Object.keys(released.marker));
    expect(await hasRetirementMarker(bucket, planned)).toBe(true);
    for (const lambda of [undefined, 'Stack-Lambda-2']) {
      expect(await hasRetirementMarker(bucket, { ...planned, lambda })).toBe(false);
    }
  });

  test('does not take a configuration that a person deleted for its confirmation', async () => {
    const { retiring } = bucketWith(as({ health: 'removed', reason: 'Its mutating configuration has been deleted' }));
    await expect(retiring).rejects.toThrow('last reported them as removed');
  });

  test.each([undefined, statusText('', { name: 'other', health: 'serving' })])(
    'does not wait for a function that was never registered',
    async (status) => {
      await expect(bucketWith(status).retiring).resolves.toBeUndefined();
    },
  );

  test('holds without the bucket, but only for the plan that it was confirmed for', () => {
    expect(wasRetired(planned, { text: '', savedStatus: as(RETIRED) })).toBe(true);
    expect(wasRetired(planned, { text: 'next', savedStatus: as(RETIRED) })).toBe(false);
    expect(wasRetired(planned, { text: '', savedStatus: as({ health: 'serving' }) })).toBe(false);
  });

  test('keeps its released key and format, where the function itself may not write', () => {
    expect(retirementMarkerSchema.parse(released.marker)).toEqual(released.marker);
    expect([planned, { name: 'policy' }].map(retirementKey)).toEqual(released.keys);
    expect(properties.MarkerKey.startsWith(markersPrefix('policy'))).toBe(false);
  });
});
