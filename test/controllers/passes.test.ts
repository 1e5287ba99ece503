// What a run asks of a real API server, and when it does the work of the run that its own writes would cause.
import { afterAll, expect, test } from 'vitest';
import { createKube } from '../../core/kube/client.ts';
import { Discovery } from '../../core/kube/discovery.ts';
import { installCrd } from '../../core/cluster-objects/crds.ts';
import { childVersion } from '../../core/contract/inbox.ts';
import { EventType } from '../../core/contract/event.ts';
import { fieldManagerOf } from '../../core/contract/field-manager.ts';
import { reconcile } from '../../engines/controllers/run/reconcile.ts';
import { defineResource } from 'hookline';
import * as z from 'zod';
import { startTestCluster } from '../support/cluster.ts';
import { CONFIG_MAP, objectOf, SECRET } from './support.ts';

const cluster = await startTestCluster();
const { kube, transport } = cluster;
afterAll(() => cluster.stop());

const PARENT = { apiVersion: 'example.com/v1', kind: 'Parent' };
const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
await installCrd(kube, {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'parents.example.com' },
  spec: {
    group: 'example.com',
    scope: 'Namespaced',
    names: { kind: 'Parent', plural: 'parents' },
    versions: [{ name: 'v1', served: true, storage: true, schema, subresources: { status: {} } }],
  },
});

/** It makes its child's word up once, and shows the child's uid. */
async function keepWord({ metadata: { name } }, { kube, owned }) {
  await kube.get(objectOf(SECRET, name));
  const [child] = await owned(CONFIG_MAP);
  const data = child?.data ?? { word: crypto.randomUUID() };
  return { children: [{ ...CONFIG_MAP, metadata: { name }, data }], status: { child: child?.metadata.uid } };
}

async function runFor(name, { code = keepWord, isForeign = false, ...fields } = {}) {
  const [calls, findings, discovery] = [[], {}, new Discovery(transport)];
  const real = createKube(transport, { fieldManager: fieldManagerOf('f'), discovery });
  const counted = Object.entries(real).map(([verb, call]) => [
    verb,
    (target, ...rest) => (calls.push(`${verb} ${target.kind}`), call(target, ...rest)),
  ]);
  const { signal } = new AbortController();
  const context = { kube: Object.fromEntries(counted), log: {}, signal, attempt: 1, now: () => new Date() };
  const event = { type: EventType.wakeUp, data: {} };
  const run = { hook: { name: 'f' }, event, context, isRedelivered: false, deadline: Infinity, ...fields };
  const resource = isForeign ? PARENT : defineResource({ ...PARENT, spec: z.object({}) });
  const controller = { for: resource, owns: [CONFIG_MAP], references: [SECRET], reconcile: code };
  const object = await kube.apply(objectOf(PARENT, name));
  await reconcile({ controller, object, run, findings, services: { discovery, mask: { apply: (text) => text } } });
  const [parent, child] = await Promise.all([PARENT, CONFIG_MAP].map((kind) => kube.get(objectOf(kind, name))));
  const isCovered =
    child && findings.versions.includes(childVersion(child.metadata.uid, child.metadata.resourceVersion));
  return { calls, parent, child, isCovered };
}

test('a first run lists nothing and sees the child that it has made, and a later one lists once', async () => {
  const { calls, parent, child, isCovered } = await runFor('new');
  expect(calls).toEqual(['get Secret', 'apply ConfigMap', 'patch Parent', 'patch Parent']);
  expect([parent.status.child, isCovered]).toEqual([child.metadata.uid, true]);
  expect((await runFor('new')).calls).toEqual(['get Secret', 'list ConfigMap', 'apply ConfigMap']);
});

test('a run with little time leaves the second pass to the next', async () => {
  const { parent, isCovered } = await runFor('late', { deadline: Date.now() });
  expect([parent.status.child, isCovered]).toEqual([undefined, false]);
});

test('an object that has lost its status keeps its children', async () => {
  const { parent, child } = await runFor('wiped');
  await kube.patch(parent, [{ op: 'remove', path: '/status' }], { subresource: 'status' });
  const after = await runFor('wiped');
  expect([after.child, after.parent.status.child]).toEqual([child, child.metadata.uid]);
});

test('a run that follows a crash removes what that left', async () => {
  const leftover = objectOf(CONFIG_MAP, 'leftover');
  const making = (children) => () => ({ children });
  const { parent } = await runFor('crashed', { code: making([objectOf(CONFIG_MAP, 'crashed'), leftover]) });
  await kube.patch(parent, [{ op: 'remove', path: '/status' }], { subresource: 'status' });
  await runFor('crashed', { code: making([]), isRedelivered: true });
  expect(await kube.get(leftover)).toBeUndefined();
});

test('code that writes by itself gets no second pass, in which its owner would be out of date', async () => {
  let made = 0;
  async function code(parent, { kube }) {
    if (!parent.metadata.annotations?.id) await kube.patch(parent, { metadata: { annotations: { id: `${++made}` } } });
    return { children: [objectOf(CONFIG_MAP, 'writer')] };
  }
  const { isCovered } = await runFor('writer', { code, isForeign: true });
  expect([made, isCovered]).toEqual([1, false]);
});
