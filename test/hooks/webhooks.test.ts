// Hooks that a real API server calls for admission and conversion.
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { configMap, namespace } from '../support/objects.ts';
import { startTestPipeline } from '../support/pipeline.ts';
import { configFile, ensureProgram, hook, hookProject, v1 } from './support.ts';

let kube, transport, world, project;

const labelled = (name, fields = {}) => ({
  name: `${name}.shop.test`,
  rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps', 'secrets'], operations: ['CREATE'] }],
  labelSelector: { matchLabels: { for: name } },
  ...fields,
});
const framework = (config, functions) => `#!/usr/bin/env bash
source /shell_lib.sh
__config__() { echo '${JSON.stringify(v1(config))}'; }
${functions}
hook::run "$@"
`;
const converting = (name, ...steps) => {
  const conversions = steps.map(([fromVersion, toVersion]) => ({ fromVersion, toVersion }));
  return { kubernetesCustomResourceConversion: [{ name, crdName: 'carts.shop.test', conversions }] };
};
const ALLOW = `echo '{"allowed":true}' >"$VALIDATING_RESPONSE_PATH"`;
const answering = (response) => `echo '${JSON.stringify(response)}' >"$ADMISSION_RESPONSE_PATH"`;
const patching = (patch) => answering({ allowed: true, patch: Buffer.from(JSON.stringify(patch)).toString('base64') });
const appending = (word) => patching([{ op: 'add', path: '/metadata/finalizers/-', value: `shop.test/${word}` }]);

/** With sed, since the machine's jq may be one that rounds. `route` records the hooks that an object has been through. */
const STEP = `step() {
  if grep -q '"name":"stuck"' "$BINDING_CONTEXT_PATH"; then echo '{"failedMessage":"It is stuck"}' >"$CONVERSION_RESPONSE_PATH"; return; fi
  sed -E -e 's/.*"objects":(.*)\\}\\}\\}\\]$/{"convertedObjects":\\1}/' -e "s#\\"apiVersion\\":\\"shop.test/$1\\"#\\"apiVersion\\":\\"shop.test/$2\\"#g" \\
    -e "s#(\\"route\\":\\"[^\\"]*)#\\1 $3#g" "$BINDING_CONTEXT_PATH" >"$CONVERSION_RESPONSE_PATH"
}`;

const CART_RULE = { apiGroups: ['shop.test'], apiVersions: ['v1'], resources: ['carts'], operations: ['CREATE'] };

const FILES = {
  'hookline.config.ts': configFile({ rules: [{ apiGroups: [''], resources: ['configmaps'], verbs: ['create'] }] }),
  'hooks/script': hook(
    v1({
      kubernetesValidating: [labelled('fail'), labelled('ignore', { failurePolicy: 'Ignore' })],
      kubernetesMutating: [labelled('mutate', { failurePolicy: 'Ignore' })],
    }),
    `eval "$(jq -r '.[0].review.request.object.metadata.annotations.script' "$BINDING_CONTEXT_PATH")"`,
  ),
  'hooks/a-first': framework(
    {
      kubernetes: [
        {
          name: 'teams',
          kind: 'Namespace',
          labelSelector: { matchLabels: { team: 'yes' } },
          jqFilter: '.metadata.name',
          group: 'known',
          executeHookOnEvent: [],
          executeHookOnSynchronization: false,
        },
      ],
      kubernetesValidating: [labelled('context', { group: 'known' })],
      kubernetesMutating: [labelled('order', { name: 'z.shop.test' }), labelled('order', { name: 'y.shop.test' })],
    },
    `__on_validating::context.shop.test() {
      context::jq '{message: ([.binding, .type, .review.kind, .review.request.name, .snapshots.teams[].filterResult] | join(" "))}' >"$VALIDATING_RESPONSE_PATH"
    }
    __on_mutating::z.shop.test() { ${patching([{ op: 'add', path: '/metadata/finalizers', value: ['shop.test/z'] }])}; }
    __main__() { ${appending('y')}; }`,
  ),
  'hooks/b-second': hook(v1({ kubernetesMutating: [labelled('order', { name: 'x.shop.test' })] }), appending('x')),
  'hooks/number': hook(
    v1({
      kubernetesMutating: [
        { name: 'number.shop.test', rules: [CART_RULE], labelSelector: { matchLabels: { for: 'number' } } },
      ],
    }),
    `patch=$(echo '[{"op":"add","path":"/spec/id","value":9223372036854775807}]' | base64 | tr -d '\\n')
    echo "{\\"allowed\\":true,\\"patch\\":\\"$patch\\"}" >"$ADMISSION_RESPONSE_PATH"`,
  ),
  'hooks/limited': hook(
    v1({ settings: { executionMinInterval: '1h' }, kubernetesValidating: [labelled('limited')] }),
    ALLOW,
  ),
  'hooks/convert-a': framework(
    converting('a', ['shop.test/v1', 'v2'], ['v2', 'v1']),
    `${STEP}
    __on_conversion::a::shop.test.v1::v2() { step v1 v2 a-up; }
    __on_conversion::a() { step v2 v1 a-down; }`,
  ),
  'hooks/convert-b': framework(
    converting('b', ['v2', 'v3']),
    `${STEP}
    __main__() { step "$(context::get fromVersion)" "$(context::get toVersion)" "$BINDING_CONTEXT_CURRENT_BINDING"; }`,
  ),
};

