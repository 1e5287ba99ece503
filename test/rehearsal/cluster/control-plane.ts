import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { kubeconfigText } from '../../../local/cluster/kubeconfig.ts';
import { untilReady } from '../../../local/cluster/readiness.ts';
import { freePorts } from '../../../local/free-port.ts';
import { createKube } from '../../../core/kube/client.ts';
import type { Kube } from '../../../core/kube/kube.ts';
import { KubeTransport } from '../../../core/kube/transport.ts';
import { startServer, type Site } from '../site.ts';
import { NODE_NAME, SERVICE_RANGE } from './addresses.ts';
import type { Certificate } from './certificate.ts';

/** Webhooks tell the cluster's programs by these names and groups. Here each is an administrator as well. */
const IDENTITIES = {
  admin: ['admin'],
  'kube-controller-manager': ['system:kube-controller-manager'],
  'kube-scheduler': ['system:kube-scheduler'],
  'kube-proxy': ['system:kube-proxy'],
  kubelet: [`system:node:${NODE_NAME}`, 'system:nodes'],
};

export const kubeconfigOf = ({ workDir }: Site, user: keyof typeof IDENTITIES): string =>
  join(workDir, `${user}.kubeconfig`);

export interface Cluster {
  readonly server: string;
  readonly caData: string;
  /** An administrator's, as are the clients. */
  readonly kubeconfig: string;
  readonly token: string;
  readonly transport: KubeTransport;
  readonly kube: Kube;
}

/** etcd, the controllers, and an API server that asks `tokenReviewUrl` about the tokens that it does not know, as EKS's does. */
export async function startControlPlane(
  site: Site,
  server: string,
  { certFile, keyFile, cert }: Certificate,
  tokenReviewUrl: string,
): Promise<Cluster> {
  const { workDir, parts } = site;
  const { hostname, port } = new URL(server);
  const [clients, peers] = (await freePorts('127.0.0.1', 2)).map((free) => `http://127.0.0.1:${free}`);
  const secret = randomUUID();
  const tokenOf = (user: string): string => `${user}-${secret}`;
  const token = tokenOf('admin');
  const users = Object.entries(IDENTITIES).map(
    ([user, [name, ...groups]]) => `${tokenOf(user)},${name},${user},"${[...groups, 'system:masters'].join()}"\n`,
  );
  await writeFile(join(workDir, 'tokens.csv'), users.join(''), { mode: 0o600 });
  await writeFile(join(workDir, 'webhook.json'), kubeconfigText({ cluster: { server: tokenReviewUrl }, user: {} }));

  startServer(site, 'etcd', [
    ...[parts.cluster.etcd, '--data-dir=etcd', '--unsafe-no-fsync'],
    ...[`--listen-client-urls=${clients}`, `--advertise-client-urls=${clients}`, `--listen-peer-urls=${peers}`],
  ]);
  const apiServer = [
    ...[parts.cluster.apiServer, `--etcd-servers=${clients}`, `--service-cluster-ip-range=${SERVICE_RANGE}`],
    ...[`--bind-address=${hostname}`, `--advertise-address=${hostname}`, `--secure-port=${port}`],
    ...[`--tls-cert-file=${certFile}`, `--tls-private-key-file=${keyFile}`],
    ...[`--service-account-key-file=${keyFile}`, `--service-account-signing-key-file=${keyFile}`],
    '--service-account-issuer=https://kubernetes.default.svc',
    ...['--token-auth-file=tokens.csv', '--authorization-mode=RBAC'],
    ...['--authentication-token-webhook-config-file=webhook.json', '--authentication-token-webhook-cache-ttl=1s'],
    '--kubelet-preferred-address-types=InternalIP',
    // The reconciler refuses a loopback address.
    ...(parts.root ? [] : ['--endpoint-reconciler-type=none']),
  ];
  startServer(site, 'kube-apiserver', apiServer, { env: { GOGC: '400' } });

  const { access, credentials } = await untilReady({ server, token, caFile: certFile }, []);
  for (const user of Object.keys(IDENTITIES) as (keyof typeof IDENTITIES)[]) {
    const text = kubeconfigText({ ...access, user: { token: tokenOf(user) } });
    await writeFile(kubeconfigOf(site, user), text, { mode: 0o600 });
  }
  startServer(site, 'kube-controller-manager', [
    ...[
      parts.cluster.controllerManager ?? 'kube-controller-manager',
      `--kubeconfig=${kubeconfigOf(site, 'kube-controller-manager')}`,
    ],
    ...['--leader-elect=false', '--secure-port=0', '--flex-volume-plugin-dir=volume-plugins'],
    ...[`--root-ca-file=${certFile}`, `--service-account-private-key-file=${keyFile}`],
    // With no node, plain-pods.ts looks after the Deployments.
    `--controllers=${parts.root ? '*' : 'serviceaccount-token-controller'}`,
  ]);
  const transport = new KubeTransport(credentials);
  const kube = createKube(transport, { fieldManager: 'rehearsal' });
  return { server, caData: cert.toString('base64'), kubeconfig: kubeconfigOf(site, 'admin'), token, transport, kube };
}
