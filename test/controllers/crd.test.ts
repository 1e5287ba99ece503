import { afterAll, beforeAll, expect, test } from 'vitest';
import { applySet } from '../../core/cluster-objects/apply.ts';
import { CONVERTER_LABEL, CRD_KIND } from '../../core/cluster-objects/conversion.ts';
import { releaseCrd } from '../../core/cluster-objects/unregister.ts';
import { checkProject } from '../../project/index.ts';
import { startTestCluster } from '../support/cluster.ts';
import { createProject } from '../support/project.ts';
import { objectOf } from './support.ts';

let cluster;
beforeAll(async () => void (cluster = await startTestCluster()));
afterAll(() => cluster.stop());

async function crdOf(kind, fields) {
  const { dir } = await createProject({
    'functions/a.ts': `
      import { defineResource } from 'hookline';
      import * as z from 'zod';
      export default { for: defineResource({ apiVersion: 'example.com/v1', kind: '${kind}', ${fields} }), reconcile() {} };`,
  });
  return (await checkProject(dir)).manifest.crds[0];
}

const apply = (...crds) => applySet(cluster.transport, crds, { owner: 'test' });

async function install(kind, fields) {
  await apply(await crdOf(kind, fields));
  return { apiVersion: 'example.com/v1', kind };
}

test("the API server takes the CRD, and enforces zod's types, limits and defaults, and the CEL rules", async () => {
  const kind = await install(
    'Policy',
    `spec: z.object({
      name: z.string().min(2).regex(/^[a-z]+$/).describe('Whose it is'),
      size: z.number().positive().default(1),
      level: z.enum(['low', 'high']).optional(),
      mode: z.union([z.literal('a'), z.literal('b')]).optional(),
      port: z.union([z.int(), z.string()]).optional(),
      note: z.string().max(3).nullable().optional(),
      mail: z.email().optional(),
      link: z.url().optional(),
      since: z.iso.datetime().optional(),
      tags: z.record(z.string(), z.boolean()).optional(),
      hosts: z.array(z.object({ weight: z.int().max(9).default(1) })).max(2).optional(),
      extra: z.looseObject({}).optional(),
      any: z.unknown().optional(),
      host: z.hostname().optional(),
      every: z.iso.duration().optional(),
      id: z.uuid().optional(),
      range: z.cidrv6().optional(),
      limits: z.partialRecord(z.enum(['cpu']), z.int()).optional(),
    }),
    status: z.object({ count: z.int() }),
    shortNames: ['pol'],
    columns: { Size: '.spec.size' },
    validations: [{ rule: 'self.name != "root"', message: 'root is taken' }],`,
  );
  const create = (spec) =>
    cluster.kube.create({
      ...kind,
      metadata: { namespace: 'default', generateName: 'p' },
      spec: { name: 'ab', ...spec },
    });
  const valid = {
    port: 'http',
    host: 'my-db.svc.k8s',
    every: 'PT1H',
    limits: { cpu: 1 },
    mail: 'a@example.com',
    link: 'https://example.com',
    since: '2026-01-01T00:00:00Z',
    note: null,
    tags: { a: true },
    extra: { a: [1] },
    any: 1,
    mode: 'b',
  };
  expect((await create({ ...valid, hosts: [{}] })).spec).toEqual({
    ...valid,
    name: 'ab',
    size: 1,
    hosts: [{ weight: 1 }],
  });
  const invalid = {
    name: 'A1',
    size: 0,
    level: 'mid',
    mode: 'c',
    port: true,
    note: 'long',
    mail: 'a',
    since: '2026-01-01T00:00:00+02:00',
    limits: { gpu: 1 },
    tags: { a: 1 },
    hosts: [{ weight: 10 }],
    typo: 1,
  };
  for (const [field, value] of Object.entries(invalid))
    await expect(create({ [field]: value })).rejects.toThrow(`spec.${field}`);
  await expect(create({ name: 'root' })).rejects.toThrow('root is taken');

  const { spec } = await cluster.kube.get({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    name: 'policies.example.com',
  });
  expect(spec.names.shortNames).toEqual(['pol']);
  expect(spec.versions[0].additionalPrinterColumns.map(({ name, type }) => `${name} ${type}`)).toEqual([
    'Ready string',
    'Size number',
    'Age date',
  ]);
  expect(spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.name.description).toBe('Whose it is');
});

