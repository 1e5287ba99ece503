import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { pack, unpack, type ReviewEvent } from '../../core/contract/review.ts';
import { webhookPlanSchema, webhookStatusSchema } from '../../core/contract/webhook-plan.ts';
import { exactJson, parseExactJson } from '../../core/lib/exact-json.ts';
import { CERTIFICATES_KEY, certificatesIn, isRotationDue, isUsable } from '../../webhooks/certificate-set.ts';
import { createCertificate } from '../../webhooks/create-certificate.ts';
import { Forwarder, type Invoke } from '../../webhooks/forward.ts';
import { timeLimitOf } from '../../webhooks/listener.ts';
import { pathOf, routeOf, type Route } from '../../webhooks/routes.ts';
import { admissionReview } from './support.ts';

const DAY = 86_400_000;
const route: Route = {
  function: 'f',
  lambda: 'Stack-Fn_1',
  concurrency: 2,
  webhook: { type: 'validating', name: 'a.b.c' },
};
const conversion: Route = { ...route, webhook: { type: 'conversion', name: 'a.b.c' } };
const review = Buffer.from(admissionReview({ kind: 'Pod' }));

function forwarderOf(invoke: Invoke) {
  const [reasons, expiry] = [[] as string[], new AbortController()];
  const forwarder = new Forwarder({ invoke, onFailure: (_, reason) => reasons.push(reason) });
  const forward = async (to: Route, body: Buffer) => {
    const { answer } = await forwarder.forward(to, body, { at: Date.now() + 1000, signal: expiry.signal });
    return answer.body.map(String).join('');
  };
  return { forward, reasons, expiry };
}

