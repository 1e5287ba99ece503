import { readFile } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { openBucket } from '../../core/aws/bucket.ts';
import { webhookPlanName, webhookServerName } from '../../core/cluster-objects/names.ts';
import { CONFIGURATION_KINDS } from '../../core/cluster-objects/webhooks.ts';
import { CERTIFICATES_KEY, certificatesIn } from '../../webhooks/certificate-set.ts';
import { startTestPipeline, type TestPipeline } from '../support/pipeline.ts';
import { admissionReview, configMap, namespace, post, registered } from './support.ts';

const policy = (body: string) =>
  `import { defineAdmission, deny } from 'hookline';\nexport default defineAdmission({${body}});`;
const CONFIG_MAPS = `for: { apiVersion: 'v1', kind: 'ConfigMap' }`;
const MISBEHAVE = `timeout: 2, async validate({ data }) {
  if (data?.do === 'throw') throw new Error('the code is wrong');
  if (data?.do === 'exit') process.exit(1);
  if (data?.do === 'hang') await new Promise(() => {});
  if (data?.do === 'spin') for (;;);
  if (data?.do === 'false') return false;
}`;

const FILES = {
  'functions/team.ts':
    policy(`${CONFIG_MAPS}, namespaceLabels: 'stage=prod', operations: ['create', 'update', 'delete'],
    matchConditions: [{ name: 'not-free', expression: 'request.name != "free"' }],
    rules: [{ apiGroups: [''], resources: ['configmaps'], verbs: ['create', 'patch'], namespaces: ['default'] }],
    mutate(map) { (map.metadata.labels ??= {})['example.com/checked'] = 'yes'; },
    async validate(map, { request, warn, kube }) {
      if (request.operation === 'DELETE') return map.data?.keep ? deny('it is kept') : undefined;
      warn('seen ' + map.metadata.labels['example.com/checked'] + '\\nby ' + request.userInfo.username);
      if (map.data?.note) await kube.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: 'default', name: map.data.note } });
      if (!map.metadata.labels.team) return deny('add a team label');
    }`),
  'functions/trial.ts': policy(
    `${CONFIG_MAPS}, labels: 'trial', enforce: false, validate: () => deny('would be refused')`,
  ),
  'functions/closed.ts': policy(`${CONFIG_MAPS}, labels: 'policy=closed', ${MISBEHAVE}`),
  'functions/open.ts': policy(`${CONFIG_MAPS}, labels: 'policy=open', failurePolicy: 'ignore', ${MISBEHAVE}`),
  'functions/secrets.ts': policy(`for: { apiVersion: 'v1', kind: 'Secret' }, namespaces: ['default'],
    validate(secret, { log }) {
      log.info('saw', { secret });
      console.log(atob(secret.data.password));
      if (secret.metadata.name === 'throws') throw new Error('bad ' + atob(secret.data.password));
      return deny('weak: ' + atob(secret.data.password));
    }`),
  'functions/counters.ts': policy(`for: { apiVersion: 'example.com/v1', kind: 'Counter' },
    mutate({ spec }) { spec.list.unshift({ first: true }); spec.copy = spec.big; spec.type = typeof spec.big; }`),
};

let rig: TestPipeline;
beforeAll(async () => {
  const example = await readFile(new URL('../../examples/functions/pinned-images.ts', import.meta.url), 'utf8');
  rig = await startTestPipeline({ ...FILES, 'functions/pinned-images.ts': example });
  await rig.kube.create(namespace('prod', { stage: 'prod', 'hookline.dev/pinned-images': 'true' }));
});
afterAll(() => rig?.stop());

async function create(object: ReturnType<typeof configMap>, query = {}) {
  const path = `/api/v1/namespaces/${object.metadata.namespace}/configmaps`;
  const response = await rig.transport.open({ method: 'POST', path, query, body: object });
  return { stored: JSON.parse(await text(response)), warning: response.headers.warning };
}
const reviewsOf = (subject: string) => rig.reviews.filter((review) => review.subject.endsWith(subject));

