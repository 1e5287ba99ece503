import { delimiter, dirname, join } from 'node:path';
import { ACCOUNT, REGION } from './aws.ts';
import { CHECKOUT } from './install/release.ts';
import { attempt, requireSuccess, run, type Finished } from './programs.ts';
import { logOf } from './site.ts';
import type { World } from './world.ts';

/** The environment of a user at a terminal, signed in to the emulated account. */
function userVariables({ site, aws }: World): NodeJS.ProcessEnv {
  return {
    ...process.env,
    ...aws.variables,
    PATH: [dirname(process.execPath), process.env.PATH].join(delimiter),
    HOOKLINE_OFFLINE: 'true',
    CDK_HOME: join(site.workDir, 'cdk-home'),
    CDK_DISABLE_CLI_TELEMETRY: 'true',
    CDK_DISABLE_VERSION_CHECK: '1',
    // CDK's template validator takes 6 s to start, and the tests run it.
    CDK_VALIDATION: 'false',
  };
}

/** The CDK's own CLI, run in `source`: the checkout or the release. The checkout has to cope with `umask 077`. */
export function cdk(world: World, log: string, args: readonly string[], source = CHECKOUT): Promise<Finished> {
  const umask = ['-c', `umask ${source === CHECKOUT ? '077' : '022'} && exec "$@"`, 'sh'];
  const cli = [process.execPath, join(source, 'node_modules/aws-cdk/bin/cdk'), '--no-notices', '--no-color'];
  return attempt('sh', [...umask, ...cli, ...args], {
    cwd: source,
    env: userVariables(world),
    log: logOf(world.site, log),
  });
}

export function hookline(world: World, log: string, args: readonly string[], source = CHECKOUT): Promise<Finished> {
  const options = { cwd: source, env: userVariables(world), log: logOf(world.site, log) };
  return attempt(process.execPath, [join(source, 'cli/bin.js'), ...args], options);
}

/** Runs a script as that user, whose `kubectl` is the cluster's administrator. `hookline` is the checkout's. */
export function shell(world: World, script: string): Promise<string> {
  const { site, cluster } = world;
  const variables = userVariables(world);
  const PATH = [dirname(site.parts.cluster.kubectl!), variables.PATH].join(delimiter);
  const commands = 'kubectl() { HOME=$TMPDIR command kubectl "$@"; }; hookline() { node cli/bin.js "$@"; }';
  const env = { ...variables, PATH, KUBECONFIG: cluster.kubeconfig };
  return run('/bin/sh', ['-ec', `${commands}\n${script}`], { cwd: CHECKOUT, env });
}

export async function bootstrap(world: World): Promise<void> {
  // With the account named and no app, nothing has to be synthesized first.
  requireSuccess('cdk bootstrap', await cdk(world, 'bootstrap', ['bootstrap', `aws://${ACCOUNT}/${REGION}`, '--app=']));
}
