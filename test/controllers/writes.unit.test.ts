// What a run asks of the API server, where a real one would not show the order or give the refusal on demand.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { KubeError } from '../../core/kube/errors.ts';
import { Children } from '../../engines/controllers/run/children.ts';
import { finalize } from '../../engines/controllers/run/reconcile.ts';
import { writeStatus } from '../../engines/controllers/run/status.ts';
import { CONFIG_MAP, DEPLOYMENT, objectOf } from './support.ts';

const FOREIGN = { apiVersion: 'example.com/v1', kind: 'Foreign' };
const stored = (kind) => objectOf(kind, 'a', { metadata: { uid: 'uid', resourceVersion: '1', generation: 4 } });

test('Namespaces and CRDs exist before the other children are applied', async () => {
  const steps = [];
  async function apply({ kind }) {
    steps.push(`applying ${kind}`);
    await nextTurn();
    steps.push(`applied ${kind}`);
    return stored({ kind });
  }
  const family = {
    kube: { apply },
    discovery: { resolve: async ({ kind }) => ({ namespaced: kind === 'ConfigMap' }) },
    controllerName: 'f',
    owner: { ...FOREIGN, metadata: { name: 'a', uid: 'uid' } },
  };
  const children = [
    objectOf(CONFIG_MAP, 'a'),
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'default' } },
    { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', metadata: { name: 'a' } },
  ];
  await new Children(family, []).sync(children);
  expect(steps.slice(-2)).toEqual(['applying ConfigMap', 'applied ConfigMap']);
  expect(steps).toHaveLength(6);
});

test.each([
  [403, ['shop'], []],
  [403, undefined, 'refused'],
  [500, ['shop'], 'refused'],
])('in finalize, after a %i with the namespaces %j, owned gives %j', async (code, namespaces, expected) => {
  let answer;
  const controller = {
    for: FOREIGN,
    owns: [CONFIG_MAP],
    namespaces,
    finalize: async (_, { owned }) => void (answer = await owned(CONFIG_MAP).catch(({ message }) => message)),
  };
  const kube = { list: () => Promise.reject(new KubeError({ code, message: 'refused' })) };
  const run = { hook: { name: 'f' }, context: { kube, log: {}, signal: new AbortController().signal } };
  await finalize({ controller, object: stored(FOREIGN), run, findings: {}, services: {} });
  expect(answer).toEqual(expected);
});

const conditions = [{ type: 'Checked', status: 'True' }];
const update = (fields) => ({ isOwnKind: false, now: new Date(), conditions, ...fields });
const statusesIn = (patch) => patch.mock.calls.map(([, operations]) => operations.at(-1).value);

test.each([
  ["someone else's custom kind that gets a status", FOREIGN, { phase: 'Up' }, 4],
  ["someone else's custom kind that gets only a condition", FOREIGN, undefined, undefined],
  ['a built-in kind', DEPLOYMENT, { replicas: 1 }, undefined],
])('the observedGeneration of %s', async (_, kind, status, generation) => {
  const patch = vi.fn(async (object) => object);
  await writeStatus({ patch }, stored(kind), update({ status }));
  const [written] = statusesIn(patch);
  expect([written.observedGeneration, written.conditions[0].observedGeneration]).toEqual([generation, undefined]);
});

test('a CRD that has no observedGeneration gets the status without it', async () => {
  const refusal = new KubeError({
    code: 422,
    message: 'strict decoding error: unknown field "status.observedGeneration"',
  });
  const patch = vi.fn(async (object) => object).mockRejectedValueOnce(refusal);
  await writeStatus({ patch }, stored(FOREIGN), update({ status: { phase: 'Up' }, conditions: [] }));
  expect(statusesIn(patch)).toEqual([{ phase: 'Up', observedGeneration: 4 }, { phase: 'Up' }]);
});
