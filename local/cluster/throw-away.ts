import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { basename, join } from 'node:path';
import { messageOf } from '../../core/lib/errors.ts';
import { UserError } from '../../core/lib/user-error.ts';
import { writePrivateFile } from '../files.ts';
import { freePorts } from '../free-port.ts';
import { Child } from '../../core/process/child.ts';
import { createTempDir } from '../../core/process/leftovers.ts';
import type { InstallOptions } from '../programs/cache.ts';
import { ensureClusterPrograms, type ClusterPrograms } from '../programs/cluster-programs.ts';
import * as flags from './flags.ts';
import { kubeconfigText } from './kubeconfig.ts';
import { untilReady, type Administrator } from './readiness.ts';

const PORT_ATTEMPTS = 3;
/** Collecting garbage less often saves an API server an eighth of its CPU as it starts, for 85 MB more. */
const SMALL_CLUSTER_ENV = { GOGC: '400' };

export interface ThrowAwayOptions extends InstallOptions {
  /** Whether to run kube-controller-manager, where it is installed. Default: true. */
  readonly controllers?: boolean;
  /** Set it for a cluster that will hold gigabytes. It then starts more slowly and uses less memory. */
  readonly isLarge?: boolean;
  /** More flags for kube-apiserver. */
  readonly apiServerFlags?: readonly string[];
  /** Awaited before the API server starts, so that it can load saved data. etcd may not be listening yet. */
  readonly prepareEtcd?: (url: string) => Promise<void>;
  /** Called if one of the programs ends by itself after the start. */
  readonly onFailure?: (error: Error) => void;
}

export interface ThrowAwayCluster extends Administrator {
  readonly kubeconfigPath: string;
  readonly programs: ClusterPrograms;
  readonly etcdUrl: string;
  /** Kills the API server and starts another on the same data, to see how clients cope. It waits for `meanwhile`. */
  readonly restartApiServer: (meanwhile?: () => Promise<unknown>) => Promise<void>;
  readonly stop: () => Promise<void>;
}

/** etcd and kube-apiserver on loopback, with their data in a temporary folder. */
export async function startThrowAwayCluster(options: ThrowAwayOptions = {}): Promise<ThrowAwayCluster> {
  const programs = await ensureClusterPrograms(options);
  for (let attempt = 1; ; attempt++) {
    try {
      return await start(programs, options);
    } catch (error) {
      // A port that was free when chosen can be taken before the program opens it.
      if (attempt === PORT_ATTEMPTS || !messageOf(error).includes('address already in use')) throw error;
    }
  }
}

async function start(programs: ClusterPrograms, options: ThrowAwayOptions): Promise<ThrowAwayCluster> {
  const dir = await createTempDir('cluster');
  const children = new Set<Child>();
  const failed = new AbortController();

  function run(program: string, args: readonly string[]): Child {
    // Not our environment, since etcd takes settings from ETCD_* variables and Go takes proxies from others.
    const env = options.isLarge ? {} : { ...SMALL_CLUSTER_ENV, GOMAXPROCS: process.env.GOMAXPROCS };
    const child = new Child(program, args, { cwd: dir.path, env });
    children.add(child);
    void child.exited.then(({ description }) => {
      if (children.has(child)) failed.abort(new UserError(`${basename(program)} ${description}:\n${child.tail}`));
    });
    return child;
  }
  function end(child: Child): Promise<void> {
    children.delete(child);
    return child.stop();
  }
  async function stop(): Promise<void> {
    await Promise.all([...children].map(end));
    await dir.remove();
  }

  try {
    const [[etcd, etcdPeer, secure], token] = await Promise.all([
      freePorts('127.0.0.1', 3),
      writeCredentials(dir.path),
    ]);
    const ports = { etcd: etcd!, etcdPeer: etcdPeer!, apiServer: secure! };
    run(programs.etcd, flags.etcdFlags(ports));
    const etcdUrl = `http://127.0.0.1:${ports.etcd}`;
    await options.prepareEtcd?.(etcdUrl);
    const apiServerFlags = [...flags.apiServerFlags(ports), ...(options.apiServerFlags ?? [])];
    let apiServer = run(programs.apiServer, apiServerFlags);
    const server = `https://127.0.0.1:${ports.apiServer}`;
    const ready = (): Promise<Administrator> =>
      untilReady({ server, token, caFile: join(dir.path, flags.CERTIFICATE_FILE) }, [failed.signal, options.signal]);
    const { access, credentials } = await ready();
    const kubeconfigPath = join(dir.path, flags.KUBECONFIG_FILE);
    await writePrivateFile(kubeconfigPath, kubeconfigText(access));
    if (programs.controllerManager && options.controllers !== false) {
      run(programs.controllerManager, flags.CONTROLLER_MANAGER_FLAGS);
    }
    failed.signal.throwIfAborted();
    failed.signal.addEventListener('abort', () => options.onFailure?.(failed.signal.reason as Error));
    const restartApiServer: ThrowAwayCluster['restartApiServer'] = async (meanwhile) => {
      await end(apiServer);
      await meanwhile?.();
      apiServer = run(programs.apiServer, apiServerFlags);
      await ready();
    };
    return { access, credentials, kubeconfigPath, programs, etcdUrl, restartApiServer, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** Returns the administrator's token. */
async function writeCredentials(dir: string): Promise<string> {
  const token = randomBytes(24).toString('hex');
  const key = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'sec1', format: 'pem' });
  await writePrivateFile(join(dir, flags.SIGNING_KEY_FILE), key.toString());
  await writePrivateFile(join(dir, flags.TOKENS_FILE), `${token},admin,1,system:masters\n`);
  return token;
}
