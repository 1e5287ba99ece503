// audit, webhooks, status, run and doctor's checks, beside a pipeline on a real API server.
import { execFile } from 'node:child_process';
import { chmod } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { unseenObjects } from '../../cli/audit/objects.ts';
import { checkDevLeftovers, checkWebhooks } from '../../cli/doctor/webhooks.ts';
import { watcherOwner, webhookServerName } from '../../core/cluster-objects/names.ts';
import { KubeError } from '../../core/kube/errors.ts';
import { hookline } from '../operate/support.ts';
import { startTestCluster } from '../support/cluster.ts';
import { startTestPipeline } from '../support/pipeline.ts';
import { createProject } from '../support/project.ts';
import { configMap, namespace } from './support.ts';

const policy = (kind, fields) => `
  import { defineAdmission, deny } from 'hookline';
  export default defineAdmission({ for: { apiVersion: 'v1', kind: '${kind}' }, ${fields} });`;

let cluster, kube;
beforeAll(async () => ({ kube } = cluster = await startTestCluster()));
afterAll(() => cluster.stop());

describe('audit, with nothing deployed,', () => {
  const RULE = { apiGroups: ['*'], apiVersions: ['*'], resources: ['*'], operations: ['*'], scope: 'Namespaced' };
  const HOOK_CONFIG = {
    configVersion: 'v1',
    kubernetesValidating: [{ name: 'any.shop.test', rules: [RULE], labelSelector: { matchLabels: { for: 'hook' } } }],
  };
  let project, audit;

  beforeAll(async () => {
    project = await createProject({
      'hookline.config.ts': "export default { webhooks: { exemptNamespaces: ['legacy'] } };",
      'functions/team.ts': policy(
        'ConfigMap',
        `labels: 'for=team', namespaceLabels: 'stage=prod',
        matchConditions: [
          { name: 'kept', expression: '!object.metadata.name.startsWith("tmp-")' },
          { name: 'rights', expression: 'authorizer.path("/").check("get").allowed()' },
        ],
        rules: [{ apiGroups: [''], resources: ['configmaps'], verbs: ['create'] }],
        async validate({ data }, { kube }) {
          await kube.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: 'shop', name: 'written' } });
          if (!data?.team) return deny('add a \\u001b[2Jteam');
        }`,
      ),
      'functions/secrets.ts': policy(
        'Secret',
        `namespaces: ['shop'], operations: ['update'], enforce: false,
        validate({ metadata, data }, { request }) {
          if (metadata.name === 'odd') throw new Error('cannot read ' + atob(data.key));
          return deny(request.operation + ' from ' + request.oldObject.data.key);
        }`,
      ),
      'functions/no-deletes.ts': policy('Namespace', "operations: ['delete'], validate: () => deny('never')"),
      'hooks/any.sh': `#!/usr/bin/env bash
        [[ $1 == --config ]] && echo '${JSON.stringify(HOOK_CONFIG)}' && exit
        grep -o '"activeDeadlineSeconds":[0-9]*' "$BINDING_CONTEXT_PATH" |
          sed 's/.*:\\(.*\\)/{"allowed":false,"message":"\\1"}/' >"$VALIDATING_RESPONSE_PATH"`,
    });
    await chmod(join(project.dir, 'hooks/any.sh'), 0o755);
    audit = (...args) => hookline('audit', ...args, '--project', project.dir, '--kubeconfig', cluster.kubeconfigPath);
    for (const name of ['shop', 'legacy', 'hookline']) await kube.create(namespace(name, { stage: 'prod' }));
    for (const home of ['shop', 'legacy', 'hookline', 'default']) {
      await kube.create(configMap(home, 'bad', {}, { for: 'team' }));
    }
    await kube.create(configMap('shop', 'unlabelled'));
    await kube.create(configMap('shop', 'tmp-a', {}, { for: 'team' }));
    // More than a page.
    for (let n = 0; n < 30; n++) await kube.create(configMap('shop', `a${n}`, { team: 'a' }, { for: 'team' }));
    for (const name of ['odd', 'plain']) {
      const metadata = { namespace: 'shop', name };
      await kube.create({ apiVersion: 'v1', kind: 'Secret', metadata, stringData: { key: 'open-sesame' } });
    }
    await project.write({
      'job.yaml': `{ apiVersion: batch/v1, kind: Job, metadata: { name: long, namespace: shop, labels: { for: hook } },
        spec: { activeDeadlineSeconds: 9007199254740993,
          template: { spec: { restartPolicy: Never, containers: [{ name: a, image: a }] } } } }`,
    });
    const args = ['--kubeconfig', cluster.kubeconfigPath, 'create', '-f', join(project.dir, 'job.yaml')];
    await promisify(execFile)(cluster.programs.kubectl, args);
  });

  test('lists what each policy and hook would deny, hides Secrets, and writes nothing', async () => {
    const { code, stdout, stderr } = await audit();
    expect(stderr).toBe('');
    expect(stdout.split('\n').map((line) => line.replace(/ {2,}/g, ' | '))).toEqual([
      'POLICY | WOULD DENY | ENFORCED | MESSAGE',
      'any.sh | Job/shop/long | yes | 9007199254740993',
      'secrets | Secret/shop/plain | no | UPDATE from ***',
      'team | ConfigMap/shop/bad | yes | add a [2Jteam',
      '',
      'POLICY | FAILED ON | ERROR',
      'secrets | Secret/shop/odd | cannot read ***',
      '',
      'no-deletes: Skipped, since it reviews no creation or update of a whole object.',
      'team: The condition rights was not applied, since it needs more than standard CEL.',
      '',
      '34 reviews: 3 denied, 1 failed',
      '',
    ]);
    expect(code).toBe(1);
    expect(await kube.get(configMap('shop', 'written'))).toBeUndefined();
  });

  test('takes one policy by name, and gives JSON', async () => {
    const { code, json } = await audit('team', '--json', '--own-namespace', 'shop');
    const object = { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'hookline', name: 'bad' };
    expect(json).toMatchObject({
      ok: false,
      policies: [{ policy: 'team', reviewed: 1, denied: [{ object, enforced: true }] }],
    });
    expect(code).toBe(1);
  });

  test('goes on when the API server has forgotten the list', async () => {
    let pages = 0;
    const forgetful = {
      open: (request) =>
        ++pages === 2
          ? Promise.reject(new KubeError({ code: 410, message: 'expired' }))
          : cluster.transport.open(request),
    };
    const resource = { apiVersion: 'v1', kind: 'ConfigMap', plural: 'configmaps', namespaced: true };
    const names = [];
    for await (const page of unseenObjects(forgetful, resource, { namespace: 'shop' }, new Set())) {
      names.push(...page.map(({ metadata }) => metadata.name));
    }
    expect(names).toEqual((await kube.list({ ...resource, namespace: 'shop' })).map(({ metadata }) => metadata.name));
    expect(pages).toBe(4);
  });
});

