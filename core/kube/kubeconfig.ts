import fs from 'node:fs';
import { readFile } from 'node:fs/promises';
import { isIPv6 } from 'node:net';
import { dirname } from 'node:path';
import { decodeText } from '../lib/text.ts';
import { cached } from './cached.ts';
import type { Access, Credentials } from './credentials.ts';
import { readPlainKubeconfig } from './plain-kubeconfig.ts';

type AccessSource = () => Access | Promise<Access>;

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';
/** As client-go does. The kubelet replaces a token long before it expires. */
const REREAD_MS = 60_000;

export function kubeconfigFileCredentials(path: string): Credentials {
  return credentialsFrom(async () => readKubeconfig(decodeText(await readFile(path)), path, dirname(path)));
}

/** `origin` says where the text comes from, for messages. */
export function kubeconfigTextCredentials(origin: string, read: () => Promise<string>): Credentials {
  const text = cached(read);
  const parsed = credentialsFrom(async () => readKubeconfig(await text.get(), origin));
  function forget(): void {
    text.forget();
    parsed.forget();
  }
  return {
    // A text that cannot be used is not kept, since someone may be about to correct it.
    access: () =>
      parsed.access().catch((error: unknown) => {
        forget();
        throw error;
      }),
    forget,
    async refresh(maxAgeMs) {
      const changed = await text.refresh(maxAgeMs);
      if (changed) parsed.forget();
      return changed;
    },
  };
}

export function serviceAccountCredentials(): Credentials {
  return credentialsFrom(() => {
    const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = '443' } = process.env;
    if (!host) throw new Error('Not in a pod: KUBERNETES_SERVICE_HOST is not set');
    const token = fs.readFileSync(`${SERVICE_ACCOUNT}/token`, 'utf8').trim();
    const options = { ca: fs.readFileSync(`${SERVICE_ACCOUNT}/ca.crt`), headers: { Authorization: `Bearer ${token}` } };
    return () => ({ server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`, options });
  }, REREAD_MS);
}

/** client-node is loaded only where it is needed: it adds tens of megabytes, and slows a cold start. */
async function readKubeconfig(text: string, origin: string, folder?: string): Promise<AccessSource> {
  const plain = readPlainKubeconfig(text);
  return plain ? () => plain : (await import('./client-node-config.ts')).readAnyKubeconfig(text, origin, folder);
}

function credentialsFrom(load: () => AccessSource | Promise<AccessSource>, keepMs = Infinity): Credentials {
  let loaded: { readonly source: AccessSource; readonly at: number } | undefined;
  return {
    async access() {
      if (!loaded || performance.now() - loaded.at > keepMs) loaded = { source: await load(), at: performance.now() };
      return loaded.source();
    },
    forget: () => (loaded = undefined),
  };
}
