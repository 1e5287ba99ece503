import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ProjectError } from '../../compiler/faults.ts';
import { placeOf, type ClusterConfig, type FleetConfig } from '../../core/contract/fleet.ts';
import { codeOf, messageOf } from '../../core/lib/errors.ts';
import { closest } from '../../core/lib/suggest.ts';
import { UserError } from '../../core/lib/user-error.ts';
import type { OperatorRole } from '../../infra/fleet/names.ts';
import { readState } from '../../local/state.ts';
import { CONFIG_FILE } from '../../core/contract/file-names.ts';
import { chosenStack } from '../deployed/stack-options.ts';
import { stateDirOf } from '../options.ts';
import type { Access, StackLocation } from './access.ts';
import type { FleetFlags, TargetFlags } from './flags.ts';
import { warn } from './output.ts';
import type { Target } from './target.ts';

/** Refers to a deployment without connecting to it yet. */
export interface TargetRef {
  /** Its entry in the config, if it has one. */
  readonly cluster?: ClusterConfig;
  readonly isLocal: boolean;
  /** Each call looks the deployment up again. A failed call to AWS becomes an error for the user. */
  use<Result>(work: (target: Target) => Promise<Result>): Promise<Result>;
}

/** A session lasts an hour, and a long wait outlives it. */
const RENEW_AFTER_MS = 45 * 60_000;

/** Runs `work` on the deployment that the flags name, with the user's own credentials. */
export async function withTarget<Value>(flags: TargetFlags, work: (target: Target) => Promise<Value>): Promise<Value> {
  return (await namedTargetRef(flags)).use(work);
}

/** A stack, or else the `dev` of the state folder. With `role`, the stack may be in another account. */
export async function namedTargetRef(flags: FleetFlags, role?: OperatorRole): Promise<TargetRef> {
  const stackName = chosenStack(flags);
  if (stackName === undefined) {
    const advice = 'Start hookline dev, or name its folder with --state, or a deployment with --cluster NAME';
    return devTargetRef(stateDirOf(flags), role ? `${advice}, or a fleet with --all` : advice);
  }
  const { clusters = [], pipeline } = flags.cluster === undefined ? {} : await fleetIfReadable(flags.project);
  const cluster = clusters.find(({ name }) => name === flags.cluster);
  // A stack outlives its entry, so a name that is not listed may still be right.
  const names = clusters.map(({ name }) => name);
  const meant = cluster ? undefined : closest(flags.cluster ?? '', names);
  if (meant) warn(`${CONFIG_FILE} has no cluster ${flags.cluster}. Did you mean ${meant}?`);
  const place = cluster && placeOf(cluster, pipeline);
  return { ...stackTargetRef({ ...place, stackName, role, assumeRole: flags.assumeRole === true }), cluster };
}

export function devTargetRef(dir: string, advice: string): TargetRef {
  return targetRef(true, async () => {
    const state = await readState(dir);
    if (!state) throw new UserError(`No dev has used ${dir}. ${advice}`);
    return (await import('./dev-target.ts')).devTarget(state, dir);
  });
}

export function stackTargetRef(location: StackLocation): TargetRef {
  let access: Access;
  let renewAt = 0;
  return targetRef(false, async () => {
    const [{ findAccess }, { readDeployment }, { stackTarget }] = await Promise.all([
      import('./access.ts'),
      import('../deployed/stack.ts'),
      import('./stack-target.ts'),
    ]);
    if (Date.now() > renewAt) {
      access = await findAccess(location);
      renewAt = Date.now() + RENEW_AFTER_MS;
    }
    return stackTarget(await readDeployment(location.stackName, { allowUnfinished: true, access }), access);
  });
}

function targetRef(isLocal: boolean, open: () => Promise<Target>): TargetRef {
  // The SDK's version is pinned, so its warning is nothing that a user can act on.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  return {
    isLocal,
    async use(work) {
      const target = await open();
      try {
        return await work(target);
      } catch (cause) {
        if (!isAwsFault(cause)) throw cause;
        const why = messageOf(cause).split('\n')[0];
        throw new UserError(`Cannot use ${target.name}: ${why}\n${target.advice}`, { cause });
      } finally {
        target.close();
      }
    },
  };
}

/** A fault in the config must not stop someone from operating a stack. */
async function fleetIfReadable(projectDir: string): Promise<FleetConfig> {
  if (!existsSync(join(projectDir, CONFIG_FILE))) return {};
  try {
    return await (await import('../../project/read-config.ts')).readConfig(projectDir);
  } catch (error) {
    if (!(error instanceof ProjectError)) throw error;
    warn(`Using the account and region of your profile, since the config has a fault: ${error.message}`);
    return {};
  }
}

function isAwsFault(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  return '$metadata' in error || error.name === 'CredentialsProviderError' || codeOf(error) === 'ECONNRESET';
}