describe('a policy', () => {
  test('mutates, then validates what it mutated, and warns', async () => {
    const { stored, warning } = await create(configMap('prod', 'good', {}, { team: 'a' }));
    expect(stored.metadata.labels).toEqual({ team: 'a', 'example.com/checked': 'yes' });
    expect(warning).toMatch(/^299 - "seen yes by \S+"$/);
  });

  test('denies with its message, and reports it', async () => {
    await expect(create(configMap('prod', 'bad'))).rejects.toMatchObject({
      status: 403,
      message: 'admission webhook "team.hookline.dev" denied the request: add a team label',
    });
    await expect
      .poll(() => reviewsOf('prod/bad'))
      .toMatchObject([
        { hook: 'team', type: 'mutating', outcome: 'allowed', subject: 'CREATE ConfigMap/prod/bad' },
        { hook: 'team', type: 'validating', outcome: 'denied', reason: 'add a team label' },
      ]);
  });

  test('is not asked about what its selectors and conditions leave out', async () => {
    for (const object of [configMap('default', 'elsewhere'), configMap('prod', 'free')]) {
      expect((await create(object)).stored.metadata.labels).toBeUndefined();
    }
  });

  test('gets the old object for a deletion', async () => {
    const kept = await rig.kube.create(configMap('prod', 'kept', { keep: 'yes' }, { team: 'a' }));
    await expect(rig.kube.delete(kept)).rejects.toThrow('it is kept');
    await rig.kube.patch(kept, { data: null });
    expect(await rig.kube.delete(kept)).toBe(true);
  });

  test('writes nothing on a dry run', async () => {
    await create(configMap('prod', 'dry', { note: 'from-dry' }, { team: 'a' }), { dryRun: 'All' });
    await create(configMap('prod', 'wet', { note: 'from-wet' }, { team: 'a' }));
    expect(await rig.kube.get(configMap('default', 'from-dry'))).toBeUndefined();
    expect(await rig.kube.get(configMap('default', 'from-wet'))).toBeDefined();
  });

  test('that is not enforced only warns', async () => {
    expect((await create(configMap('default', 'tried', {}, { trial: 'yes' }))).warning).toContain('would be refused');
    await expect.poll(() => reviewsOf('default/tried')).toMatchObject([{ outcome: 'notEnforced' }]);
  });

  test('keeps 64-bit integers and unknown fields, also where it moves them', async () => {
    const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
    const versions = [{ name: 'v1', served: true, storage: true, schema }];
    await rig.kube.apply({
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: 'counters.example.com' },
      spec: { group: 'example.com', scope: 'Cluster', names: { kind: 'Counter', plural: 'counters' }, versions },
    });
    const path = '/apis/example.com/v1/counters';
    await expect.poll(() => rig.transport.json({ path }).catch(() => undefined)).toBeDefined();
    const spec = '{"big":9007199254740993,"list":[{"n":-9223372036854775807}],"odd/key~":1.5}';
    const body = `{"apiVersion":"example.com/v1","kind":"Counter","metadata":{"name":"one"},"spec":${spec}}`;
    const { access } = rig.pipeline.cluster;
    const ca = Buffer.from(access.cluster['certificate-authority-data'] as string, 'base64').toString();
    const headers = { Authorization: `Bearer ${access.user.token as string}`, 'Content-Type': 'application/json' };
    expect((await post({ url: access.cluster.server + path, ca }, body, headers)).status).toBe(201);
    expect(await text(await rig.transport.open({ path: `${path}/one` }))).toContain(
      '"spec":{"big":9007199254740993,"copy":9007199254740993,"list":[{"first":true},{"n":-9223372036854775807}],"odd/key~":1.5,"type":"bigint"}',
    );
  });
});

