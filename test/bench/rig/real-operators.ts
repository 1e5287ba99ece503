import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Child } from '../../../core/process/child.ts';
import { kubeconfigText } from '../../../local/cluster/kubeconfig.ts';
import { PEER_NAMESPACE, startPeer } from '../../conformance/peer.ts';
import { until, type Operator } from './operator.ts';
import { cpuOf } from './processes.ts';
import type { Rig } from './rig.ts';

/** shell-operator's default is 5 requests a second. This is more than the API server here can answer. */
const REQUESTS_PER_SECOND = '10000';
const NO_RATE_LIMITS = Object.fromEntries(
  ['KUBE', 'OBJECT_PATCHER_KUBE'].flatMap((client) =>
    ['QPS', 'BURST'].map((limit) => [`${client}_CLIENT_${limit}`, REQUESTS_PER_SECOND]),
  ),
);

/** While a peer starts. Each look costs it a request, or the rig a read of the audit log. */
const LOOK_EVERY_MS = 100;

export interface PeerOptions {
  /** In the results. */
  readonly name?: string;
  readonly env?: NodeJS.ProcessEnv;
}

/** Runs the project's `hooks/`. Resolves when they have had their Synchronization. */
export async function startShellOperator(
  rig: Rig,
  program: string,
  projectDir: string,
  { name = 'shell-operator', env }: PeerOptions = {},
): Promise<Operator> {
  const peer = rig.owned(
    await startPeer(program, projectDir, await peerKubeconfig(rig), { ...NO_RATE_LIMITS, ...env }),
  );
  const operator = operatorOf(name, peer.child);
  // Not `settle`, whose patience is too short for a large list.
  let idleLooks = 0;
  await until(operator, async () => (idleLooks = (await peer.tasks()) === 0 ? idleLooks + 1 : 0) >= 4, LOOK_EVERY_MS);
  return operator;
}

/** Runs a Python file in one namespace. Resolves when kopf has listed `resource`, such as `pods`, and watches it. */
export async function startKopf(
  rig: Rig,
  program: string,
  { script, namespace, resource }: { script: string; namespace: string; resource: string },
  { name = 'kopf', env }: PeerOptions = {},
): Promise<Operator> {
  const [HOME, KUBECONFIG, readRequests] = [await rig.folder(), await peerKubeconfig(rig), await rig.audit.fromNow()];
  // Nothing is inherited but PATH, so no setting of this machine can lead it elsewhere.
  const own = { PATH: process.env.PATH, HOME, KUBECONFIG, PYTHONDONTWRITEBYTECODE: '1', ...env };
  const args = ['run', '--standalone', '--namespace', namespace, script];
  const operator = operatorOf(name, rig.owned(new Child(program, args, { cwd: HOME, env: own })));
  await until(
    operator,
    async () => (await readRequests()).some((request) => request.verb === 'watch' && request.resource === resource),
    LOOK_EVERY_MS,
  );
  return operator;
}

function operatorOf(name: string, child: Child): Operator {
  return {
    name,
    processes: [child],
    cpu() {
      const { own, descendants } = cpuOf(child.process.pid!);
      return { resident: own, functions: descendants, poller: 0 };
    },
    awsRequests: () => 0,
  };
}

/** For a ServiceAccount with all rights. */
async function peerKubeconfig({ kube, transport, cluster, folder }: Rig) {
  const account = { name: 'peer', namespace: PEER_NAMESPACE };
  await kube.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: PEER_NAMESPACE } });
  await kube.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: account });
  await kube.apply({
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'ClusterRoleBinding',
    metadata: { name: account.name },
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'cluster-admin' },
    subjects: [{ kind: 'ServiceAccount', ...account }],
  });
  const { status } = await transport.json<{ status: { token: string } }>({
    method: 'POST',
    path: `/api/v1/namespaces/${account.namespace}/serviceaccounts/${account.name}/token`,
    body: { spec: {} },
  });
  const path = join(await folder(), 'kubeconfig');
  await writeFile(path, kubeconfigText({ ...cluster.access, user: { token: status.token } }));
  return path;
}
