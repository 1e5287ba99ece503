// The hook's code against a real registry. rollout.test.ts runs it as a hook, in a cluster.
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from 'vitest';
import { emulatorVariables } from '../../local/aws/clients.ts';
import { PermanentFailure } from '../../core/contract/outcomes.ts';
import hook from '../../modules/global-hooks/follow-registry.ts';
import { parseValues } from '../../modules/global-hooks/lib/artifact.ts';
import { loginIn } from '../../modules/global-hooks/lib/login.ts';
import { recordingLog } from '../operate/support.ts';
import { listen, LOGIN, startRegistry } from './registry.ts';

const registries = {};
const dockerConfig = (server: string, entry: object) => ({
  '.dockerconfigjson': btoa(JSON.stringify({ auths: { 'other.example.com': { auth: btoa('a:b') }, [server]: entry } })),
});

/** A cluster's global values, and ticks of the hook on them. */
function following(registry, settings = {}, login = LOGIN) {
  const values = { followRegistry: { repository: registry.repository, plainHttp: true, secret: 'pull', ...settings } };
  const { log, records } = recordingLog();
  const get = vi.fn(async ({ name }) => (name === 'pull' ? { data: dockerConfig(registry.host, login) } : undefined));
  const metrics = { count: vi.fn() };
  const context = { values, log, metrics, kube: { get }, namespace: 'hookline', signal: new AbortController().signal };
  const tick = () => hook.run({}, context);
  /** The error of a tick that is dead-lettered. */
  async function fault() {
    const error = await tick().catch((thrown) => thrown);
    expect(error).toBeInstanceOf(PermanentFailure);
    return error.message;
  }
  return { values, records, get, metrics, tick, fault };
}

beforeAll(async () => {
  for (const scheme of ['basic', 'token']) registries[scheme] = await startRegistry(scheme);
}, 600_000);

beforeEach(() => {
  vi.stubEnv('HOOKLINE_CLUSTER', JSON.stringify({ name: 'eu-1', stage: 'canary' }));
  return () => vi.unstubAllEnvs();
});

afterAll(() => Promise.all(Object.values(registries).map((registry) => registry.stop())));

test('does nothing until it is configured', async () => {
  const cluster = following(registries.basic);
  delete cluster.values.followRegistry;
  await cluster.tick();
  expect([cluster.values, cluster.records, cluster.get.mock.calls]).toEqual([{}, [], []]);
});

describe.each(['basic', 'token'])('with %s authentication', (scheme) => {
  test("follows its own stage's tag, forth and back", async () => {
    const registry = registries[scheme];
    const cluster = following(registry);
    const first = await registry.push('canary', { 'values.yaml': 'version: "1.0"\n' });
    await cluster.tick();
    const image = `${registry.repository}@${first}`;
    const followed = { tag: 'canary', digest: first, image, values: { version: '1.0' } };
    expect(cluster.values.followed).toEqual(followed);

    await registry.push('production', { 'values.yaml': 'version: "9"' });
    await cluster.tick();
    expect([cluster.values.followed, cluster.records.length]).toEqual([followed, 1]);

    const second = await registry.push('canary', { 'rootfs.tar': 'an image' });
    await cluster.tick();
    expect(cluster.values.followed).toEqual({
      tag: 'canary',
      digest: second,
      image: `${registry.repository}@${second}`,
    });
    await registry.push('canary', { 'values.yaml': 'version: "1.0"\n' });
    await cluster.tick();
    expect(cluster.values.followed).toEqual(followed);
    for (const secret of [LOGIN.password, ...registry.issuedTokens]) {
      expect(JSON.stringify([cluster.records, cluster.values])).not.toContain(secret);
    }
  });

  test('says that a login is wrong or missing, and logs no form of it', async () => {
    const cluster = following(registries[scheme], {}, { username: 'reader', password: 'wrong-s3cret' });
    const fault = await cluster.fault();
    expect(fault).toContain('refuses the login');
    expect(JSON.stringify([fault, cluster.records])).not.toMatch(
      new RegExp(`s3cret|${btoa('reader:wrong-s3cret').slice(0, 20)}`),
    );

    const anonymous = following(registries[scheme], { secret: undefined });
    expect(await anonymous.fault()).toContain('needs a login: set global.followRegistry.secret');
  });
});

test.each([
  ['a: [hunter2', 'is not valid YAML: a bracket is not closed at line 1'],
  ['- a', 'must hold a map'],
  ['\n', 'is empty: write {}'],
  ['a: *hunter2', 'names no anchor'],
  [`a: ${'x'.repeat(70_000)}`, 'may have 65536'],
])('bad values leave the last good ones (%#)', async (content, message) => {
  const cluster = following(registries.basic, { tag: 'edited' });
  const digest = await registries.basic.push('edited', { 'values.json': '{"a":1}' });
  await cluster.tick();
  await registries.basic.push('edited', { 'values.yaml': content });
  const fault = await cluster.fault();
  expect(fault).toContain(message);
  expect(fault).not.toContain('hunter2');
  expect(cluster.values.followed).toMatchObject({ digest, values: { a: 1 } });
});