const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
const CARTS = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'carts.shop.test' },
  spec: {
    group: 'shop.test',
    scope: 'Namespaced',
    names: { kind: 'Cart', plural: 'carts' },
    versions: ['v1', 'v2', 'v3'].map((name) => ({ name, served: true, storage: name === 'v1', schema })),
  },
};

beforeAll(async () => {
  [project] = await Promise.all([hookProject(FILES), ensureProgram('jq')]);
  world = await startTestPipeline({}, { projectDir: project.dir });
  ({ kube, transport } = world);
  const namespaces = [namespace('shop', { team: 'yes' }), namespace('stuck'), namespace('books', { team: 'yes' })];
  await Promise.all([...namespaces, CARTS].map((object) => kube.create(object)));
});

afterAll(async () => {
  await world?.stop();
  await project?.remove();
});

let count = 0;
/** Creates an object that the webhook of that name reviews. */
async function submit(webhook, script = '', { dryRun = undefined, object = configMap('shop', '') as object } = {}) {
  const metadata = { name: `object-${++count}`, labels: { for: webhook }, annotations: { script } };
  const path = `/api/v1/namespaces/shop/${'stringData' in object ? 'secrets' : 'configmaps'}`;
  const request = { method: 'POST', path, query: { dryRun }, body: { ...object, metadata } };
  const response = await transport.open(request);
  return { ...JSON.parse(await text(response)), warning: response.headers.warning };
}
const logged = (part) => expect.poll(() => JSON.stringify(world.logs)).toContain(part);