describe('failurePolicy decides', () => {
  test.concurrent.for([
    ['throw', 'failed: its log says why'],
    ['false', 'failed: its log says why'],
    ['exit', 'could not be run'],
    ['hang', 'failed: its log says why'],
    ['spin', 'did not answer in time'],
  ])('when the code is told to %s', async ([action, answer], { expect }) => {
    // The message shows that the answer is the listener's, and not the API server's own timeout.
    const either = new RegExp(
      `failed calling webhook.*The Hookline function closed (${answer}|did not answer in time)$`,
    );
    await expect(
      create(configMap('default', `closed-${action}`, { do: action! }, { policy: 'closed' })),
    ).rejects.toThrow(either);
    await create(configMap('default', `open-${action}`, { do: action! }, { policy: 'open' }));
  });
});

describe('the listener', () => {
  const review = admissionReview(configMap('prod', 'forged'));

  test('runs nothing for a path that it has not signed', async () => {
    const { url, ca } = await registered(rig.kube, 'trial.hookline.dev');
    const forged = [
      url.slice(0, url.lastIndexOf('/')),
      url.replace(/\w{32}$/, '0'.repeat(32)),
      url.replaceAll('trial', 'team'),
    ];
    for (const other of forged) expect((await post({ url: other, ca }, review)).status).toBe(404);
    expect((await post({ url, ca }, review)).body.response).toMatchObject({ uid: 'u1', allowed: true });
    await expect.poll(() => rig.reviews.filter(({ user }) => user === 'someone')).toMatchObject([{ hook: 'trial' }]);
  });

  test('refuses a body that is malformed or too large, without quoting or reading it', async () => {
    const target = await registered(rig.kube, 'trial.hookline.dev');
    for (const body of ['', '{"hunter2', '[]', '{"kind":"AdmissionReview"}']) {
      expect(await post(target, body)).toMatchObject({
        status: 400,
        body: { message: 'The body is not an AdmissionReview' },
      });
    }
    // The rest of this body never comes.
    expect((await post(target, '{', { 'Content-Length': 8_000_000 })).status).toBe(413);
  });

  test("keeps a Secret's values out of the log, the queues and the bucket", async () => {
    const password = 'correct-horse-battery';
    const secret = (name: string) => ({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { namespace: 'default', name },
      stringData: { password },
    });
    await expect(rig.kube.create(secret('weak'))).rejects.toThrow(`weak: ${password}`);
    await expect(rig.kube.create(secret('throws'))).rejects.toThrow(/secrets failed: its log says why$/);
    await expect.poll(() => reviewsOf('default/throws')).toMatchObject([{ outcome: 'failed', reason: 'bad ***' }]);
    const bucket = openBucket(rig.pipeline.state.bucket, rig.pipeline.aws.s3);
    const stored = await Promise.all((await bucket.list('')).map((key) => bucket.read(key)));
    const everything = [...rig.lines.map(({ json }) => json), ...stored].join('\n');
    expect(everything).toContain('"msg":"saw"');
    for (const form of [password, btoa(password)]) expect(everything).not.toContain(form);
    await rig.settle();
    expect([rig.runs, await rig.deadLetters()]).toEqual([[], []]);
  });

  test('fails no write through a rotation, and retires the old paths after two', async () => {
    const { deployment, namespace: own } = rig.pipeline.state;
    const ref = { apiVersion: 'v1', kind: 'Secret', namespace: own, name: webhookServerName(deployment) } as const;
    const read = async () => certificatesIn((await rig.kube.get(ref))!)!;
    const first = await registered(rig.kube, 'trial.hookline.dev');
    let writes = 0;
    async function rotate() {
      const before = await read();
      const { url } = await registered(rig.kube, 'trial.hookline.dev');
      const aged = { ...before, next: { ...before.next, createdAt: before.next.createdAt - 31 * 86_400_000 } };
      await rig.kube.patch(ref, { data: { [CERTIFICATES_KEY]: btoa(JSON.stringify(aged)) } });
      let failure: unknown;
      await expect
        .poll(async () => {
          const object = configMap('prod', `during-${writes++}`, {}, { team: 'a' });
          await create(object).catch((error: unknown) => (failure ??= error));
          return (await registered(rig.kube, 'trial.hookline.dev')).url;
        })
        .not.toBe(url);
      expect(failure).toBeUndefined();
      expect(await read()).toMatchObject({
        previous: { cert: before.current.cert },
        current: { cert: before.next.cert },
      });
    }
    await rotate();
    // A new connection, from an API server that has yet to learn of the rotation.
    expect((await post(first, admissionReview({ kind: 'Late' }).replace('someone', 'late'))).status).toBe(200);
    await rotate();
    const { ca } = await registered(rig.kube, 'trial.hookline.dev');
    expect((await post({ url: first.url, ca }, review)).status).toBe(404);
  });
});

