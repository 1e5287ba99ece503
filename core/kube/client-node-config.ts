import { readFile } from 'node:fs/promises';
import type { OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { KubeConfig } from '@kubernetes/client-node';
import { messageOf } from '../lib/errors.ts';
import { decodeText } from '../lib/text.ts';
import type { Access } from './credentials.ts';
import { currentContextOf, parseKubeconfig, type CurrentContext } from './current-context.ts';

/** The fields of a user that client-node leaves out, or applies only in part. */
interface OwnFields {
  readonly tokenFile?: string;
  readonly token?: string;
  readonly as?: string;
  readonly 'as-uid'?: string;
  readonly 'as-groups'?: string[];
  readonly 'as-user-extra'?: Readonly<Record<string, string[]>>;
}

/** Any kubeconfig, with its plugins and proxies. Relative paths in it start at `folder`. */
export function readAnyKubeconfig(text: string, origin: string, folder: string | undefined): () => Promise<Access> {
  const context = currentContextOf(parseKubeconfig(text, `${origin} is not a valid kubeconfig`), origin, folder);
  const config = clientNodeConfig(context);
  const { server, proxyUrl } = config.getCurrentCluster()!;
  return async () => {
    const options: RequestOptions = {};
    await config.applyToHTTPSOptions(options);
    // client-node makes an agent per request, which would open a connection per request.
    if (!proxyUrl) delete options.agent;
    const own = { ...(await tokenHeader(context.user, origin)), ...impersonationHeaders(context.user) };
    return { server, options: { ...options, headers: { ...(options.headers as OutgoingHttpHeaders), ...own } } };
  };
}

function clientNodeConfig({ cluster, user }: CurrentContext): KubeConfig {
  const config = new KubeConfig();
  const name = 'current';
  config.loadFromString(
    JSON.stringify({
      'current-context': name,
      contexts: [{ name, context: { cluster: name, user: name } }],
      clusters: [{ name, cluster }],
      users: [{ name, user }],
    }),
  );
  return config;
}

/** The file is read each time, since whoever keeps a token in a file renews it there. */
async function tokenHeader({ tokenFile, token }: OwnFields, origin: string): Promise<OutgoingHttpHeaders> {
  if (!tokenFile) return {};
  try {
    return { Authorization: `Bearer ${decodeText(await readFile(tokenFile)).trim()}` };
  } catch (error) {
    if (token) return {};
    throw new Error(`The tokenFile of ${origin} cannot be read: ${messageOf(error)}`, { cause: error });
  }
}

function impersonationHeaders(user: OwnFields): OutgoingHttpHeaders {
  const extra = Object.entries(user['as-user-extra'] ?? {});
  return {
    ...(user.as && { 'Impersonate-User': user.as }),
    ...(user['as-uid'] && { 'Impersonate-Uid': user['as-uid'] }),
    ...(user['as-groups'] && { 'Impersonate-Group': user['as-groups'] }),
    ...Object.fromEntries(extra.map(([key, values]) => [`Impersonate-Extra-${encodeURIComponent(key)}`, values])),
  };
}
