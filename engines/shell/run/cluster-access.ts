import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { kubeconfigPath } from '../common/environment.ts';
import { SERVICE_ACCOUNT } from '../common/in-cluster-login.ts';
import type { Workspace } from '../common/workspace.ts';
import type { Access } from '../../../core/kube/credentials.ts';
import type { Services } from '../../../runtime/services/services.ts';

/** A run can outlast the token that it started with. */
const RENEW_MS = 60_000;
/** kubectl and Helm cannot report a stale CA, so it is checked for them. EKS publishes a new one before it signs. */
export const ADDRESS_MAX_AGE_MS = 5 * 60_000;
const NAME = 'hookline';

export interface ClusterAccess {
  /** What a pod would have. */
  readonly env: NodeJS.ProcessEnv;
  readonly close: () => void;
}

/** Gives a run the function's own identity: as a kubeconfig, and as the files of a pod's ServiceAccount. */
export async function openClusterAccess(
  { credentials, mask }: Pick<Services, 'credentials' | 'mask'>,
  { workspace, runDir, namespace }: { workspace: Workspace; runDir: string; namespace: string },
): Promise<ClusterAccess> {
  const account = join(workspace.root, SERVICE_ACCOUNT);
  const tokenFile = join(account, 'token');
  async function renew(): Promise<Access> {
    await credentials.refresh?.(ADDRESS_MAX_AGE_MS);
    const access = await credentials.access();
    const token = tokenOf(access) ?? '';
    mask.learnTexts([token]);
    keepCurrent(tokenFile, token);
    keepCurrent(join(account, 'ca.crt'), (access.options.ca ?? '') as string | Buffer);
    return access;
  }
  const kubeconfigText = (access: Access): string => JSON.stringify(kubeconfigOf(access, tokenFile, namespace));

  const access = await renew();
  const kubeconfig = kubeconfigPath(runDir);
  mkdirSync(dirname(kubeconfig));
  writeFileSync(kubeconfig, kubeconfigText(access), { mode: 0o600 });
  let written = kubeconfigText(access);
  async function renewDuringRun(): Promise<void> {
    const text = kubeconfigText(await renew());
    // Only for a new address or CA, since a hook may have edited its kubeconfig.
    if (text !== written) keepCurrent(kubeconfig, (written = text));
  }
  // If a renewal fails, the old files stay in use.
  const timer = setInterval(() => void renewDuringRun().catch(() => {}), RENEW_MS);
  const { hostname, port } = new URL(access.server);
  return {
    env: { KUBERNETES_SERVICE_HOST: hostname.replace(/^\[|\]$/g, ''), KUBERNETES_SERVICE_PORT: port || '443' },
    close: () => clearInterval(timer),
  };
}

/** Replacing a file can wait for the disk, so one that is right already is left alone. */
function keepCurrent(path: string, content: string | Buffer): void {
  if (existsSync(path) && readFileSync(path).equals(Buffer.from(content))) return;
  writeFileSync(`${path}.new`, content, { mode: 0o600 });
  renameSync(`${path}.new`, path);
}

function tokenOf({ options }: Access): string | undefined {
  return (options.headers as { Authorization?: string } | undefined)?.Authorization?.replace(/^Bearer /, '');
}

function kubeconfigOf(access: Access, tokenFile: string, namespace: string): object {
  const { ca, cert, key, servername, rejectUnauthorized, agent } = access.options;
  const base64 = (pem: unknown): string | undefined =>
    pem ? Buffer.from(pem as string).toString('base64') : undefined;
  const cluster = {
    server: access.server,
    'tls-server-name': servername,
    'proxy-url': (agent as { proxy?: { href?: string } } | undefined)?.proxy?.href,
    ...(rejectUnauthorized === false
      ? { 'insecure-skip-tls-verify': true }
      : { 'certificate-authority-data': base64(ca) }),
  };
  const user = {
    tokenFile: tokenOf(access) && tokenFile,
    'client-certificate-data': base64(cert),
    'client-key-data': base64(key),
  };
  return {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': NAME,
    contexts: [{ name: NAME, context: { cluster: NAME, user: NAME, namespace } }],
    clusters: [{ name: NAME, cluster }],
    users: [{ name: NAME, user }],
  };
}
