import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { GetQueueAttributesCommand } from '@aws-sdk/client-sqs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { emulatorClients } from '../../local/aws/clients.ts';
import { readStoredLogs } from '../../local/log-store.ts';
import { readState } from '../../local/state.ts';
import { createKube } from '../../core/kube/client.ts';
import { kubeconfigFileCredentials } from '../../core/kube/kubeconfig.ts';
import { KubeTransport } from '../../core/kube/transport.ts';
import { startTestCluster, type TestCluster } from '../support/cluster.ts';
import { createProject, type Files, type TestProject } from '../support/project.ts';
import { startDeadEnd } from './dead-end.ts';
import { runCli, startCli, type Cli } from './run-cli.ts';

const greet = ({ verbs = ['create', 'patch'], timeout = 30, imports = '' } = {}) => `
import { defineHandler } from 'hookline';
import { greeting } from '../lib/greeting.ts';
${imports}
export default defineHandler({
  on: { team: { watch: { apiVersion: 'v1', kind: 'Namespace' }, labels: 'team' } },
  rules: [{ apiGroups: [''], resources: ['configmaps'], verbs: ${JSON.stringify(verbs)} }],
  retry: { attempts: 1 },
  timeout: ${timeout},
  async run(event, { kube, log }) {
    const namespace = event.data.ref.name;
    await kube.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'hello', namespace }, data: { greeting } });
    log.info(greeting + ' \\u001b[2J', { inherited: process.env.INHERITED, profile: process.env.AWS_PROFILE, cluster: JSON.parse(process.env.HOOKLINE_CLUSTER).name });
  },
});`;
const greeting = (text: string) => ({ 'lib/greeting.ts': `export const greeting = '${text}';` });
const HELLO = { apiVersion: 'v1', kind: 'ConfigMap', name: 'hello', namespace: 'billing' } as const;

let project: TestProject;
let cluster: TestCluster;
let dev: Cli;
let stateDir: string;
const kube = () =>
  createKube(new KubeTransport(kubeconfigFileCredentials(join(stateDir, 'kubeconfig'))), { fieldManager: 'test' });
const state = async () => (await readState(stateDir))!;

async function save(files: Files, expected: RegExp) {
  const since = dev.output.stdout.length;
  await project.write(files);
  await dev.printed(expected, since);
}

beforeAll(async () => {
  [project, cluster] = await Promise.all([createProject({ 'hooks/off.sh': '#!/bin/sh' }), startTestCluster()]);
  stateDir = join(project.dir, '.hookline');
  // Were any of the user's AWS or cluster settings obeyed, calls would go to a dead end, or be refused unsent.
  const deadEnd = await startDeadEnd();
  const env = {
    INHERITED: 'yes',
    KUBECONFIG: join(project.dir, 'no-such-kubeconfig'),
    AWS_PROFILE: 'no-such-profile',
    AWS_ENDPOINT_URL_SQS: deadEnd,
    AWS_ENDPOINT_URL_S3: deadEnd,
    AWS_USE_FIPS_ENDPOINT: 'true',
  };
  dev = startCli(['dev', '--kubeconfig', cluster.kubeconfigPath], { cwd: project.dir, env });
  await dev.printed(/^ready/m);
});
afterAll(async () => {
  dev.child.kill('SIGKILL');
  await dev.ended;
  await cluster.stop();
});

test('starts with no functions folder, and leaves a private kubeconfig that works', async () => {
  expect(dev.output.stdout).toMatch(/^ready: 0 functions/m);
  expect(dev.output.stdout).toContain('not loaded: hooks/off.sh: is not executable');
  expect(statSync(join(stateDir, 'kubeconfig')).mode & 0o777).toBe(0o600);
  expect(await kube().get({ apiVersion: 'v1', kind: 'Namespace', name: 'default' })).toBeDefined();
});

const touch = (team: string) =>
  kube().patch({ apiVersion: 'v1', kind: 'Namespace', name: 'billing' }, { metadata: { labels: { team } } });

