import { once } from 'node:events';
import fs, { mkdirSync, readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { join } from 'node:path';
import { afterEach, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { createTempDir } from '../../core/process/leftovers.ts';
import { kubeconfigPath } from '../../engines/shell/common/environment.ts';
import { SERVICE_ACCOUNT } from '../../engines/shell/common/in-cluster-login.ts';
import { KubeTransport } from '../../core/kube/transport.ts';
import { clusterCredentials } from '../../runtime/services/cluster-credentials.ts';
import { openClusterAccess } from '../../engines/shell/run/cluster-access.ts';
import { SecretMask } from '../../core/lib/secret-mask.ts';
import { createCertificate } from '../support/certificate.ts';

let first, second, api, aws;

async function listen(server, scheme: string) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `${scheme}://127.0.0.1:${server.address().port}`;
}

async function startApi(certificate) {
  const requests = [];
  const server = https.createServer(certificate, (request, response) => {
    requests.push(request.method);
    if (request.url === '/drop') request.socket.destroy();
    else response.end('{"answered":true}');
  });
  function signWith(other) {
    server.setSecureContext(other);
    server.closeAllConnections();
  }
  return { url: await listen(server, 'https'), requests, signWith, stop: () => server.close().closeAllConnections() };
}

const stubEnv = (variables) => Object.entries(variables).forEach(([name, value]) => vi.stubEnv(name, value));
const pass = (seconds: number) => vi.advanceTimersByTime(seconds * 1000);

async function connect() {
  const credentials = await clusterCredentials();
  const transport = new KubeTransport(credentials);
  onTestFinished(() => transport.close());
  return { credentials, post: (path = '/') => transport.json({ method: 'POST', path, body: {} }) };
}

/** The CAs that kubectl and Helm would find in a run's kubeconfig, and that a script would find in its ca.crt. */
async function programsTrust(credentials) {
  const { path: root } = await createTempDir('run');
  mkdirSync(join(root, SERVICE_ACCOUNT), { recursive: true });
  const run = { workspace: { root }, runDir: root, namespace: 'default' };
  onTestFinished((await openClusterAccess({ credentials, mask: new SecretMask() }, run)).close);
  return () => [
    atob(JSON.parse(readFileSync(kubeconfigPath(root), 'utf8')).clusters[0].cluster['certificate-authority-data']),
    readFileSync(join(root, SERVICE_ACCOUNT, 'ca.crt'), 'utf8'),
  ];
}

beforeAll(async () => {
  [first, second] = await Promise.all([createCertificate(), createCertificate()]);
});

beforeEach(async () => {
  vi.useFakeTimers({ toFake: ['performance', 'setInterval', 'clearInterval'] });
  api = await startApi(first);
  aws = { calls: 0, status: 200, body: {} };
  const server = http.createServer((_, response) => {
    aws.calls++;
    response.writeHead(aws.status).end(JSON.stringify(aws.body));
  });
  stubEnv({
    AWS_ENDPOINT_URL: await listen(server, 'http'),
    AWS_REGION: 'eu-west-1',
    AWS_ACCESS_KEY_ID: 'test',
    AWS_SECRET_ACCESS_KEY: 'test',
    AWS_PROFILE: undefined,
    HOOKLINE_KUBECONFIG: undefined,
    KUBERNETES_SERVICE_HOST: undefined,
  });
});

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

describe('a function on EKS', () => {
  const describeAs = (endpoint: string, bundle: string) =>
    (aws.body = { cluster: { status: 'ACTIVE', endpoint, certificateAuthority: { data: btoa(bundle) } } });

  beforeEach(() => {
    stubEnv({ HOOKLINE_EKS_CLUSTER: 'prod', HOOKLINE_EKS_ENDPOINT: api.url, HOOKLINE_EKS_CA: btoa(first.cert) });
    describeAs(api.url, first.cert + second.cert);
  });

  test('asks EKS only once its CA fails, and once for all requests, none of which fails', async () => {
    const { post } = await connect();
    await post();
    expect(aws.calls).toBe(0);
    api.signWith(second);
    await Promise.all([post(), post(), post()]);
    expect([aws.calls, api.requests.length]).toEqual([1, 4]);
  });

  test('follows the cluster to a new address', async () => {
    const moved = await startApi(second);
    api.stop();
    describeAs(moved.url, second.cert);
    expect(await (await connect()).post()).toEqual({ answered: true });
  });

  test('asks at once if the deploy gave it no address', async () => {
    stubEnv({ HOOKLINE_EKS_ENDPOINT: '', HOOKLINE_EKS_CA: '' });
    expect(await (await connect()).post()).toEqual({ answered: true });
  });

  test('does not send a request twice that may have arrived', async () => {
    await expect((await connect()).post('/drop')).rejects.toThrow('No answer');
    expect(api.requests).toEqual(['POST']);
  });

  test('trusts no CA that EKS does not name, and does not ask at every failure', async () => {
    describeAs(api.url, first.cert);
    api.signWith(second);
    const { post } = await connect();
    for (let tries = 0; tries < 3; tries++) await expect(post()).rejects.toThrow('certificate');
    expect([aws.calls, api.requests.length]).toEqual([1, 0]);

    describeAs(api.url, second.cert);
    pass(11);
    expect(await post()).toEqual({ answered: true });
  });

  test('gives its programs the current CAs, also during a long run', async () => {
    const { credentials } = await connect();
    await programsTrust(credentials);
    const trusted = await programsTrust(credentials);
    expect(trusted()).toEqual(Array(2).fill(first.cert + second.cert));
    expect(aws.calls).toBe(1);

    describeAs(api.url, second.cert);
    pass(6 * 60);
    await expect.poll(trusted).toEqual(Array(2).fill(second.cert));
  });

  test('runs its programs with the CA that it has while EKS throttles', async () => {
    aws.status = 429;
    const trusted = await programsTrust((await connect()).credentials);
    expect(aws.calls).toBeGreaterThan(0);
    expect(trusted()).toEqual(Array(2).fill(first.cert));
  });
});

describe('a function with a stored kubeconfig', () => {
  function store({ cert }) {
    const kubeconfig = {
      'current-context': 'a',
      contexts: [{ name: 'a', context: { cluster: 'a', user: 'a' } }],
      clusters: [{ name: 'a', cluster: { server: api.url, 'certificate-authority-data': btoa(cert) } }],
      users: [{ name: 'a', user: { token: 'token' } }],
    };
    aws.body = { SecretString: JSON.stringify(kubeconfig) };
  }

  beforeEach(() => {
    stubEnv({ HOOKLINE_KUBECONFIG_SECRET: 'kubeconfig' });
    store(first);
  });

  test('reads it again when its CA fails', async () => {
    const { post } = await connect();
    await post();
    pass(11);
    api.signWith(second);
    store(second);
    expect(await post()).toEqual({ answered: true });
  });

  test('reads it again for its programs, which cannot report a failure', async () => {
    const { credentials } = await connect();
    await programsTrust(credentials);
    store(second);
    pass(6 * 60);
    expect((await programsTrust(credentials))()).toEqual(Array(2).fill(second.cert));
  });
});

test("a pod follows the kubelet's ca.crt", async () => {
  const files = { token: 'token', 'ca.crt': first.cert };
  const read = fs.readFileSync;
  vi.spyOn(fs, 'readFileSync').mockImplementation(
    (path, options) => files[String(path).replace(`${SERVICE_ACCOUNT}/`, '')] ?? read(path, options),
  );
  stubEnv({ KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: new URL(api.url).port });
  const { post } = await connect();
  await post();
  files['ca.crt'] += second.cert;
  pass(61);
  api.signWith(second);
  expect(await post()).toEqual({ answered: true });
});