describe('admission', () => {
  test('a hook allows with warnings, or denies with its message whatever the failure policy', async () => {
    expect((await submit('fail', answering({ allowed: true, warnings: ['Careful'] }))).warning).toContain('Careful');
    await expect(submit('ignore', answering({ message: 'Not today' }))).rejects.toThrow(
      'denied the request: Not today',
    );
  });

  test("the context has the review and the group's snapshots", async () => {
    await expect(submit('context')).rejects.toThrow(
      /context.shop.test Validating AdmissionReview object-\d+ books shop/,
    );
  });

  test('mutations run by hook, and then as declared', async () => {
    const { metadata } = await submit('order');
    expect(metadata.finalizers).toEqual(['shop.test/z', 'shop.test/y', 'shop.test/x']);
    await kube.patch(configMap('shop', metadata.name), { metadata: { finalizers: null } });
  });

  test.each([
    [`${ALLOW}; echo oops >&2; exit 3`, 'hooks/script exited with code 3: oops'],
    ['true', 'hooks/script: $VALIDATING_RESPONSE_PATH is empty'],
    ['echo "{" >"$VALIDATING_RESPONSE_PATH"', 'hooks/script: $VALIDATING_RESPONSE_PATH is no JSON object'],
    [`${ALLOW}; echo '{"operation":"Burn"}' >"$KUBERNETES_PATCH_PATH"`, '$KUBERNETES_PATCH_PATH is not valid'],
  ])('the failure policy decides after: %s', async (script, reason) => {
    await expect(submit('fail', script)).rejects.toThrow('failed calling webhook "fail.shop.test"');
    await logged(reason);
    expect((await submit('ignore', script)).kind).toBe('ConfigMap');
  });

  test('a patch that the API server would choke on does not fail the request', async () => {
    expect((await submit('mutate', patching([{ op: 'put', path: '/data' }]))).kind).toBe('ConfigMap');
    await logged('patch.0.op: must be add');
    const validated = await submit('fail', patching([{ op: 'add', path: '/data', value: { a: 'b' } }]));
    expect(validated.data).toBeUndefined();
    await logged('only kubernetesMutating may have one');
  });

  test('the patch file is applied even after a denial, but not on a dry run', async () => {
    const creating = (name) =>
      `echo '${JSON.stringify({ operation: 'Create', object: configMap('shop', name) })}' >"$KUBERNETES_PATCH_PATH"`;
    await submit('fail', `${creating('dry')}; ${ALLOW}`, { dryRun: 'All' });
    const counting = `echo '{"name":"refusals","add":1}' >"$METRICS_PATH"`;
    await expect(submit('fail', `${creating('wet')}; ${counting}; ${answering({})}`)).rejects.toThrow('denied');
    expect(await kube.get(configMap('shop', 'dry'))).toBeUndefined();
    expect(await kube.get(configMap('shop', 'wet'))).toBeDefined();
    await expect.poll(() => world.lines.filter(({ json }) => 'refusals' in JSON.parse(json))).toHaveLength(1);
  });

  test('a review that the rate limit would make too late fails at once', async () => {
    await submit('limited');
    await expect(submit('limited')).rejects.toThrow('failed calling webhook');
    await logged('hooks/limited may not run for another');
  });

  test("a Secret is masked in the hook's output, and no parser quotes a review", async () => {
    const object = { apiVersion: 'v1', kind: 'Secret', stringData: { password: 'hunter2hunter2' } };
    const value = `jq -r '.[0].review.request.object.data.password' "$BINDING_CONTEXT_PATH"`;
    const script = `echo "seen $(${value})"; ${ALLOW}; echo "a: *$(${value} | cut -c 1-9)" >"$KUBERNETES_PATCH_PATH"`;
    await submit('ignore', script, { object });
    await logged('seen ***');
    await logged('neither JSON nor YAML');
    expect(JSON.stringify(world.logs)).not.toContain(Buffer.from('hunter2hunter2').toString('base64').slice(0, 9));
  });
});

describe('conversion', () => {
  const carts = (version, space = 'shop') => `/apis/shop.test/${version}/namespaces/${space}/carts`;
  const cart = (version, name) => ({ apiVersion: `shop.test/${version}`, kind: 'Cart', metadata: { name } });

  // The CRD came after the pipeline. Until its conversion is in force, the API server only changes apiVersion.
  beforeAll(() => {
    const request = { method: 'POST', path: carts('v3'), query: { dryRun: 'All' }, body: cart('v3', 'probe') };
    return vi.waitFor(() => expect(transport.json(request)).rejects.toThrow('conversion webhook'), { timeout: 30_000 });
  });

  test('a chain crosses hooks, and keeps unknown fields and the 64-bit integer of a mutation', async () => {
    const spec = { route: 'new', extra: { deep: [null, 'é'] } };
    for (const name of ['one', 'two']) {
      await kube.create({
        ...cart('v1', name),
        metadata: { name, namespace: 'shop', labels: { for: 'number' } },
        spec,
      });
    }
    const list = await text(await transport.open({ path: carts('v3') }));
    const expected = '"spec":{"extra":{"deep":[null,"é"]},"id":9223372036854775807,"route":"new a-up b"}';
    expect(list.match(/"spec":\{.*?"route":"[^"]*"\}/g)).toEqual([expected, expected]);
  });

  test('the client learns why an object cannot be converted', async () => {
    const create = (version, name) =>
      transport.json({ method: 'POST', path: carts(version, 'stuck'), body: cart(version, name) });
    await expect(create('v2', 'stuck')).rejects.toThrow('It is stuck');
    await expect(create('v3', 'any')).rejects.toThrow('No hook converts shop.test/v3 to shop.test/v1');
  });
});