test('beside dev, the commands show its webhooks, remove them and ask for a rotation', async () => {
  const state = await createProject();
  const files = { 'functions/guard.ts': policy('ConfigMap', "labels: 'for=guard', validate: () => deny('no')") };
  const world = await startTestPipeline(files, { kubeconfig: cluster.kubeconfigPath, stateDir: state.dir });
  onTestFinished(world.stop);
  const run = (...args) => hookline(...args, '--project', world.project.dir, '--state', state.dir);
  const { deployment: prefix, namespace: home } = world.pipeline.state;
  const [owner, place] = [watcherOwner(prefix), { prefix, namespace: home }];

  await expect
    .poll(async () => (await run('status')).stdout)
    .toMatch(/guard.hookline.dev +validating +guard +serving\n\nhealthy/);
  expect(await run('audit')).toMatchObject({ code: 0, stdout: '0 reviews: 0 denied, 0 failed\n' });
  expect(await run('run', 'guard')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('guard has only webhooks'),
  });
  expect((await run('webhooks', 'list', '--json')).json).toEqual([
    { owner, type: 'validating', name: `${prefix}.guard`, webhooks: ['guard.hookline.dev'] },
  ]);
  expect(await checkWebhooks(kube, place)).toMatchObject({ status: 'ok' });
  expect(await checkWebhooks(kube, { ...place, prefix: 'other' })).toBeUndefined();
  expect((await checkDevLeftovers(kube)).fix).toContain(`webhooks remove --kubeconfig FILE --owner ${owner}`);

  expect((await run('webhooks', 'remove', '--owner', owner.slice(1), '--yes')).stderr).toContain(
    `Did you mean ${owner}?`,
  );
  expect((await run('webhooks', 'remove')).stdout).toBe(
    `Unregistered ValidatingWebhookConfiguration/${prefix}.guard\n`,
  );
  expect(await checkDevLeftovers(kube)).toBeUndefined();

  const secret = { apiVersion: 'v1', kind: 'Secret', namespace: home, name: webhookServerName(prefix) };
  const before = (await kube.get(secret)).metadata.resourceVersion;
  expect((await run('webhooks', 'rotate', '--json')).json).toEqual({ owner, secrets: [`${home}/${secret.name}`] });
  expect((await kube.get(secret)).metadata.resourceVersion).not.toBe(before);
  // The change of its Secret makes the registrar look again.
  await expect
    .poll(async () => (await run('status', '--json')).json)
    .toMatchObject({
      healthy: false,
      problems: [{ code: 'webhook-broken' }],
      webhooks: [{ function: 'guard', health: 'removed' }],
    });
  expect(await checkWebhooks(kube, place)).toMatchObject({
    status: 'failed',
    fix: expect.stringContaining('Deploy again'),
  });
});
