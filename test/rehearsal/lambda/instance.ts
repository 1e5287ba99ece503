import { mkdtempSync } from 'node:fs';
import { connect } from 'node:net';
import { once } from 'node:events';
import { dirname, join } from 'node:path';
import { CloudWatchLogsClient } from '@aws-sdk/client-cloudwatch-logs';
import { createLogger } from '../../../core/lib/log.ts';
import { LogPublisher } from '../../../worker/log-publisher.ts';
import { freePorts } from '../../../local/free-port.ts';
import type { Child } from '../../../core/process/child.ts';
import { REGION, type Aws } from '../aws.ts';
import { post } from '../http.ts';
import type { RootParts } from '../install/parts.ts';
import { LAMBDA_USER } from '../install/root-filesystems.ts';
import { start, type RunOptions } from '../programs.ts';
import { logOf, type Site } from '../site.ts';
import { until } from '../until.ts';

/** As aws/resources/lambdas.py sends them. */
export interface FunctionSettings {
  readonly name: string;
  readonly roleArn: string;
  readonly handler: string;
  readonly timeoutSeconds: number;
  readonly memoryMb: number;
  readonly variables: Readonly<Record<string, string>>;
  readonly logGroup: string | null;
  readonly codeDir: string;
  readonly layersDir: string;
}

export interface Instance {
  /** Throws if the function fails, crashes or runs out of time. */
  readonly invoke: (event: unknown) => Promise<unknown>;
  readonly stop: () => Promise<void>;
}

/** One execution environment of a function. */
export async function startInstance(site: Site, aws: Aws, settings: FunctionSettings): Promise<Instance> {
  const session = await aws.assumeRole(settings.roleArn, 'lambda.amazonaws.com');
  const env = {
    ...settings.variables,
    AWS_ENDPOINT_URL: aws.endpoint,
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_REGION: REGION,
    AWS_DEFAULT_REGION: REGION,
    AWS_ACCESS_KEY_ID: session.AccessKeyId,
    AWS_SECRET_ACCESS_KEY: session.SecretAccessKey,
    AWS_SESSION_TOKEN: session.SessionToken,
    AWS_EXECUTION_ENV: 'AWS_Lambda_nodejs24.x',
    AWS_LAMBDA_FUNCTION_NAME: settings.name,
    AWS_LAMBDA_FUNCTION_HANDLER: settings.handler,
    AWS_LAMBDA_FUNCTION_MEMORY_SIZE: String(settings.memoryMb),
    AWS_LAMBDA_FUNCTION_TIMEOUT: String(settings.timeoutSeconds),
  };
  const [port = 0, apiPort = 0] = await freePorts('127.0.0.1', 2);
  const credentials = {
    accessKeyId: session.AccessKeyId,
    secretAccessKey: session.SecretAccessKey,
    sessionToken: session.SessionToken,
  };
  const client = new CloudWatchLogsClient({ endpoint: aws.endpoint, region: REGION, credentials });
  const logs = settings.logGroup
    ? new LogPublisher(client, settings.logGroup, createLogger({ write() {} }))
    : undefined;
  const output = { log: logOf(site, `lambda/${settings.name}`), onLine: (line: string) => line && logs?.add(line) };
  const launch = { settings, env, port, output };
  const child = site.parts.root ? inSandbox(site.parts.root, apiPort, launch) : asPlainProcess(site.workDir, launch);
  await until(`${settings.name} has started`, async () => {
    if (!child.running) return;
    const socket = connect(port, '127.0.0.1');
    await once(socket, 'connect').finally(() => socket.destroy());
  });

  async function invoke(event: unknown): Promise<unknown> {
    const { status, text } = await post(`http://127.0.0.1:${port}/2015-03-31/functions/function/invocations`, event);
    if (status !== 200 || /^Task timed out|"errorType"/.test(text)) throw new Error(text || child.tail);
    return JSON.parse(text || 'null');
  }
  return { invoke, stop: () => child.stop().then(() => logs?.stop()) };
}

interface Launch {
  readonly settings: FunctionSettings;
  readonly env: Readonly<Record<string, string>>;
  readonly port: number;
  readonly output: RunOptions;
}

/** AWS's runtime interface emulator and runtime client, as Lambda's user, in a read-only root with Lambda's paths. */
function inSandbox({ conda, lambdaRoot }: RootParts, apiPort: number, { settings, env, port, output }: Launch): Child {
  const devices = ['null', 'zero', 'random', 'urandom'].flatMap((name) => [
    '--dev-bind',
    `/dev/${name}`,
    `/dev/${name}`,
  ]);
  const streams = ['stdin', 'stdout', 'stderr'].flatMap((name, fd) => [
    '--symlink',
    `/proc/self/fd/${fd}`,
    `/dev/${name}`,
  ]);
  const args = [
    ...[
      '--ro-bind',
      lambdaRoot,
      '/',
      '--ro-bind',
      settings.codeDir,
      '/var/task',
      '--ro-bind',
      settings.layersDir,
      '/opt',
    ],
    ...['--tmpfs', '/dev', ...devices, ...streams, '--perms', '1777', '--size', String(512 << 20), '--tmpfs', '/tmp'],
    ...['--unshare-pid', '--proc', '/proc', '--die-with-parent', '--chdir', '/var/task'],
    ...['prlimit', '--nofile=1024'],
    ...['setpriv', `--reuid=${LAMBDA_USER.uid}`, `--regid=${LAMBDA_USER.gid}`, '--clear-groups'],
    ...['/var/rapid/init', `--runtime-interface-emulator-address=127.0.0.1:${port}`],
    ...[`--runtime-api-address=127.0.0.1:${apiPort}`, '--log-level=error'],
    ...['/var/lang/bin/node', '/var/runtime/index.mjs', settings.handler],
  ];
  const paths = {
    PATH: '/var/lang/bin:/usr/local/bin:/usr/bin/:/bin:/opt/bin',
    LD_LIBRARY_PATH: '/var/lang/lib:/lib64:/usr/lib64:/var/runtime:/var/runtime/lib:/var/task:/var/task/lib:/opt/lib',
    LAMBDA_TASK_ROOT: '/var/task',
    LAMBDA_RUNTIME_DIR: '/var/runtime',
  };
  return start(join(conda, 'bin/bwrap'), args, {
    env: { ...env, ...paths, LANG: 'en_US.UTF-8', TZ: ':UTC' },
    ...output,
  });
}

function asPlainProcess(workDir: string, { settings, env, port, output }: Launch): Child {
  const paths = {
    PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
    LAMBDA_TASK_ROOT: settings.codeDir,
    TMPDIR: mkdtempSync(join(workDir, 'tmp-')),
  };
  const script = join(import.meta.dirname, 'plain-runtime.js');
  return start(process.execPath, [script, String(port)], {
    cwd: settings.codeDir,
    env: { ...env, ...paths },
    ...output,
  });
}
