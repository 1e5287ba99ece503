// Modules' hooks that a real API server calls, also while the real Helm installs their own chart.
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ensureProgram } from '../../hooks/support.ts';
import { hookline } from '../../operate/support.ts';
import { configMap, namespace } from '../../support/objects.ts';
import { startTestPipeline } from '../../support/pipeline.ts';
import { hook, projectOf, role } from './support.ts';

let world, kube, project;

const on = (resources, operations) => [{ apiGroups: [''], apiVersions: ['v1'], resources, operations }];
const denying = (filter) =>
  `echo '[{"op":"add","path":"/shop/limit","value":0}]' >"$VALUES_JSON_PATCH_PATH"
  jq '{message: (${filter})}' "$VALUES_PATH" >"$VALIDATING_RESPONSE_PATH"`;
const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };

// The store is outside Hookline's own namespace, which no webhook sees.
const FILES = {
  'hookline.config.ts': `export default { modules: { namespace: 'addons' } };`,
  'modules/values.yaml': 'shopEnabled: true\nglobal: { region: north }',
  'modules/rbac.yaml': role('ClusterRole', 'serviceaccounts', 'get, create, patch, delete'),
  'modules/global-hooks/policy': hook(
    { kubernetesValidating: [{ name: 'global.shop.test', rules: on(['limitranges'], ['CREATE']) }] },
    denying('.global.region'),
  ),
  'modules/shop/Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0',
  'modules/shop/templates/account.yaml': 'apiVersion: v1\nkind: ServiceAccount\nmetadata: { name: shop }',
  'modules/shop/crds/carts.yaml': JSON.stringify({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: 'carts.shop.test' },
    spec: {
      group: 'shop.test',
      scope: 'Cluster',
      names: { kind: 'Cart', plural: 'carts' },
      versions: ['v1', 'v2'].map((name) => ({ name, served: true, storage: name === 'v1', schema })),
    },
  }),
  'modules/shop/values.yaml': 'shop: { currency: NOK }',
  'modules/shop/hooks/limit': hook(
    { beforeHelm: 1 },
    `echo '[{"op":"add","path":"/shop/limit","value":3}]' >"$VALUES_JSON_PATCH_PATH"`,
  ),
  // It refuses its own chart, Helm's records and the store.
  'modules/shop/hooks/policy': hook(
    {
      kubernetesValidating: [
        { name: 'all.shop.test', rules: on(['serviceaccounts', 'secrets'], ['CREATE', 'UPDATE', 'DELETE']) },
      ],
    },
    denying('"limit \\(.shop.limit)"'),
  ),
  'modules/shop/hooks/convert': hook(
    {
      kubernetesCustomResourceConversion: [
        { name: 'up', crdName: 'carts.shop.test', conversions: [{ fromVersion: 'v1', toVersion: 'v2' }] },
      ],
    },
    `jq --slurpfile values "$VALUES_PATH" '{convertedObjects: (.[0].review.request.objects
      | map(.apiVersion = "shop.test/v2" | .currency = $values[0].shop.currency))}' "$BINDING_CONTEXT_PATH" >"$CONVERSION_RESPONSE_PATH"`,
  ),
};

const account = (name, space = 'default') => ({
  apiVersion: 'v1',
  kind: 'ServiceAccount',
  metadata: { name, namespace: space },
});

async function switchShop(isOn: boolean) {
  await kube.apply(configMap('addons', 'hookline-values', { shopEnabled: String(isOn) }));
  await world.settle();
  expect(await world.deadLetters()).toEqual([]);
}

beforeAll(async () => {
  [project] = await Promise.all([projectOf(FILES), ensureProgram('jq')]);
  world = await startTestPipeline({}, { projectDir: project.dir, stateDir: join(project.dir, 'state') });
  ({ kube } = world);
  await kube.apply(namespace('addons'));
  await world.settle();
});

afterAll(async () => {
  await world?.stop();
  await project?.remove();
});

test('a hook that refuses everything lets its module be removed and installed, and is in force only in between', async () => {
  await switchShop(false);
  expect(await kube.get(account('shop', 'addons'))).toBeUndefined();
  await kube.create(account('while-off'));

  await switchShop(true);
  expect(await kube.get(account('shop', 'addons'))).toBeDefined();
  // The second shows that the first changed no value.
  for (const name of ['first', 'second']) await expect(kube.create(account(name))).rejects.toThrow('limit 3');
  await expect.poll(() => JSON.stringify(world.logs)).toContain('$VALUES_JSON_PATCH_PATH is ignored in a review');
});

test('a global hook reviews with the global values', async () => {
  const range = { ...account('range'), kind: 'LimitRange' };
  await expect(kube.create(range)).rejects.toThrow('denied the request: north');
});

test('conversions go on while the module is off, since its CRDs stay', async () => {
  await switchShop(false);
  const cart = { apiVersion: 'shop.test/v1', kind: 'Cart', metadata: { name: 'one' } };
  await kube.create(cart);
  await expect.poll(async () => (await kube.get({ ...cart, apiVersion: 'shop.test/v2' })).currency).toBe('NOK');
});

test('hookline run has nothing to show to a hook with only webhooks', async () => {
  await hookline('run', 'global/policy', '--state', join(project.dir, 'state'));
  await expect.poll(() => JSON.stringify(world.runs)).toContain('The hook has only webhooks');
});
