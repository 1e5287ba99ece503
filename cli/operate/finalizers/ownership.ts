import { FINALIZER_RECORDS_PREFIX, finalizerOfRecord, finalizersInUse } from '../../../core/contract/finalizer.ts';
import { UserError } from '../../../core/lib/user-error.ts';
import { readState } from '../../../local/state.ts';
import { chosenStack } from '../../deployed/stack-options.ts';
import { stateDirOf } from '../../options.ts';
import type { TargetFlags } from '../flags.ts';
import { withTarget } from '../open-target.ts';
import { readManifest, type Target } from '../target.ts';
import type { Ownership } from './choice.ts';

export function readOwnership(flags: TargetFlags): Promise<Ownership> {
  return chosenStack(flags) === undefined ? ownershipOfDev(flags) : withTarget(flags, ownershipOfStack);
}

export async function ownershipOfStack(target: Target): Promise<Ownership> {
  const [inUse, keys] = await Promise.all([inUseBy(target), target.bucket.list(FINALIZER_RECORDS_PREFIX)]);
  return { deployment: target.name, own: new Set([...inUse.keys(), ...keys.map(finalizerOfRecord)]), inUse };
}

/** Finalizers outlive `dev` and its bucket, so it need not be running. */
async function ownershipOfDev(flags: TargetFlags): Promise<Ownership> {
  const state = await readState(stateDirOf(flags));
  const inUse = await withTarget(flags, inUseBy).catch((error: unknown) => {
    if (!(error instanceof UserError)) throw error;
    return new Map<string, string>();
  });
  return { deployment: state?.deployment, own: new Set([...inUse.keys(), ...(state?.finalizers ?? [])]), inUse };
}

async function inUseBy(target: Target): Promise<Ownership['inUse']> {
  const manifest = target.hasEnded ? undefined : await readManifest(target);
  return manifest ? finalizersInUse(target.name, manifest) : new Map();
}
