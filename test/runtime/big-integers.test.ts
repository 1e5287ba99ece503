import { afterAll, beforeAll, expect, test } from 'vitest';
import { convergeRelease } from '../../engines/addons/helm/index.ts';
import { hookProject } from '../hooks/support.ts';
import { helmRig } from '../modules/helm/support.ts';
import { startTestPipeline, type TestPipeline } from '../support/pipeline.ts';

/** The two round to one number. */
const [ID, NEXT] = [1234567890123456789n, 1234567890123456790n];
const SPEC = { id: ID, ids: [NEXT, ID], limit: 2n ** 63n - 1n };
const ACCOUNT = { apiVersion: 'example.com/v1', kind: 'Account' };
const RULES = [{ apiGroups: ['example.com'], resources: ['accounts'], verbs: ['get', 'create', 'update', 'patch'] }];
const ref = (name: string) => ({ ...ACCOUNT, namespace: 'default', name });

const FILES = {
  'hookline.config.ts': `export default { hooks: { rules: ${JSON.stringify(RULES)} } };`,
  'functions/controller.ts': `
    import { defineController, defineResource } from 'hookline';
    import * as z from 'zod';
    export default defineController({
      for: defineResource({ ...${JSON.stringify(ACCOUNT)}, spec: z.looseObject({}), status: z.object({ id: z.number().optional() }) }),
      reconcile: ({ spec }) => ({ status: { id: spec.id } }),
    });`,
  'functions/handler.ts': `
    import { defineHandler } from 'hookline';
    export default defineHandler({
      on: { accounts: { watch: ${JSON.stringify(ACCOUNT)}, names: ['handled'], changes: '.spec.id' } },
      rules: ${JSON.stringify(RULES)},
      async run({ data: { ref, object } }, { kube }) {
        const { spec } = JSON.parse(JSON.stringify(object));
        const { apiVersion, kind, name, namespace } = ref;
        await kube.apply({ apiVersion, kind, metadata: { name, namespace }, spec: { ...spec, type: typeof spec.id } });
        const { spec: read } = await kube.get(ref);
        await kube.patch(ref, { spec: { ...structuredClone(read), own: ${NEXT}n, runs: (read.runs ?? 0) + 1 } });
      },
    });`,
  'hooks/hook.sh': `#!/bin/bash
[[ $1 == --config ]] && exec echo '{ configVersion: v1, kubernetes: [{ name: a, apiVersion: example.com/v1, kind: Account,
  nameSelector: { matchNames: [hooked] }, jqFilter: .spec.id, includeSnapshotsFrom: [a], executeHookOnEvent: [Added] }] }'
grep -q Added "$BINDING_CONTEXT_PATH" || exit 0
target='"apiVersion": "example.com/v1", "kind": "Account", "namespace": "default", "name": "hooked"'
cat > "$KUBERNETES_PATCH_PATH" <<END
{"operation": "JQPatch", $target, "jqFilter": ".spec.tier = 1"}
{"operation": "JSONPatch", $target, "jsonPatch": [{"op": "add", "path": "/spec/own", "value": ${NEXT}}]}
{"operation": "MergePatch", $target, "mergePatch": "spec: { yaml: ${NEXT}, flag: yes }"}
{"operation": "MergePatch", $target, "mergePatch": {"spec": {"context": $(<"$BINDING_CONTEXT_PATH")}}}
END
`,
  'modules/values.yaml': `shopEnabled: true\nshop: { ids: [${NEXT}, ${ID}] }`,
  'modules/rbac.yaml': JSON.stringify({
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'ClusterRole',
    metadata: { name: 'a' },
    rules: RULES,
  }),
  'modules/shop/openapi/values.yaml': `{ type: object, properties: { ids: { type: array, items: { type: integer, maximum: ${SPEC.limit} } }, own: { type: integer } } }`,
  'modules/shop/hooks/1-append.ts': `
    import { defineModuleHook } from 'hookline';
    export default defineModuleHook({ on: { a: { beforeHelm: 1 } }, run: (_, { values }) => void (values.ids[2] = Math.sign(values.ids[0])) });`,
  'modules/shop/hooks/2-patch': `#!/bin/bash
[[ $1 == --config ]] && exec echo '{ configVersion: v1, beforeHelm: 2 }'
echo '{"op": "add", "path": "/shop/own", "value": ${NEXT}}' > "$VALUES_JSON_PATCH_PATH"
`,
  'modules/shop/hooks/3-show': `#!/bin/bash
[[ $1 == --config ]] && exec echo '{ configVersion: v1, beforeHelm: 3 }'
echo "{ operation: CreateIfNotExists, object: { apiVersion: example.com/v1, kind: Account,
  metadata: { namespace: default, name: values }, spec: $(<"$VALUES_PATH") } }" > "$KUBERNETES_PATCH_PATH"
`,
};

let pipeline: TestPipeline;
beforeAll(async () => {
  pipeline = await startTestPipeline({}, { projectDir: (await hookProject(FILES)).dir });
  await pipeline.settle();
});
afterAll(() => pipeline?.stop());

const create = (name: string) =>
  pipeline.kube.create({ ...ACCOUNT, metadata: { name, namespace: 'default' }, spec: SPEC });
async function settled(name: string) {
  await pipeline.settle();
  return pipeline.transport.json({ path: `/apis/example.com/v1/namespaces/default/accounts/${name}` });
}

test('a handler and a controller write every digit back, and a filter sees a change in the last one', async () => {
  await create('handled');
  const spec = { ...SPEC, type: 'number', own: NEXT };
  expect(await settled('handled')).toMatchObject({ spec: { ...spec, runs: 1 }, status: { id: ID } });

  await pipeline.kube.patch(ref('handled'), { spec: { id: NEXT } });
  expect(await settled('handled')).toMatchObject({ spec: { ...spec, id: NEXT, runs: 2 } });
});

test("every digit survives in a hook's binding context, snapshots, filter and patch file", async () => {
  await create('hooked');
  const entry = { object: { spec: SPEC }, filterResult: ID };
  const context = [{ ...entry, snapshots: { a: [entry] } }];
  expect(await settled('hooked')).toMatchObject({
    spec: { ...SPEC, tier: 1, own: NEXT, yaml: NEXT, flag: true, context },
  });
});

test("every digit survives in a module's values, through a schema, a TypeScript hook and a patch", async () => {
  expect(await settled('values')).toMatchObject({ spec: { shop: { ids: [NEXT, ID, 1], own: NEXT } } });
});

test("a change in the last digit of a chart's object is drift, and is repaired exactly", async () => {
  const rig = await helmRig(pipeline);
  const manifest = `{ apiVersion: example.com/v1, kind: Account, metadata: { name: charted }, spec: { id: ${ID} } }`;
  const release = await rig.release('accounts', { 'templates/a.yaml': manifest });
  await convergeRelease(release, rig.context);
  await pipeline.kube.patch(ref('charted'), { spec: { id: NEXT } });
  await convergeRelease(release, rig.context);
  expect(await settled('charted')).toMatchObject({ spec: { id: ID } });
});
