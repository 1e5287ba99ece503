import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { formatFault, type ProjectError } from '../../../compiler/faults.ts';
import { checkProject } from '../../../project/index.ts';
import { modulesRevision } from '../../../engines/addons/common/status.ts';
import { accessObjects } from '../../../core/cluster-objects/rbac.ts';
import { hook, projectOf, role } from './support.ts';

async function check(files: Record<string, string>) {
  const project = await projectOf(files);
  return checkProject(project.dir).finally(project.remove);
}

const typescript = (body: string) =>
  `import { defineModuleHook } from 'hookline';\nexport default defineModuleHook({ ${body} });`;
const template = (apiVersion: string, kind: string) =>
  `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata: { name: a }\n`;

test('each hook that cannot work is named, with its field and the cure', async () => {
  const error: ProjectError = await check({
    'modules/global-hooks/helm': hook({ beforeHelm: 1 }),
    'modules/a/enabled': '#!/no/such/shell\n',
    'modules/a/hooks/all': hook({ afterAll: 1 }),
    'modules/a/hooks/empty': hook({}),
    'modules/a/hooks/order': hook({ afterHelm: -1 }),
    'modules/a/hooks/typo': hook({ beforehelm: 1 }),
    'modules/a/hooks/wrong.ts': typescript(`on: {
      both: { beforeHelm: 1, afterHelm: 1 },
      typo: { afterHelms: 1 },
      held: { watch: { apiVersion: 'v1', kind: 'Node' }, finalizer: true },
    }, run() {}`),
  }).then(
    () => expect.unreachable(),
    (thrown) => thrown,
  );
  expect(error.faults.map(formatFault)).toMatchInlineSnapshot(`
    [
      "modules/a/enabled: needs the interpreter /no/such/shell, which this machine lacks: install it, since the build runs each hook with --config",
      "modules/a/hooks/all: afterAll: is only for global hooks: move the hook, or use one of onStartup, beforeHelm, afterHelm, beforeDeleteHelm, afterDeleteHelm",
      "modules/a/hooks/empty: --config: has no binding: add schedule, kubernetes, a webhook, or one of onStartup, beforeHelm, afterHelm, beforeDeleteHelm, afterDeleteHelm",
      "modules/a/hooks/order: afterHelm: must be a whole number from 0 up, which is the hook's place in the order",
      "modules/a/hooks/typo: beforehelm: is not a field: did you mean beforeHelm?",
      "modules/a/hooks/wrong.ts: on.both: has beforeHelm and afterHelm: give beforeHelm a binding of its own",
      "modules/a/hooks/wrong.ts: on.typo: is not a binding: did you mean { afterHelm: 10 }?",
      "modules/a/hooks/wrong.ts: on.held: has a finalizer, which a disabled module could not honour: remove it",
      "modules/global-hooks/helm: beforeHelm: is only for a module's hooks: move the hook, or use one of onStartup, beforeAll, afterAll",
    ]
  `);
});

test("a Python hook runs through its module's venv", async () => {
  const { summaries } = await check({
    'modules/a/hooks/find.py': '#!/no/such/python\n',
    'modules/a/hooks/venv/bin/python3': hook({}).replace(
      /^if .*/m,
      `[[ $PYTHONHOME == */hooks/venv && $1 == */find.py && $2 == --config ]] && echo '{"beforeHelm": 7}'`,
    ),
  });
  expect(summaries.modules[1].hooks).toMatchObject([{ name: 'hooks/find.py', phases: ['beforeHelm 7'] }]);
});

test('a chart is warned of the rights that it lacks', async () => {
  const { warnings } = await check({
    'modules/rbac.yaml': role('Role', 'services', 'get, create, patch, delete'),
    'modules/a/templates/all.yaml': `\uFEFF${[template('v1', 'Service'), template('v1', 'Secret'), template('v1', 'Node')].join('---\n')}`,
    'modules/b/templates/app.yaml': template('apps/v1', '"Deployment"').replaceAll('\n', '\r\n'),
    'modules/c/templates/service.yaml': template('v1', 'Service'),
  });
  expect(warnings.map(formatFault)).toMatchInlineSnapshot(`
    [
      "modules/a: its chart needs get, create, patch, delete on nodes: add rules to modules/rbac.yaml, or to modules.rules in hookline.config.ts",
      "modules/b: its chart needs get, create, patch, delete on deployments.apps: add rules to modules/rbac.yaml, or to modules.rules in hookline.config.ts",
    ]
  `);
});