test('the example refuses loose images, but lets a Pod that has one change', async () => {
  const pod = (where: string, image: string) => ({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { namespace: where, generateName: 'web-' },
    spec: { containers: [{ name: 'web', image }] },
  });
  for (const image of ['web', 'web:latest', 'registry.example.com:5000/web']) {
    await expect(rig.kube.create(pod('prod', image))).rejects.toThrow(`Give ${image} a digest`);
  }
  await rig.kube.create(pod('prod', 'registry.example.com:5000/web:1.2'));
  await rig.kube.create(namespace('later'));
  const old = await rig.kube.create(pod('later', 'web'));
  await rig.kube.apply(namespace('later', { 'hookline.dev/pinned-images': 'true' }));
  await expect
    .poll(() =>
      rig.kube.create(pod('later', 'web')).then(
        () => 'allowed',
        () => 'denied',
      ),
    )
    .toBe('denied');
  await rig.kube.patch(old, { metadata: { labels: { a: 'b' } } });
});

test('a reload adds and removes webhooks, and a deleted configuration stays deleted until then', async () => {
  const { deployment, namespace: own } = rig.pipeline.state;
  const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace: 'prod', generateName: 'a-' } };
  const refusing = (message: string) =>
    policy(`for: { apiVersion: 'v1', kind: 'ServiceAccount' }, validate: () => deny('${message}')`);
  await rig.update({ 'functions/accounts.ts': refusing('first') });
  await expect(rig.kube.create(account)).rejects.toThrow('first');

  const configuration = { ...CONFIGURATION_KINDS.validating, name: `${deployment}.accounts` };
  await rig.kube.delete(configuration);
  // Any change to the Secret brings the registrar's next pass forward.
  const secret = { apiVersion: 'v1', kind: 'Secret', namespace: own, name: webhookServerName(deployment) };
  await rig.kube.patch(secret, { metadata: { annotations: { touched: 'yes' } } });
  const plan = configMap(own, webhookPlanName(deployment));
  await expect
    .poll(async () => (await rig.kube.get(plan))?.data?.['status.json'])
    .toContain('"name":"accounts","health":"removed"');
  await rig.kube.create(account);

  await rig.update({ 'functions/accounts.ts': refusing('second') });
  await expect(rig.kube.create(account)).rejects.toThrow('second');
  const notCel = policy(`${CONFIG_MAPS}, matchConditions: [{ name: 'a', expression: 'nonsense(' }], validate() {}`);
  await expect(rig.update({ 'functions/accounts.ts': notCel })).rejects.toThrow(
    /^accounts: .*nonsense.*compilation failed/m,
  );
  // The build imports the file too, without that variable.
  const broken = `if (process.env.HOOKLINE_QUEUE_URL) throw new Error('thrown on import');\n${refusing('third')}`;
  await expect(rig.update({ 'functions/accounts.ts': broken })).rejects.toThrow(/^accounts: .*could not be run/m);
  expect(rig.logs.some(({ msg }) => msg.includes('thrown on import'))).toBe(true);
  await rig.update({ 'functions/accounts.ts': null });
  expect(await rig.kube.get(configuration)).toBeUndefined();
});
