import { once } from 'node:events';
import { isIP } from 'node:net';
import { Command, InvalidArgumentError, Option } from 'commander';
import type { ClusterIdentity } from '../../core/contract/fleet.ts';
import { choices } from '../../core/lib/choices.ts';
import { UserError } from '../../core/lib/user-error.ts';
import { examples } from '../help.ts';
import { interruptionSignal } from '../../core/process/interruption.ts';
import { jsonOption, kubeconfigOption, projectOption, stateDirOf, stateOption } from '../options.ts';

interface DevFlags {
  readonly project: string;
  readonly state?: string;
  readonly kubeconfig?: string;
  readonly awsEndpoint?: string;
  readonly dryRun?: boolean;
  readonly webhookHost?: string;
  readonly as?: string;
  readonly inspect?: string;
  readonly inspectPort?: number;
  readonly json?: boolean;
}

export function devCommand(): Command {
  return (
    new Command('dev')
      .description('run the whole pipeline on this machine, and reload on save')
      .addOption(projectOption())
      .addOption(kubeconfigOption("use this file's current context (default: a throw-away cluster)"))
      // An emulator that outlives this run would hand a dry run's events, and its checkpoint, to the next real run.
      .addOption(new Option('--dry-run', "show handlers' writes as diffs, and change nothing").conflicts('awsEndpoint'))
      .option('--aws-endpoint <url>', 'use this SQS and S3 emulator (default: an embedded one)', endpointUrl)
      .option(
        '--webhook-host <host>',
        "where that cluster's API server finds this machine (default: 127.0.0.1)",
        hostName,
      )
      .option('--as <cluster>', 'act as this cluster of hookline.config.ts, with its stage and classes')
      .option('--inspect <hook>', "run this function under Node's inspector, with no time limit")
      .option('--inspect-port <port>', 'where the inspector listens on 127.0.0.1 (default: 9229 if free)', portNumber)
      .addOption(stateOption())
      .addOption(jsonOption('print the raw JSON log lines'))
      .addHelpText(
        'after',
        examples(
          'hookline dev',
          'hookline dev --inspect greet',
          '# See what the handlers would do to a real cluster',
          'hookline dev --dry-run --kubeconfig ~/.kube/prod',
        ),
      )
      .action(dev)
  );
}

async function dev(flags: DevFlags): Promise<void> {
  const { dryRun = false, json = false } = flags;
  if (dryRun && !flags.kubeconfig) throw new UserError('--dry-run needs a cluster to look at: add --kubeconfig FILE');
  if (flags.webhookHost && !flags.kubeconfig)
    throw new UserError('--webhook-host is for a cluster of your own: add --kubeconfig FILE');
  if (flags.inspectPort && flags.inspect === undefined)
    throw new UserError('--inspect-port needs a function to inspect: add --inspect HOOK');
  const interrupted = interruptionSignal();
  const [{ startPipeline }, { devDisplay }] = await Promise.all([
    import('../../local/pipeline.ts'),
    import('../display/dev-display.ts'),
  ]);
  const identity = flags.as === undefined ? undefined : await identityIn(flags.project, flags.as);
  const { onReady, onStartEnded, ...listeners } = devDisplay({ json, dryRun, projectDir: flags.project });
  const failed = new AbortController();
  const ended = AbortSignal.any([interrupted, failed.signal]);

  const pipeline = await startPipeline({
    projectDir: flags.project,
    stateDir: stateDirOf(flags),
    identity,
    kubeconfig: flags.kubeconfig,
    webhookHost: flags.webhookHost,
    dryRun,
    awsEndpoint: flags.awsEndpoint,
    reloadOnSave: true,
    interactive: true,
    inspect: flags.inspect === undefined ? undefined : { name: flags.inspect, port: flags.inspectPort },
    signal: interrupted,
    onFailure: (error) => failed.abort(error),
    ...listeners,
  })
    .finally(onStartEnded)
    .catch((error: unknown) => {
      if (!interrupted.aborted) throw error;
    });
  if (!pipeline) return;

  onReady(pipeline);
  if (!ended.aborted) await once(ended, 'abort');
  await pipeline.stop();
  failed.signal.throwIfAborted();
}

async function identityIn(projectDir: string, name: string): Promise<ClusterIdentity> {
  const { readConfig } = await import('../../project/read-config.ts');
  const { identityOf } = await import('../../core/contract/fleet.ts');
  const { clusters = [] } = await readConfig(projectDir);
  const found = clusters.find((cluster) => cluster.name === name);
  if (found) return identityOf(found);
  const names = clusters.map((cluster) => cluster.name);
  throw new UserError(`hookline.config.ts has no cluster "${name}". ${choices(name, names)}`);
}

function hostName(text: string): string {
  if (isIP(text) || /^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/i.test(text)) return text.toLowerCase();
  throw new InvalidArgumentError('Write an IP address or a name, such as host.docker.internal, with no port.');
}

function portNumber(text: string): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('Write a number from 1 to 65535.');
}

function endpointUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    throw new InvalidArgumentError('Write a URL such as http://127.0.0.1:4566.');
  }
  return url.href.replace(/\/$/, '');
}