test('a chart needs no right to delete what Helm is told to keep', async () => {
  const kept = 'apiVersion: v1\nkind: Service\nmetadata:\n  annotations:\n    helm.sh/resource-policy: keep\n';
  const { warnings } = await check({
    'modules/rbac.yaml': role('Role', 'services', 'get, create, patch'),
    'modules/a/templates/all.yaml': kept,
    'modules/b/templates/all.yaml': [template('v1', 'Service'), kept].join('---\n'),
  });
  expect(warnings.map(formatFault)).toEqual([expect.stringContaining('modules/b: its chart needs delete on services')]);
});

test.each([
  ['nothing', {}, false],
  ['a flag, even a false one', { 'modules/values.yaml': 'aEnabled: false' }, true],
  ['a file of the hierarchy', { 'modules/hierarchy/common.yaml': 'aEnabled: true' }, true],
  [
    'a module that is on',
    { 'modules/b/hookline.yaml': 'requires: [a]', 'modules/values.yaml': 'bEnabled: true' },
    true,
  ],
  ['only a module that is unnamed itself', { 'modules/b/hookline.yaml': 'requires: [a]' }, false],
])("a module's own rights and watches, with %s to name it", async (_, files, isGranted) => {
  const { manifest } = await check({
    'modules/a/rbac.yaml': role('ClusterRole', 'nodes', 'delete'),
    'modules/a/hooks/pods': hook({ kubernetes: [{ kind: 'Pod', queue: 'slow' }] }),
    ...files,
  });
  const { rules, hooks } = manifest.functions[0]!;
  const resources = rules.flatMap((rule) => rule.resources);
  const lanes = hooks.flatMap(({ bindings }) => bindings.map(({ queue }) => queue));
  expect([resources.includes('nodes'), resources.includes('pods'), lanes.includes('a/slow')]).toEqual(
    Array(3).fill(isGranted),
  );
});

test('the library, while it is off, brings rights in its own namespace alone and reads no Secret but its own', async () => {
  const project = await projectOf({});
  await cp(new URL('../../../modules', import.meta.url), join(project.dir, 'modules'), { recursive: true });
  const { manifest, warnings } = await checkProject(project.dir).finally(project.remove);
  expect(warnings).toEqual([]);
  const { rules } = manifest.functions[0]!;
  expect(new Set(rules.map(({ namespaces }) => namespaces?.join()))).toEqual(new Set(['hookline']));
  expect(rules.filter(({ resourceNames }) => !resourceNames).flatMap(({ verbs }) => verbs)).toEqual(['create']);

  const objects = accessObjects(manifest, { prefix: 'p', namespace: 'hookline', functionSubject: 'Group' });
  const clusterRules = objects.filter(({ kind }) => kind === 'ClusterRole').flatMap((object) => object.rules);
  expect(clusterRules).toMatchObject([{ resources: ['namespaces'], resourceNames: ['kube-system'] }]);
});

test('the revision follows the content of modules/, and not where the project is', async () => {
  const revisionOf = async (colour: string) =>
    modulesRevision((await check({ 'modules/a/templates/a.txt': colour })).manifest);
  const [red, again, blue] = [await revisionOf('red'), await revisionOf('red'), await revisionOf('blue')];
  expect(red).toBe(again);
  expect(red).not.toBe(blue);
});

const validating = (name: string) => {
  const rules = [{ apiGroups: [''], apiVersions: ['v1'], resources: ['pods'], operations: ['CREATE'] }];
  return hook({ kubernetesValidating: [{ name, rules }] });
};

test('a webhook belongs to one hook of one module', async () => {
  const checking = check({
    'modules/global-hooks/policy': validating('pods.shop.test'),
    'modules/a/hooks/policy': validating('pods.shop.test'),
    'modules/tenant/hookline.yaml': 'template: true\ninstances: [{ title: red }, { title: blue }]',
    'modules/tenant/hooks/policy': validating('tenant.shop.test'),
  });
  await expect(checking).rejects.toThrow(
    /^modules.a.hooks.policy: .* is also in modules.global-hooks.policy.*\nmodules.tenant.hooks.policy: .* each of tenant-blue, tenant-red: /,
  );
});

test('a dormant module has no webhooks, and webhooks in the cluster have two replicas', async () => {
  const { manifest } = await check({
    'hookline.config.ts': `export default { modules: { runOn: 'cluster' } };`,
    'modules/a/hooks/policy': validating('pods.shop.test'),
    'modules/b/hooks/policy': validating('pods.shop.test'),
    'modules/b/rbac.yaml': role('ClusterRole', 'pods', 'get'),
  });
  const { hooks, pod } = manifest.functions[0]!;
  expect(hooks.filter(({ webhooks }) => webhooks).map(({ name }) => name)).toEqual(['a/hooks/policy']);
  expect(pod!.replicas).toBe(2);
});
