// Runs shell-operator or addon-operator, with every listener on loopback or in a temporary folder.
import { get } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { Child } from '../../core/process/child.ts';
import { createTempDir } from '../../core/process/leftovers.ts';
import { freePorts } from '../../local/free-port.ts';

export const PEER_NAMESPACE = 'operator';
const LOOPBACK = '127.0.0.1';
/** What each logs once it has loaded its hooks. */
const STARTED = /start shell-operator|Start first converge/;
/** Both retry a task for ever. */
const STUCK = /"level":"error".*"count":2\b/;
const LIMIT_MS = 120_000;

export type Peer = Awaited<ReturnType<typeof startPeer>>;

export async function startPeer(program: string, projectDir: string, kubeconfig: string, more: NodeJS.ProcessEnv = {}) {
  const dir = await createTempDir('peer');
  const [port, admissionPort, conversionPort] = await freePorts(LOOPBACK, 3);
  const socketPath = join(dir.path, 'debug.socket');
  const common = { TMP_DIR: join(dir.path, 'tmp'), LISTEN_ADDRESS: LOOPBACK, LISTEN_PORT: `${port}` };
  const prefixed = (prefix: string, settings: object) =>
    Object.fromEntries(Object.entries(settings).map(([name, value]) => [`${prefix}_${name}`, `${value}`]));
  // Nothing is inherited but PATH, so no setting of this machine can lead it elsewhere.
  const env = {
    PATH: process.env.PATH,
    HOME: dir.path,
    KUBECONFIG: kubeconfig,
    KUBE_CONFIG: kubeconfig,
    DEBUG_UNIX_SOCKET: socketPath,
    ...prefixed('KUBE', { CLIENT_QPS: 200, CLIENT_BURST: 200 }),
    ...prefixed('OBJECT_PATCHER_KUBE', { CLIENT_QPS: 200, CLIENT_BURST: 200 }),
    ...prefixed('SHELL_OPERATOR', { ...common, NAMESPACE: PEER_NAMESPACE, HOOKS_DIR: join(projectDir, 'hooks') }),
    ...prefixed('VALIDATING_WEBHOOK', { LISTEN_ADDRESS: LOOPBACK, LISTEN_PORT: admissionPort }),
    ...prefixed('CONVERSION_WEBHOOK', { LISTEN_ADDRESS: LOOPBACK, LISTEN_PORT: conversionPort }),
    ...prefixed('ADDON_OPERATOR', {
      ...common,
      NAMESPACE: PEER_NAMESPACE,
      MODULES_DIR: join(projectDir, 'modules'),
      GLOBAL_HOOKS_DIR: join(projectDir, 'global-hooks'),
    }),
    ...more,
  };
  const log: string[] = [];
  let hasStarted = false;
  function onLine(line: string): void {
    hasStarted ||= STARTED.test(line);
    if (!line.includes('debugEndpoint')) log.push(line);
  }
  const child = new Child(program, ['start'], { cwd: dir.path, env, onLine });

  const ask = (options: object): Promise<string | undefined> =>
    new Promise((resolve) => {
      get({ ...options, agent: false }, (response) => {
        text(response).then(
          (body) => resolve(response.statusCode === 200 ? body : undefined),
          () => resolve(undefined),
        );
      }).on('error', () => resolve(undefined));
    });

  /** Undefined until it has loaded its hooks. */
  async function tasks(): Promise<number | undefined> {
    const queues = hasStarted && (await ask({ socketPath, path: '/queue/list.json' }));
    return queues ? JSON.parse(queues).summary.totalTasks : undefined;
  }

  async function until(what: string, holds: () => Promise<boolean>): Promise<void> {
    for (const end = Date.now() + LIMIT_MS; !(await holds()); await sleep(50)) {
      if (!child.running || Date.now() > end || log.slice(-20).some((line) => STUCK.test(line)))
        throw new Error(`${program} did not ${what}:\n${log.slice(-15).join('\n')}`);
    }
  }

  return {
    child,
    tasks,
    admissionPort: admissionPort!,
    conversionPort: conversionPort!,
    /** Whether it accepts its hooks. It exits if it does not. */
    loads: () =>
      until('start', async () => (await tasks()) !== undefined).then(
        () => true,
        (error: unknown) => (child.running ? Promise.reject(error) : false),
      ),
    async settle() {
      let idleLooks = 0;
      await until('finish its work', async () => (idleLooks = (await tasks()) === 0 ? idleLooks + 1 : 0) >= 4);
    },
    /** The runs so far that failed, and were allowed to. */
    async failures(): Promise<number> {
      const metrics = (await ask({ host: LOOPBACK, port, path: '/metrics' })) ?? '';
      const counts = metrics.matchAll(/^\w+hook(?:_run)?_allowed_errors_total\{.*\} (\d+)$/gm);
      return [...counts].reduce((sum, [, count]) => sum + Number(count), 0);
    },
    async stop() {
      await child.stop();
      await dir.remove();
    },
  };
}
