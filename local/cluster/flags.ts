// Files are named from the cluster's own folder, in which all three programs run.
export const SIGNING_KEY_FILE = 'service-accounts.key';
export const TOKENS_FILE = 'tokens.csv';
export const CERTIFICATE_FILE = 'certs/apiserver.crt';
export const KUBECONFIG_FILE = 'kubeconfig';

export interface Ports {
  readonly etcd: number;
  readonly etcdPeer: number;
  readonly apiServer: number;
}

export function etcdFlags({ etcd, etcdPeer }: Ports): string[] {
  return [
    '--data-dir=etcd',
    '--unsafe-no-fsync',
    `--listen-client-urls=http://127.0.0.1:${etcd}`,
    `--advertise-client-urls=http://127.0.0.1:${etcd}`,
    `--listen-peer-urls=http://127.0.0.1:${etcdPeer}`,
    `--initial-advertise-peer-urls=http://127.0.0.1:${etcdPeer}`,
    `--initial-cluster=default=http://127.0.0.1:${etcdPeer}`,
  ];
}

export function apiServerFlags({ etcd, apiServer }: Ports): string[] {
  return [
    `--etcd-servers=http://127.0.0.1:${etcd}`,
    `--secure-port=${apiServer}`,
    '--bind-address=127.0.0.1',
    '--advertise-address=127.0.0.1',
    // The reconciler refuses a loopback address.
    '--endpoint-reconciler-type=none',
    '--cert-dir=certs',
    `--service-account-key-file=${SIGNING_KEY_FILE}`,
    `--service-account-signing-key-file=${SIGNING_KEY_FILE}`,
    '--service-account-issuer=https://kubernetes.default.svc',
    `--token-auth-file=${TOKENS_FILE}`,
    '--authorization-mode=RBAC',
    '--allow-privileged',
    '--service-cluster-ip-range=10.0.0.0/16',
    // Without the controller manager no namespace has the default ServiceAccount that this plugin demands of Pods.
    '--disable-admission-plugins=ServiceAccount',
  ];
}

export const CONTROLLER_MANAGER_FLAGS = [
  `--kubeconfig=${KUBECONFIG_FILE}`,
  `--service-account-private-key-file=${SIGNING_KEY_FILE}`,
  `--root-ca-file=${CERTIFICATE_FILE}`,
  '--leader-elect=false',
  '--secure-port=0',
  // By default it creates a folder under /usr/libexec.
  '--flex-volume-plugin-dir=volume-plugins',
  // No Node has a kubelet, so this controller would taint them all as unreachable.
  '--controllers=*,-nodelifecycle',
];
