// TypeScript conversions that a real API server calls.
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { isDeepStrictEqual, promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { applySet } from '../../core/cluster-objects/apply.ts';
import { installCrd } from '../../core/cluster-objects/crds.ts';
import { CONVERTED_VERSIONS_ANNOTATION, convertedVersions, CRD_KIND } from '../../core/cluster-objects/conversion.ts';
import { createKube } from '../../core/kube/client.ts';
import { checkProject } from '../../project/index.ts';
import { startTestPipeline } from '../support/pipeline.ts';
import { createProject } from '../support/project.ts';
import { post } from './support.ts';

const kindFile = (kind, versions) => `
  import { defineResource } from 'hookline';
  import * as z from 'zod';
  export const ${kind} = defineResource({
    apiVersion: 'example.com/v1',
    kind: '${kind}',
    spec: z.object({ address: z.string(), bytes: z.int().optional(), extra: z.looseObject({}).optional() }),
    status: z.object({ port: z.int().optional() }),
    versions: { ${versions} },
  });`;
const V2 = `v2: {
  spec: z.object({ at: z.object({ host: z.string(), port: z.int() }), quota: z.int().optional(), extra: z.looseObject({}).optional() }),
  toStored: ({ spec: { at, quota, extra } }) => ({ spec: { address: at.host + ':' + at.port, bytes: quota, extra } }),
  fromStored({ spec: { address, bytes, extra } }) {
    const [host, port] = address.split(':');
    return { spec: { at: { host, port: Number(port) || 80 }, quota: bytes, extra } };
  },
},`;
const V1ALPHA1 = `v1alpha1: {
  spec: z.object({ url: z.string() }),
  status: z.object({ listening: z.string().optional() }),
  toStored: ({ spec, status }) => ({ spec: { address: spec.url.slice(2) }, status: { port: status?.listening && Number(status.listening) } }),
  fromStored: ({ spec, status }) => ({ spec: { url: '//' + spec.address }, status: { listening: status?.port?.toString() } }),
},`;
const converter = (kind) => `
  import { defineConversion } from 'hookline';
  import { ${kind} } from './lib/${kind}.ts';
  export default defineConversion({ crd: ${kind} });`;

const FILES = {
  'functions/lib/Site.ts': kindFile('Site', V2 + V1ALPHA1),
  'functions/convert-sites.ts': converter('Site'),
  'functions/site.ts': `
    import { Site } from './lib/Site.ts';
    export default { for: Site.versions.v2, labels: 'managed', reconcile: ({ spec }) => ({ status: { port: spec.at.port } }) };`,
  'functions/convert-tabs.ts': `
    import { defineConversion, deny } from 'hookline';
    export default defineConversion({
      crd: 'tabs.example.com',
      convert({ metadata, old, new: renamed, ...rest }, to) {
        if (metadata.name === 'denied') return deny('it is too new');
        if (metadata.name === 'thrown') throw new Error('a private detail');
        return to.endsWith('v2') ? { ...rest, new: old } : { ...rest, old: renamed };
      },
    });`,
};

let world, kube, transport;
const object = (kind, version, name, fields = {}) => ({
  apiVersion: `example.com/${version}`,
  kind,
  metadata: { namespace: 'default', name },
  ...fields,
});
const crdOf = (plural) => kube.get({ ...CRD_KIND, name: `${plural}.example.com` });
const servedOf = async (plural) =>
  (await crdOf(plural)).spec.versions.flatMap(({ name, served }) => (served ? name : []));
const answers = (kind, version) =>
  vi.waitFor(() => kube.list({ apiVersion: `example.com/${version}`, kind }), { timeout: 30_000 });

beforeAll(async () => {
  world = await startTestPipeline(FILES);
  ({ kube, transport } = world);
  await answers('Site', 'v2');
  await answers('Site', 'v1alpha1');
});
afterAll(() => world?.stop());

describe('a kind with versions', () => {
  test('is written in one version, reconciled in another and read in a third', async () => {
    const metadata = { namespace: 'default', name: 'www', labels: { managed: 'yes' }, annotations: { by: 'me' } };
    await kube.create(object('Site', 'v1alpha1', 'www', { metadata, spec: { url: '//www:81' } }));
    const read = (version) => kube.get(object('Site', version, 'www'));
    await expect.poll(async () => (await read('v1')).status?.port).toBe(81);
    const ready = { observedGeneration: 1, conditions: [{ type: 'Ready', status: 'True' }] };
    expect(await read('v1')).toMatchObject({ metadata, spec: { address: 'www:81' }, status: ready });
    expect(await read('v2')).toMatchObject({ metadata, spec: { at: { host: 'www', port: 81 } }, status: { port: 81 } });
    expect(await read('v1alpha1')).toMatchObject({ status: { ...ready, listening: '81' } });
  });

  test('takes server-side applies, for which the API server converts objects with fields missing', async () => {
    const site = (port) => object('Site', 'v2', 'applied', { spec: { at: { host: 'a', port } } });
    await kube.apply(site(1));
    const other = createKube(transport, { fieldManager: 'other' });
    await other.apply(object('Site', 'v1', 'applied', { spec: { bytes: 5 } }));
    expect((await kube.apply(site(2))).spec).toEqual({ at: { host: 'a', port: 2 }, quota: 5 });
    expect((await other.apply(object('Site', 'v1', 'applied'))).spec).toEqual({ address: 'a:2' });
  });

  test('keeps a 64-bit integer that moves to another field, and fields that no schema names', async () => {
    const path = (version) => `/apis/example.com/${version}/namespaces/default/sites`;
    // Our own client would round the number.
    const yaml = 'apiVersion: example.com/v1\nkind: Site\nmetadata: { name: big, namespace: default }\n';
    await world.project.write({
      'big.yaml': `${yaml}spec: { address: "a:1", bytes: 9007199254740993, extra: { deep: [-9007199254740995, 0.5] } }`,
    });
    const { kubectl } = world.pipeline.cluster;
    await promisify(execFile)(kubectl, ['--kubeconfig', world.kubeconfigPath, 'create', '-f', 'big.yaml'], {
      cwd: world.project.dir,
    });
    const read = async (version) => text(await transport.open({ path: `${path(version)}/big` }));
    expect(await read('v2')).toContain('"extra":{"deep":[-9007199254740995,0.5]},"quota":9007199254740993');
    await kube.patch(object('Site', 'v2', 'big'), { spec: { at: { port: 2 } } });
    expect(await read('v1')).toContain(
      '"address":"a:2","bytes":9007199254740993,"extra":{"deep":[-9007199254740995,0.5]}',
    );
  });

  test('converts 10,000 objects of mixed versions, and of over 6 MB, in one review', async () => {
    const { url, caBundle } = (await crdOf('sites')).spec.conversion.webhook.clientConfig;
    const objects = Array.from({ length: 10_000 }, (_, port) => {
      const extra = { noise: randomBytes(480).toString('base64') };
      return port % 100 === 0
        ? object('Site', 'v2', `s${port}`, { spec: { at: { host: 'h', port: port + 1 }, extra } })
        : object('Site', 'v1', `s${port}`, { spec: { address: `h:${port + 1}`, extra } });
    });
    const request = { uid: 'u', desiredAPIVersion: 'example.com/v2', objects };
    const review = JSON.stringify({ apiVersion: 'apiextensions.k8s.io/v1', kind: 'ConversionReview', request });
    expect(review.length).toBeGreaterThan(7_000_000);
    const { body } = await post({ url, ca: Buffer.from(caBundle, 'base64').toString() }, review);
    const wanted = objects.map(({ spec: { extra } }, port) =>
      object('Site', 'v2', `s${port}`, { spec: { at: { host: 'h', port: port + 1 }, extra } }),
    );
    expect(isDeepStrictEqual(body.response.convertedObjects, wanted)).toBe(true);
  });

  test('keeps its conversion and its versions when a deploy applies the CRD again', async () => {
    const before = await crdOf('sites');
    await applySet(
      transport,
      world.pipeline.build.manifest.crds.filter(({ spec }) => spec.names.kind === 'Site'),
      { owner: 'test' },
    );
    expect((await crdOf('sites')).spec).toEqual(before.spec);
  });

  test('serves no version that its code lacks, as after a rollback, and lets no other deployment add one', async () => {
    const crd = world.pipeline.build.manifest.crds.find(({ spec }) => spec.names.kind === 'Site');
    const before = await servedOf('sites');
    const annotations = { [CONVERTED_VERSIONS_ANNOTATION]: `${convertedVersions(crd).join()},v3` };
    const versions = [...crd.spec.versions, { ...crd.spec.versions[1], name: 'v3' }];
    const later = { ...crd, metadata: { ...crd.metadata, annotations }, spec: { ...crd.spec, versions } };
    await expect(applySet(transport, [later], { owner: 'other' })).rejects.toThrow('only that deployment may change');
    await installCrd(kube, later);
    expect(await servedOf('sites')).toEqual(before);
    await kube.patch(crd, [{ op: 'replace', path: `/spec/versions/${versions.length - 1}/served`, value: true }]);
    await expect.poll(() => servedOf('sites')).toEqual(before);
    await installCrd(kube, crd);
  });
});

test('a version is served only with its conversion, and can be added and removed', async () => {
  const files = (versions) => ({
    'functions/lib/Shop.ts': kindFile('Shop', versions),
    'functions/shop.ts': `import { Shop } from './lib/Shop.ts'; export default { for: Shop, reconcile() {} };`,
  });
  const twoVersions = { ...files(V2), 'functions/convert-shops.ts': converter('Shop') };
  const { crds } = (await checkProject((await createProject(twoVersions)).dir)).manifest;
  await applySet(transport, crds, { owner: 'test' });
  expect(await servedOf('shops')).toEqual(['v1']);
  const shop = await kube.create(object('Shop', 'v1', 'a', { spec: { address: 'a:1' } }));

  await world.update(twoVersions);
  expect(await servedOf('shops')).toEqual(['v1', 'v2']);
  await answers('Shop', 'v2');
  await kube.patch(object('Shop', 'v2', 'a'), { spec: { at: { port: 2 } } });

  await world.update({ ...files(''), 'functions/convert-shops.ts': null });
  expect((await crdOf('shops')).spec).toMatchObject({ conversion: { strategy: 'None' }, versions: [{ name: 'v1' }] });
  expect((await kube.patch(shop, { spec: { bytes: 1 } })).spec).toEqual({ address: 'a:2', bytes: 1 });
});

test("convert serves someone else's CRD once it is there, shows the client only a denial, and gives the CRD back", async () => {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = ['v1', 'v2'].map((name) => ({ name, served: true, storage: name === 'v1', schema }));
  const spec = { group: 'example.com', scope: 'Namespaced', names: { kind: 'Tab', plural: 'tabs' }, versions };
  const webhook = { conversionReviewVersions: ['v1'], clientConfig: { service: { namespace: 'old', name: 'old' } } };
  const conversion = { strategy: 'Webhook', webhook };
  await kube.create({ ...CRD_KIND, metadata: { name: 'tabs.example.com' }, spec: { ...spec, conversion } });
  await expect.poll(async () => (await crdOf('tabs')).spec.conversion.webhook.clientConfig.url).toBeDefined();
  await answers('Tab', 'v1');
  const metadata = { namespace: 'default', name: 'a', labels: { a: 'b' }, annotations: { c: 'd' } };
  await kube.create(object('Tab', 'v1', 'a', { metadata, old: 1, other: true }));
  await expect.poll(() => kube.get(object('Tab', 'v2', 'a'))).toMatchObject({ metadata, new: 1, other: true });
  expect(await kube.get(object('Tab', 'v2', 'a'))).not.toHaveProperty('old');

  const failureOf = (name) => kube.create(object('Tab', 'v2', name)).catch(String);
  expect(await failureOf('denied')).toContain('Cannot convert Tab/default/denied from example.com/v2: it is too new');
  expect(await failureOf('thrown')).toMatch(/conversion webhook(?!.*private)/);
  await expect
    .poll(() => world.reviews.map(({ reason }) => reason))
    .toContain('Cannot convert Tab/default/thrown from example.com/v2: a private detail');

  await world.update({ 'functions/convert-tabs.ts': null });
  expect((await crdOf('tabs')).spec.conversion).toMatchObject(conversion);
});
