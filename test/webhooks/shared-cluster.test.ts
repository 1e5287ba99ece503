import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { CONFIGURATION_KINDS } from '../../core/cluster-objects/webhooks.ts';
import { startCli } from '../cli/run-cli.ts';
import { startTestCluster } from '../support/cluster.ts';
import { startTestPipeline } from '../support/pipeline.ts';
import { createProject } from '../support/project.ts';
import { configMap, post } from './support.ts';

const POLICY = `import { defineAdmission, deny } from 'hookline';
export default defineAdmission({
  for: { apiVersion: 'v1', kind: 'ConfigMap' },
  validate({ metadata }) {
    if (metadata.name === 'throws') throw new Error('the code is wrong');
    return deny('nothing is allowed');
  },
});`;

test('dev in a shared cluster reviews only its own user, blocks nobody once killed, and leaves nothing behind', async () => {
  const cluster = await startTestCluster();
  onTestFinished(() => cluster.stop());
  const { kube, kubeconfigPath } = cluster;
  const { dir, write } = await createProject({ 'functions/nothing.ts': POLICY });
  const configurations = async () => (await kube.list(CONFIGURATION_KINDS.validating)).length;
  const dev = startCli(['dev', '--kubeconfig', kubeconfigPath, '--state', 'state'], { cwd: dir });
  onTestFinished(() => void dev.child.kill('SIGKILL'));
  await dev.printed(/^ready: 1 function, 0 bindings, 1 webhook\./m);
  await dev.printed(/dev: webhooks serving function=nothing/);

  await expect(kube.create(configMap('default', 'mine'))).rejects.toThrow('nothing is allowed');
  await dev.printed(/denied +nothing\.validate CREATE ConfigMap\/default\/mine \(\d+ ms, by \S+\) nothing is allowed/);
  await expect(kube.create(configMap('default', 'throws'))).rejects.toThrow('failed: its log says why');
  await dev.printed(/failed +nothing\.validate .* the code is wrong at functions\/nothing\.ts:5/);
  const target = { url: `${cluster.server}/api/v1/namespaces/default/configmaps`, ca: atob(cluster.caData) };
  const colleague = await post(target, JSON.stringify(configMap('default', 'theirs')), {
    Authorization: `Bearer ${cluster.access.user.token as string}`,
    'Content-Type': 'application/json',
    'Impersonate-User': 'colleague',
    'Impersonate-Group': 'system:masters',
  });
  expect(colleague.status).toBe(201);

  dev.child.kill('SIGKILL');
  await dev.ended;
  expect(await configurations()).toBe(1);
  await kube.create(configMap('default', 'mine'));

  // The next start removes the leftovers, though the project has no webhook any more.
  await write({ 'functions/nothing.ts': null });
  const next = await startTestPipeline(
    {},
    { projectDir: dir, stateDir: join(dir, 'state'), kubeconfig: kubeconfigPath },
  );
  try {
    expect(await configurations()).toBe(0);
    await write({ 'functions/nothing.ts': POLICY });
    await next.update({});
    await expect(kube.create(configMap('default', 'again'))).rejects.toThrow('nothing is allowed');
  } finally {
    await next.stop();
  }
  expect(await configurations()).toBe(0);
});