test('a change that would strand a stored object is refused, and leaves the CRD as it was', async () => {
  const spec = (fields) => `spec: z.object({ ${fields} })`;
  const kind = await install('Box', spec('size: z.int(), colour: z.string(), unused: z.string().optional()'));
  const stored = await cluster.kube.create(objectOf(kind, 'red', { spec: { size: 5, colour: 'red' } }));
  for (const [fields, message] of [
    [spec('size: z.int()'), 'Box/default/red: spec.colour would be lost'],
    [spec('size: z.string(), colour: z.string()'), 'spec.size must be string'],
    [spec('size: z.int().lt(5), colour: z.string()'), 'spec.size must be < 5'],
    [`${spec('')}, plural: 'crates'`, 'with the plural boxes, which cannot change'],
    [`${spec('')}, scope: 'Cluster'`, 'Its scope is Namespaced in the cluster, and would become Cluster'],
    [`${spec('')}, apiVersion: 'example.com/v2'`, 'Its version is v1 in the cluster, and would become v2'],
  ]) {
    await expect(install('Box', fields)).rejects.toThrow(message);
  }
  expect(await cluster.kube.get(stored)).toEqual(stored);
  await install('Box', spec('size: z.number(), colour: z.string(), lid: z.boolean().default(true)'));
  await expect.poll(async () => (await cluster.kube.get(stored)).spec).toEqual({ size: 5, colour: 'red', lid: true });
  await install('Box', spec('size: z.number(), colour: z.string()'));
  await expect.poll(async () => (await cluster.kube.get(stored)).spec).toEqual(stored.spec);
});

test('no CRD changes if the API server refuses another', async () => {
  const sound = await crdOf('Sound', 'spec: z.object({})');
  const broken = await crdOf('Broken', "spec: z.object({}), validations: [{ rule: 'self.missing > 1' }]");
  await expect(apply(sound, broken)).rejects.toThrow("undefined field 'missing'");
  expect(await cluster.kube.get(sound)).toBeUndefined();
});

test("a stricter rule does not block an older object's status or finalizers", async () => {
  const fields = (most) => `spec: z.object({ n: z.int() }), validations: [{ rule: 'self.n <= ${most}' }]`;
  const kind = await install('Quota', fields(9));
  const stored = await cluster.kube.create(objectOf(kind, 'old', { spec: { n: 5 } }));
  await install('Quota', fields(3));
  const probe = { ...kind, metadata: { namespace: 'default', generateName: 'new' }, spec: { n: 5 } };
  await expect.poll(() => cluster.kube.create(probe).catch(({ status }) => status)).toBe(422);
  await cluster.kube.patchStatus(stored, { observedGeneration: 1 });
  await cluster.kube.patch(stored, { metadata: { finalizers: ['example.com/a'] } });
});

test('giving up a conversion loses no edit that was made since the CRD was read', async () => {
  const ref = { ...CRD_KIND, name: 'relics.example.com' };
  const versions = [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }];
  const spec = { group: 'example.com', scope: 'Namespaced', names: { kind: 'Relic', plural: 'relics' }, versions };
  await cluster.kube.create({ ...CRD_KIND, metadata: { name: ref.name }, spec });
  const label = (labels) => cluster.kube.patch(ref, { metadata: { labels } });
  async function labelsAfter(edit) {
    const read = await label({ [CONVERTER_LABEL]: 'ours' });
    await label(edit);
    await releaseCrd(cluster.kube, read);
    return (await cluster.kube.get(ref)).metadata.labels;
  }
  expect(await labelsAfter({ team: 'a' })).toEqual({ team: 'a' });
  expect(await labelsAfter({ [CONVERTER_LABEL]: 'theirs' })).toEqual({ team: 'a', [CONVERTER_LABEL]: 'theirs' });
});