test('a handler is added, changed, broken, mended and removed by saving files', async () => {
  // A dropped file becomes a function, which changes the cluster and gets one line per run.
  const metadata = { name: 'billing', labels: { team: 'a' }, annotations: { mood: '🙂' } };
  await kube().create({ apiVersion: 'v1', kind: 'Namespace', metadata });
  const files = { ...greeting('hello'), 'functions/greet.ts': greet() };
  await save(files, /^\d\d:\d\d:\d\d done {4}greet.team added Namespace\/billing \(\d+ ms\)$/m);
  expect((await kube().get(HELLO))?.data).toEqual({ greeting: 'hello' });
  expect(dev.output.stdout).toMatch(/ info {4}greet: hello \[2J inherited=yes cluster=local$/m);
  expect(dev.output.stdout).not.toMatch(/_aws|\p{Cc}(?<!\n)/u);
  expect((await readStoredLogs(stateDir)).map(({ functionName, line }) => [functionName, JSON.parse(line)])).toEqual([
    ['greet', expect.objectContaining({ inherited: 'yes' })],
    ['greet', expect.objectContaining({ outcome: 'done', subject: 'Namespace/billing' })],
  ]);

  // A change to an imported file reaches the next run.
  const watchers = () => dev.descendants().filter(({ command }) => command.endsWith('watcher.mjs'));
  const [watcher] = watchers();
  await save(greeting('welcome'), /^reloaded/m);
  expect(watchers()).toEqual([watcher]);
  await touch('b');
  await dev.printed(/greet: welcome/);
  expect((await kube().get(HELLO))?.data).toEqual({ greeting: 'welcome' });

  // A broken save shows its fault and keeps the last good build, until the missing file appears.
  const broken = greet({ imports: `import '../lib/later.ts';` });
  await save({ 'functions/greet.ts': broken }, /^not reloaded.*\n {2}functions\/greet.ts: line 4: .*later/m);
  await kube().create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop', labels: { team: 'b' } } });
  await dev.printed(/done .*Namespace\/shop/);
  await save({ 'lib/later.ts': 'export {};' }, /^reloaded/m);

  // The role and the queue follow the handler's settings.
  await save({ 'functions/greet.ts': greet({ verbs: ['get'], timeout: 100 }) }, /^reloaded/m);
  await touch('c');
  await dev.printed(/dead {4}greet.team modified Namespace\/billing .*"patch".* at functions\/greet.ts:12$/m);

  const { endpoint, queueUrls } = await state();
  const read = new GetQueueAttributesCommand({ QueueUrl: queueUrls.greet, AttributeNames: ['All'] });
  const { Attributes } = await emulatorClients(endpoint).sqs.send(read);
  expect(Attributes).toMatchObject({ FifoQueue: 'true', VisibilityTimeout: '135' });
  expect(JSON.parse(Attributes!.RedrivePolicy!)).toEqual({
    deadLetterTargetArn: expect.stringMatching(/-dlq.fifo$/),
    maxReceiveCount: 1000,
  });

  // A removed handler loses its processes and its role.
  const name = `${(await state()).deployment}:fn:greet`;
  const role = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', name };
  const instances = () => dev.descendants().filter(({ command }) => command.includes('bootstrap.js'));
  expect(await kube().get(role)).toBeDefined();
  expect(instances()).not.toEqual([]);

  await save({ 'functions/greet.ts': null }, /^reloaded: 0 functions/m);
  expect(await kube().get(role)).toBeUndefined();
  expect(instances()).toEqual([]);
  expect((await state()).queueUrls).toEqual({});
});

test('a second dev on the same state folder is refused, and changes nothing', async () => {
  const before = readFileSync(join(stateDir, 'dev.json'), 'utf8');
  const { code, stderr } = await runCli(['dev', '--project', project.dir]);
  expect(stderr).toMatch(new RegExp(`^error: Another hookline dev \\(process ${dev.child.pid}\\).*--state\\n$`));
  expect(code).toBe(1);
  expect(readFileSync(join(stateDir, 'dev.json'), 'utf8')).toBe(before);
});
