import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { connect } from 'node:net';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { rootCertificates } from 'node:tls';
import { promisify } from 'node:util';
import { SendMessageCommand } from '@aws-sdk/client-sqs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { installCondaPackages } from '../../local/programs/conda.ts';
import { createTempDir } from '../../core/process/leftovers.ts';
import { createSqsClient } from '../../core/aws/sqs.ts';
import { KubeTransport } from '../../core/kube/transport.ts';

const run = promisify(execFile);

async function listen(server) {
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return { port: server.address().port, sockets };
}

describe.each([
  [
    'the Kubernetes transport',
    (server) => {
      const transport = new KubeTransport({ access: async () => ({ server, options: {} }), forget() {} });
      return () => transport.json({ path: '/api' });
    },
  ],
  [
    'an AWS client',
    (server) => {
      const env = {
        AWS_ENDPOINT_URL: server,
        AWS_REGION: 'us-east-1',
        AWS_ACCESS_KEY_ID: 'a',
        AWS_SECRET_ACCESS_KEY: 'b',
      };
      for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
      onTestFinished(() => void vi.unstubAllEnvs());
      const sqs = createSqsClient();
      return () => sqs.send(new SendMessageCommand({ QueueUrl: 'queue', MessageBody: 'text' }));
    },
  ],
])('%s', (_, clientOf) => {
  test('reuses a connection, but none that was open before a freeze', async () => {
    // As in a freeze, the wall clock jumps and no timer fires.
    vi.useFakeTimers({ toFake: ['Date'] });
    onTestFinished(() => void vi.useRealTimers());
    const used = [];
    const server = http.createServer({ keepAliveTimeout: 0 }, (request, response) => {
      used.push(request.socket);
      response.end('{}');
    });
    const call = clientOf(`http://127.0.0.1:${(await listen(server)).port}`);
    await Promise.all([call(), call(), call(), call()]);
    const warm = used.splice(0);

    vi.setSystemTime(Date.now() + 5000);
    await call();
    expect(warm.includes(used.pop())).toBe(true);

    vi.setSystemTime(Date.now() + 600_000);
    await Promise.all([call(), call()]);
    expect(used.map((socket) => warm.includes(socket))).toEqual([false, false]);
  });
});

test.for([
  ['GET', undefined, 2],
  ['PATCH', 'application/apply-patch+yaml', 2],
  ['POST', undefined, 1],
  ['PATCH', 'application/json-patch+json', 1],
] as const)('%s %s is sent %i times when a used connection is reset', async ([method, contentType, times]) => {
  let received = 0;
  const server = http.createServer((request, response) => {
    if (request.url === '/reset' && ++received === 1) request.socket.destroy();
    else response.end('{}');
  });
  const access = { server: `http://127.0.0.1:${(await listen(server)).port}`, options: {} };
  const transport = new KubeTransport({ access: async () => access, forget() {} });
  await transport.json({ path: '/api' });
  const answer = await transport.json({ method, contentType, path: '/reset' }).catch(() => undefined);
  expect([received, answer]).toEqual([times, times === 2 ? {} : undefined]);
});

const CREDENTIALS = `<Credentials><AccessKeyId>a</AccessKeyId><SecretAccessKey>b</SecretAccessKey>
  <SessionToken>c</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials>`;

test('on Node 24, every call goes through the proxy, but those to a host in NO_PROXY', async () => {
  const bin = await installCondaPackages(['nodejs=24']);
  const { path: dir } = await createTempDir('proxy');
  const [key, cert, token, otherCa] = ['key.pem', 'cert.pem', 'token', 'other.pem'].map((name) => join(dir, name));
  const names = 'subjectAltName=DNS:aws.localhost,DNS:kube.localhost,DNS:fetch.localhost,IP:127.0.0.1';
  const flags = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test'.split(' ');
  await run(join(bin, 'openssl'), [...flags, '-addext', names, '-keyout', key, '-out', cert]);
  writeFileSync(token, 'token');
  writeFileSync(otherCa, rootCertificates[0]);

  const tunnels = new Set();
  const routes = {};
  const { port } = await listen(
    https.createServer({ key: readFileSync(key), cert: readFileSync(cert) }, async (request, response) => {
      const action = /^Action=(\w+)|&Action=(\w+)/.exec(String(await buffer(request)))?.findLast(Boolean);
      const name = action ?? request.headers['x-amz-target']?.split('.')[1] ?? request.url.split('?')[0];
      const route = tunnels.has(request.socket.remotePort) ? 'proxy' : 'direct';
      routes[name] = [...new Set([...(routes[name] ?? []), route])];
      const xml = `<${action}Response><${action}Result>${CREDENTIALS}</${action}Result></${action}Response>`;
      response.end(action ? xml : request.method === 'PUT' ? '' : '{}');
    }),
  );
  const proxy = await listen(
    http.createServer().on('connect', ({ url }, client) => {
      if (url.startsWith('silent.')) return;
      if (url.startsWith('refused.')) return client.end('HTTP/1.1 403 Forbidden\r\n\r\n');
      const onward = connect(port, '127.0.0.1', () => {
        tunnels.add(onward.localPort);
        client.write('HTTP/1.1 200 OK\r\n\r\n');
        client.pipe(onward).pipe(client);
      }).on('error', () => client.destroy());
    }),
  );

  const env = {
    PORT: String(port),
    OTHER_CA: otherCa,
    NODE_EXTRA_CA_CERTS: cert,
    NODE_USE_ENV_PROXY: '1',
    HTTPS_PROXY: `http://127.0.0.1:${proxy.port}`,
    NO_PROXY: '127.0.0.1',
    AWS_ENDPOINT_URL: `https://aws.localhost:${port}`,
    AWS_REGION: 'us-east-1',
    AWS_ROLE_ARN: 'arn:aws:iam::111111111111:role/watcher',
    AWS_WEB_IDENTITY_TOKEN_FILE: token,
    AWS_CONFIG_FILE: devNull,
    AWS_SHARED_CREDENTIALS_FILE: devNull,
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  const args = ['--import', 'tsx', join(import.meta.dirname, 'proxy-client.ts')];
  const { stdout } = await run(join(bin, 'node'), args, { env, timeout: 80_000 });
  expect(JSON.parse(stdout)).toEqual({
    ...Object.fromEntries(['sqs', 's3', 'pipeline', 'kube', 'fetch', 'direct'].map((name) => [name, 'ok'])),
    otherCa: expect.stringContaining('self-signed certificate'),
    refused: expect.stringContaining('403 Forbidden'),
    silent: expect.stringMatching(/No answer from the API server.*(silent|timed out)/),
    aborted: expect.stringContaining('aborted'),
  });
  const proxied = ['AssumeRoleWithWebIdentity', 'SendMessage', '/bucket/key', 'AssumeRole', 'StartPipelineExecution'];
  expect(routes).toEqual({
    ...Object.fromEntries([...proxied, '/api', '/fetched'].map((name) => [name, ['proxy']])),
    '/direct': ['direct'],
  });
}, 180_000);
