// Helm lists only those of a registry's tags that are strict versions, and so none that starts with `v`.
import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { valueAt } from '../../common/json.ts';
import { helm } from './helm-command.ts';

const TIMEOUT_MS = 30_000;
const MAX_PAGES = 100;

export const isLoopback = (url: string): boolean => /^\w+:\/\/(localhost|127(\.\d+){3}|\[::1\])(:\d+)?(\/|$)/.test(url);

/** Every tag of `oci://HOST/PATH`, read with the login that Helm would use. */
export async function listTags(reference: string): Promise<string[]> {
  const [, host, path] = /^oci:\/\/([^/]+)\/(.*)$/.exec(reference)!;
  const first = `://${host === 'docker.io' ? 'registry-1.docker.io' : host}/v2/${path}/tags/list`;
  let response = await get(`https${first}`).catch((error: unknown) => {
    if (!isLoopback(reference)) throw error;
    return get(`http${first}`);
  });
  const authorization = response.status === 401 ? await answerChallenge(response, await loginFor(host!)) : undefined;
  if (authorization) response = await get(response.url, authorization);

  const tags: string[] = [];
  for (let page = 0; page < MAX_PAGES; page++) {
    tags.push(...((await bodyOf<{ tags?: string[] | null }>(response)).tags ?? []));
    const link = /<([^>]+)>; *rel="?next/.exec(response.headers.get('link') ?? '')?.[1];
    if (link === undefined) return tags;
    // The login goes to no other server.
    const { pathname, search } = new URL(link, response.url);
    response = await get(new URL(response.url).origin + pathname + search, authorization);
  }
  throw new Error(`${reference} has too many tags`);
}

function get(url: string | URL, authorization?: string): Promise<Response> {
  return fetch(url, { headers: authorization ? { authorization } : {}, signal: AbortSignal.timeout(TIMEOUT_MS) });
}

async function bodyOf<Body>(response: Response): Promise<Body> {
  if (!response.ok) throw new Error(`The registry answered with ${response.status}`);
  return (await response.json()) as Body;
}

/** A registry takes the login itself, or names a service that gives a token for it, or for no login at all. */
async function answerChallenge({ headers, url }: Response, login: string | undefined): Promise<string | undefined> {
  const challenge = headers.get('www-authenticate') ?? '';
  const basic = login && `Basic ${login}`;
  if (!/^bearer /i.test(challenge)) return basic;
  const fields = [...challenge.matchAll(/(\w+)="([^"]*)"/g)].map(([, name, value]) => [name!, value!] as const);
  const service = new URL(new Map(fields).get('realm')!);
  if (service.protocol !== 'https:' && !(isLoopback(url) && isLoopback(service.href))) return undefined;
  for (const [name, value] of fields) if (['service', 'scope'].includes(name)) service.searchParams.set(name, value);
  const body = await bodyOf<{ token?: string; access_token?: string }>(await get(service, basic));
  return `Bearer ${body.token ?? body.access_token}`;
}

/** `USER:PASSWORD` in base64, from what `helm registry login` has stored, or else `docker login`. */
async function loginFor(host: string): Promise<string | undefined> {
  const server = /^(registry-1\.)?docker\.io$/.test(host) ? 'https://index.docker.io/v1/' : host;
  const helms = (await helm(['env', 'HELM_REGISTRY_CONFIG'])).trim();
  for (const file of [helms, join(process.env.DOCKER_CONFIG ?? join(homedir(), '.docker'), 'config.json')]) {
    const login = await loginIn(file, server).catch(() => undefined);
    if (login) return login;
  }
  return undefined;
}

async function loginIn(file: string, server: string): Promise<string | undefined> {
  const config: unknown = JSON.parse(await readFile(file, 'utf8'));
  const store = valueAt(config, ['credHelpers', server]) ?? valueAt(config, ['credsStore']);
  if (typeof store !== 'string' || !store) return valueAt(config, ['auths', server, 'auth']) as string | undefined;
  const running = promisify(execFile)(`docker-credential-${store}`, ['get'], { timeout: TIMEOUT_MS });
  running.child.stdin!.on('error', () => {}).end(server);
  const { Username, Secret } = JSON.parse((await running).stdout) as Record<string, string>;
  return Buffer.from(`${Username}:${Secret}`).toString('base64');
}