describe('a path', () => {
  test('holds its route, in segments that the API server takes', () => {
    for (const each of [route, conversion, { function: 'f', concurrency: 10 }]) {
      expect(pathOf(each, 'key')).toMatch(/^(\/[a-z0-9]([-.a-z0-9]*[a-z0-9])?)+$/);
      expect(routeOf(pathOf(each, 'key'), ['other', 'key'])).toEqual(each);
    }
  });

  test('is refused after any change, and under another key', () => {
    const path = pathOf(route, 'key');
    expect(routeOf(path, ['other'])).toBeUndefined();
    const edit = fc.tuple(fc.nat(path.length - 1), fc.nat(2), fc.string({ unit: 'binary', maxLength: 2 }));
    const property = fc.property(edit, ([at, removed, added]) => {
      const changed = path.slice(0, at) + added + path.slice(at + removed);
      expect(routeOf(changed, ['key'])).toEqual(changed === path ? route : undefined);
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

test.for([
  ['timeout=10s', 9500],
  ['timeout=1s', 800],
  ['a=b&timeout=600s', 29_500],
  [undefined, 29_500],
] as const)('with %s, the listener answers within %i ms', ([query, ms]) => expect(timeLimitOf(query)).toBe(ms));

describe('a review without a verdict', () => {
  test('is an HTTP error after a throttle, whose details only the log gets', async () => {
    const { forward, reasons } = forwarderOf(() => Promise.reject(new Error('Rate exceeded for arn:aws:lambda')));
    await expect(forward(route, review)).rejects.toMatchObject({
      status: 503,
      message: 'The Hookline function f could not be run',
    });
    expect(reasons).toEqual([expect.stringContaining('Rate exceeded')]);
  });

  test.for([null, {}, { outcome: 'failed' }])('is never allowed when the function answers %j', async (answer) => {
    await expect(forwarderOf(() => Promise.resolve(answer)).forward(route, review)).rejects.toMatchObject({
      status: 500,
    });
  });

  test('ends at its deadline, also while it waits for its turn', async () => {
    const invoke = vi.fn<Invoke>(() => new Promise(() => {}));
    const { forward, expiry } = forwarderOf(invoke);
    const statuses = [1, 2, 3].map(() => forward(route, review).catch(({ status }) => status));
    await expect.poll(() => invoke.mock.calls.length, { interval: 1 }).toBe(route.concurrency);
    expiry.abort();
    expect(await Promise.all(statuses)).toEqual([504, 504, 504]);
  });
});

describe('a conversion', () => {
  const reviewOf = (objects: string[]) =>
    Buffer.from(
      `{"kind":"ConversionReview","request":{"objects":[ ${objects.join(' ,')}],"uid":"u]}}","desiredAPIVersion":"a/v2"}}`,
    );
  const objectsIn = ({ review: { body } }: ReviewEvent) =>
    (parseExactJson(unpack(body!).toString()) as { request: { objects: unknown[] } }).request.objects;

  test.for([
    [0, 0, 0],
    [2500, 0, 3],
    [12, 300_000, 4],
  ])('of %i objects of %i bytes takes %i invocations, and keeps order and numbers', async ([count, bytes, batches]) => {
    const objects = Array.from(
      { length: count! },
      (_, n) => `{"n":${n},"big":9007199254740993,"s":"],\\"${'x'.repeat(bytes!)}"}`,
    );
    const invoke = vi.fn<Invoke>((_, event) =>
      Promise.resolve({ outcome: 'converted', body: pack(exactJson(objectsIn(event))) }),
    );
    const answer = await forwarderOf(invoke).forward(conversion, reviewOf(objects));
    expect(answer.endsWith(`"uid":"u]}}","result":{"status":"Success"},"convertedObjects":[${objects.join()}]}}`)).toBe(
      true,
    );
    expect(invoke).toHaveBeenCalledTimes(batches!);
  });

  test('relays a refusal, and is an error for code that no longer converts', async () => {
    const answering = (answer: object) =>
      forwarderOf(() => Promise.resolve(answer)).forward(conversion, reviewOf(['{}']));
    expect(await answering({ outcome: 'refused', message: 'no' })).toContain(
      '"result":{"status":"Failure","message":"no"}',
    );
    await expect(answering({ outcome: 'notDeclared' })).rejects.toMatchObject({ status: 503 });
  });

  test.for(['', '{}', '{"request":{"objects":[{"a":1}', '{"request":{"objects":[]}}'])(
    'refuses the body %j',
    async (body) => {
      await expect(forwarderOf(vi.fn()).forward(conversion, Buffer.from(body))).rejects.toMatchObject({ status: 400 });
    },
  );
});

test('JSON keeps 64-bit integers, and is otherwise read as JSON.parse reads it', () => {
  const integers = fc.array(fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }));
  const property = fc.property(integers, fc.json(), (numbers, json) => {
    const list = `[${numbers.join()}]`;
    expect(exactJson(parseExactJson(list))).toBe(list);
    expect(JSON.stringify(JSON.parse(exactJson(parseExactJson(json))))).toBe(JSON.stringify(JSON.parse(json)));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
  const odd = '{"__proto__":{"a":1},"isLosslessNumber":true,"toJSON":"x"}';
  expect(exactJson(parseExactJson(odd))).toBe(odd);
});

describe('certificates', () => {
  const fixture = (name: string) =>
    readFileSync(new URL(`../fixtures/formats/${name}-v1.json`, import.meta.url), 'utf8');
  const secretWith = (json: string) => ({ metadata: { name: 's' }, data: { [CERTIFICATES_KEY]: btoa(json) } }) as never;

  test('are for their one host, and can sign no other', async () => {
    const certificate = new X509Certificate((await createCertificate('a.b.svc', Date.now())).cert);
    expect([certificate.subjectAltName, certificate.ca]).toEqual(['DNS:a.b.svc', false]);
  });

  test('rotate after 30 days or on request, and are made anew once expired', () => {
    const set = certificatesIn(secretWith(fixture('webhook-certificates')))!;
    const due = (isRequested: boolean, ms: number) => isRotationDue(set, isRequested, set.next.createdAt + ms);
    expect([due(false, 29 * DAY), due(false, 30 * DAY), due(true, 1000), due(true, 30_000)]).toEqual([
      false,
      true,
      false,
      true,
    ]);
    const usable = (host: string, days: number) => isUsable(set, host, set.current.createdAt + days * DAY);
    expect([usable(set.host, 364), usable(set.host, 365), usable('other', 1)]).toEqual([true, false, false]);
  });

  test('of an unknown format are not replaced', () => {
    expect(() => certificatesIn(secretWith('{"version":2}'))).toThrow('damaged, or from a later release');
  });

  test('the first versions of the plan, its status and a path open whole', () => {
    const [plan, status] = ['webhook-plan', 'webhook-status'].map((name) => JSON.parse(fixture(name)));
    expect([webhookPlanSchema.parse(plan), webhookStatusSchema.parse(status)]).toEqual([plan, status]);
    const { path, key } = JSON.parse(fixture('webhook-path'));
    expect(routeOf(path, [key])).toEqual(route);
  });
});