test.each([
  [{ tag: 'absent' }, 'platform/release has no absent'],
  [{ secret: 'absent' }, 'There is no Secret absent in the namespace hookline'],
  [{ plainHttp: false }, 'If it has no TLS, set plainHttp'],
  [{ repository: 'me:hunter2@registry.invalid/a' }, 'followRegistry.repository must be HOST/PATH'],
  [{ repository: 'registry.invalid/a:canary' }, 'followRegistry.repository must be HOST/PATH'],
  [{ tag: '../blobs' }, 'followRegistry.tag is not a tag'],
  [{ password: 'hunter2' }, 'followRegistry has no password'],
  [{ action: 'pipeline' }, 'add it to pipeline.startedBy'],
])('%j is a dead letter that names the fix', async (settings, message) => {
  const cluster = following(registries.basic, settings);
  const fault = await cluster.fault();
  expect(fault).toContain(message);
  expect(fault).not.toContain('hunter2');
  expect(cluster.values.followed).toBeUndefined();
});

test('an outage is logged and counted, keeps the values, and is no dead letter', async () => {
  const down = await listen((_request, response) => response.writeHead(503).end());
  const cluster = following({ host: down.host, repository: `${down.host}/platform/release` });
  cluster.values.followed = { digest: 'the last one' };
  await cluster.tick();
  down.stop();
  await cluster.tick();
  expect(cluster.records.map(({ error }) => error)).toEqual([
    expect.stringContaining('answered with status 503'),
    expect.stringContaining('Cannot reach'),
  ]);
  expect(cluster.metrics.count.mock.calls).toEqual([['RegistryErrors'], ['RegistryErrors']]);
  expect(cluster.values.followed).toEqual({ digest: 'the last one' });
});

test('starts the pipeline on a new digest, under one token for all clusters, and again if that failed', async () => {
  // No emulator has StartPipelineExecution, so the real SDK talks to a recorder.
  const starts = [];
  let isRefusing = true;
  const aws = await listen(async (request, response) => {
    const body = await text(request);
    if (body.includes('Action=AssumeRole')) {
      const credentials = '<AccessKeyId>STARTER</AccessKeyId><SecretAccessKey>s</SecretAccessKey>';
      return response.end(`<R><AssumeRoleResult><Credentials>${credentials}</Credentials></AssumeRoleResult></R>`);
    }
    if (isRefusing) return response.writeHead(400).end('{"__type":"PipelineNotFoundException","message":"gone"}');
    starts.push({
      ...JSON.parse(body),
      signer: /Credential=(\w+)\/\d+\/([\w-]+)/.exec(request.headers.authorization).slice(1),
    });
    response.end('{"pipelineExecutionId":"e-1"}');
  });
  for (const name of Object.keys(process.env))
    if (name.startsWith('AWS_ENDPOINT') || name === 'AWS_PROFILE') vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(emulatorVariables(`http://${aws.host}`))) vi.stubEnv(name, value);
  const pipeline = { name: 'HooklinePipeline', region: 'eu-west-1', role: 'arn:aws:iam::111111111111:role/start' };
  vi.stubEnv('FLEET_PIPELINE', JSON.stringify(pipeline));
  vi.setSystemTime(Date.now());

  const clusters = [1, 2].map(() => following(registries.token, { action: 'pipeline', tag: 'go' }));
  const tickAll = () => Promise.all(clusters.map((cluster) => cluster.tick()));
  const first = await registries.token.push('go', { a: '1' });
  await tickAll();
  const second = await registries.token.push('go', { a: '2' });
  expect([await clusters[0].fault(), clusters[0].values.followed.digest]).toEqual([
    'Cannot start the pipeline: gone',
    first,
  ]);

  isRefusing = false;
  await tickAll();
  await tickAll();
  vi.useRealTimers();
  aws.stop();
  const start = {
    name: 'HooklinePipeline',
    clientRequestToken: starts[0].clientRequestToken,
    signer: ['STARTER', 'eu-west-1'],
  };
  expect(starts).toEqual([start, start]);
  expect(clusters[0].records.at(-1)).toMatchObject({ msg: 'started the pipeline', digest: second, execution: 'e-1' });
});

test('a login is read as kubectl and docker write it', () => {
  const auth = btoa(`${LOGIN.username}:${LOGIN.password}`);
  expect(loginIn('s', dockerConfig('https://index.docker.io/v1/', { auth }), 'docker.io')).toEqual(LOGIN);
  expect(loginIn('s', { username: btoa('reader\n'), password: btoa(`${LOGIN.password}\n`) }, 'a.example')).toEqual(
    LOGIN,
  );
  expect(() => loginIn('s', dockerConfig('b.example', { auth }), 'a.example')).toThrow('has no login for a.example');
  expect(() => loginIn('s', { '.dockerconfigjson': btoa('hunter2') }, 'a')).toThrow(
    /^\.dockerconfigjson in the Secret s is not JSON with "auths"$/,
  );
});

test('values are read as people save them', () => {
  const yaml = 'debug: off\nsince: 2026-01-02\nname: é\n';
  const forms = [yaml, `\uFEFF${yaml.replaceAll('\n', '\r\n')}`].map((form) => Buffer.from(form));
  for (const bytes of [...forms, Buffer.from(`\uFEFF${yaml}`, 'utf16le')]) {
    expect(parseValues('values.yaml', bytes)).toEqual({ debug: false, since: '2026-01-02', name: 'é' });
  }
  expect(() => parseValues('values.yaml', Buffer.from(yaml, 'latin1'))).toThrow('is not UTF-8');
});
