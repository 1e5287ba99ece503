import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { buildProject } from '../../../project/index.ts';
import { EventType } from '../../../core/contract/event.ts';
import { CATALOG_FILE } from '../../../engines/shell/common/catalog.ts';
import { removeFolder, type Workspace } from '../../../engines/shell/common/workspace.ts';
import type { Credentials } from '../../../core/kube/credentials.ts';
import { Discovery } from '../../../core/kube/discovery.ts';
import { KubeTransport, type KubeRequest } from '../../../core/kube/transport.ts';
import { createLogger } from '../../../core/lib/log.ts';
import type { ModuleCatalog } from '../../../engines/addons/common/catalog.ts';
import { readModuleStatus } from '../../../engines/addons/common/status.ts';
import { readStore } from '../../../engines/addons/common/store.ts';
import { ReplacedCodeError } from '../../../runtime/revision-check.ts';
import { modulesRunner } from '../../../engines/addons/run/runner.ts';
import { openHost, withSession, type Session } from '../../../engines/addons/run/session.ts';
import type { Run } from '../../../runtime/runner.ts';
import { SecretMask } from '../../../core/lib/secret-mask.ts';
import type { Services } from '../../../runtime/services/services.ts';
import type { TestCluster } from '../../support/cluster.ts';

export type Built = Awaited<ReturnType<typeof build>>;

export async function build(projectDir: string, name: string) {
  const { manifest, functionDirs } = await buildProject({ projectDir, outDir: join(projectDir, name) });
  const dir = functionDirs.modules!;
  const catalog: ModuleCatalog = JSON.parse(await readFile(join(dir, CATALOG_FILE), 'utf8'));
  return { spec: manifest.functions[0]!, dir, catalog };
}

/** Notes each request, and can die like its process just after a write has taken effect. */
class MortalTransport extends KubeTransport {
  readonly requests: string[] = [];
  writesLeft = Infinity;

  override async open(request: KubeRequest) {
    if (this.writesLeft === 0) throw new Error('killed');
    this.requests.push(`${request.method ?? 'GET'} ${request.path}`);
    const response = await super.open(request);
    if ((request.method ?? 'GET') === 'GET' || --this.writesLeft > 0) return response;
    response.resume();
    throw new Error('killed');
  }
}

interface Delivery {
  binding?: string;
  type?: string;
  attempt?: number;
  id?: string;
  isStale?: boolean;
  sentAt?: number;
  object?: { apiVersion: string; kind: string; metadata: { name: string; namespace?: string | undefined } };
}

let discovery: Discovery | undefined;
const workspaces: Workspace[] = [];
export const removeWorkspaces = () => Promise.all(workspaces.map(({ dir }) => removeFolder(dir)));

/**
 * The `modules` function in this process, on a real API server. The test delivers the events, so it can choose
 * orders and crashes that a pipeline would give it only by chance.
 */
export async function moduleFunction(
  cluster: TestCluster,
  credentials: Credentials,
  first: Built,
  { namespace = `n-${randomUUID()}`, deployment = 'ours' } = {},
) {
  const { kube } = cluster;
  await kube.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
  const transport = new MortalTransport(credentials);
  const files = new Map<string, string>();
  const bucket = {
    read: async (key: string) => files.get(key),
    write: async (key: string, json: string) => void files.set(key, json),
  };
  const logs: string[] = [];
  const woken = new Map<string, string>();
  const configMap = { apiVersion: 'v1', kind: 'ConfigMap', namespace, name: 'hookline-values' } as const;
  const messages = () => kube.get({ ...configMap, name: 'hookline-values.outbox' });

  function coldStart({ catalog, dir, spec }: Built) {
    discovery ??= new Discovery(cluster.transport);
    const services = {
      deployment,
      functionName: spec.name,
      credentials,
      transport,
      discovery,
      mask: new SecretMask(),
      bucket: async () => bucket,
    };
    const placed = { ...catalog, namespace, settings: { ...catalog.settings, namespace } };
    const opened = openHost(placed, dir, services as unknown as Services);
    const noted = (open: () => Promise<Workspace>) => () =>
      open().then((workspace) => (workspaces.push(workspace), workspace));
    const host = { ...opened, workspace: noted(opened.workspace), toolWorkspace: noted(opened.toolWorkspace) };
    return { spec, host, runner: modulesRunner(host) };
  }
  let instance = coldStart(first);
  let deployed = first.catalog.revision;

  function runOf(
    name: string,
    { binding = 'outbox', type = EventType.modified, attempt = 1, id, isStale, object, sentAt = Date.now() }: Delivery,
  ) {
    const hook = instance.spec.hooks.find((each) => each.name === name)!;
    const data = object ? { ref: { ...object.metadata, kind: object.kind }, object } : {};
    const log = createLogger({ write: (line) => logs.push(line), mask: instance.host.services.mask.apply });
    return {
      event: { id: id ?? randomUUID(), type, binding, subject: object?.metadata.name, data },
      hook,
      binding: hook.bindings.find((each) => each.name === binding),
      isStale,
      sentAt,
      context: { log, signal: new AbortController().signal, attempt },
      requeueIfReplaced: async () => {
        if (deployed !== instance.host.catalog.revision) throw new ReplacedCodeError('replaced');
      },
      asHook: (work: () => Promise<void>) => work(),
    } as unknown as Run;
  }
  const deliver = (name: string, delivery: Delivery = {}) => instance.runner(runOf(name, delivery));

  /** Delivers what the watcher would for the lane messages, until it has no more. A failed event goes to `onFailure`. */
  async function drain(onFailure?: (lane: string, error: unknown) => unknown): Promise<void> {
    const entries = Object.entries((await messages())?.data ?? {});
    const due = entries.filter(([key, token]) => key.startsWith('wake.') && woken.get(key) !== token);
    for (const [key, token] of due) {
      woken.set(key, token);
      const lane = key.slice('wake.'.length);
      await deliver(lane).catch(onFailure && ((error) => onFailure(lane, error)));
    }
    if (due.length > 0) await drain(onFailure);
  }

  const status = async () => (await readModuleStatus(bucket))!;
  return {
    namespace,
    transport,
    bucket,
    logs,
    messages,
    deliver,
    drain,
    status,
    entry: async (name: string) => (await status()).modules.find((module) => module.name === name)!,
    store: () => readStore(kube, instance.host.catalog.settings),
    deploy(built: Built) {
      instance = coldStart(built);
      deployed = built.catalog.revision;
    },
    /** The next events go to an instance that a deploy has left behind. */
    useOldInstance: (built: Built) => void (instance = coldStart(built)),
    inSession: <Result>(work: (session: Session) => Promise<Result>) =>
      withSession(instance.host, runOf('global', {}), work),
    configure: (data: Record<string, string>) =>
      kube.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name: configMap.name }, data }),
    async tick(onFailure?: Parameters<typeof drain>[0]) {
      await deliver('global', { binding: 'converge', type: EventType.tick });
      await drain(onFailure);
    },
    async secret(name: string) {
      const secret = await kube.get({ apiVersion: 'v1', kind: 'Secret', namespace, name });
      return secret && Buffer.from(secret.data!.password!, 'base64').toString();
    },
  };
}
