import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { pack } from './pack.ts';

const sha256 = (bytes: Buffer) => `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
export const LOGIN = { username: 'ada', password: 'correct-horse' };

/** Serves charts as an index at `/open`, as one that wants a login at `/private`, and as an OCI registry that does too. */
export async function startRepository() {
  const charts = new Map<string, { name: string; version: string; archive: Buffer }>();
  const requests: string[] = [];

  function answer(path: string): [type: string, body: Buffer] | undefined {
    const json = (value: unknown, type = 'application/json'): [string, Buffer] => [
      type,
      Buffer.from(JSON.stringify(value)),
    ];
    if (path === '/v2/') return json({});
    if (path === '/token') return json({ token: 'granted' });
    const entries: Record<string, object[]> = {};
    for (const [file, { name, version, archive }] of charts) {
      (entries[name] ??= []).push({ apiVersion: 'v2', name, version, urls: [file] });
      const [, config] = json({ apiVersion: 'v2', name, version });
      const part = (mediaType: string, bytes: Buffer) => ({ mediaType, digest: sha256(bytes), size: bytes.length });
      const manifest = json(
        {
          schemaVersion: 2,
          config: part('application/vnd.cncf.helm.config.v1+json', config),
          layers: [part('application/vnd.cncf.helm.chart.content.v1.tar+gzip', archive)],
        },
        'application/vnd.oci.image.manifest.v1+json',
      );
      const base = `/v2/charts/${name}`;
      if ([version, sha256(manifest[1])].some((tag) => path === `${base}/manifests/${tag}`)) return manifest;
      const blob = [config, archive].find((bytes) => path === `${base}/blobs/${sha256(bytes)}`);
      if (blob || path.endsWith(`/${file}`)) return ['application/octet-stream', blob ?? archive];
    }
    const listed = /^\/v2\/charts\/(.*)\/tags\/list$/.exec(path)?.[1];
    const tags = [...charts.values()].filter(({ name }) => name === listed).map(({ version }) => version);
    if (listed) return json({ name: listed, tags });
    return path.endsWith('/index.yaml') ? json({ apiVersion: 'v1', entries }) : undefined;
  }

  const authorization = `Basic ${btoa(`${LOGIN.username}:${LOGIN.password}`)}`;
  const server = createServer(({ url = '', headers }, response) => {
    requests.push(url);
    // As the large registries do, this part wants a token from a service that takes the login.
    const wantsToken = url.startsWith('/v2/charts/tagged/');
    if (!url.startsWith('/open/') && headers.authorization !== (wantsToken ? 'Bearer granted' : authorization)) {
      const forToken = `Bearer realm="http://${headers.host}/token",service="charts",scope="repository:charts/tagged:pull"`;
      return response.writeHead(401, { 'www-authenticate': wantsToken ? forToken : 'Basic realm="charts"' }).end();
    }
    if (url.endsWith('/tags/list')) {
      const link = `<${url}?last=latest>; rel="next"`;
      return response.writeHead(200, { 'content-type': 'application/json', link }).end('{"tags": ["latest"]}');
    }
    const [type, body] = answer(url.split('?')[0]!) ?? [];
    if (!body) return response.writeHead(404).end();
    const described = { 'content-type': type, 'content-length': body.length, 'docker-content-digest': sha256(body) };
    response.writeHead(200, described).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    host: `127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    /** Resolves to the archive's digest. */
    publish(name: string, version: string, files: Record<string, string | Buffer>) {
      const archive = pack(name, { 'Chart.yaml': `apiVersion: v2\nname: ${name}\nversion: ${version}\n`, ...files });
      charts.set(`${name}-${version}.tgz`, { name, version, archive });
      return sha256(archive);
    },
    stop: () => new Promise((resolve) => server.close(resolve).closeAllConnections()),
  };
}
