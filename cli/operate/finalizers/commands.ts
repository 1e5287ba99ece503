import { existsSync } from 'node:fs';
import pLimit from 'p-limit';
import { describeRef } from '../../../core/kube/objects.ts';
import { messageOf } from '../../../core/lib/errors.ts';
import { UserError } from '../../../core/lib/user-error.ts';
import { connectCluster, type ClusterConnection } from '../../../local/cluster/connection.ts';
import { stateKubeconfigPath } from '../../../local/state.ts';
import { chosenStack } from '../../deployed/stack-options.ts';
import { count } from '../../display/manifest.ts';
import { stateDirOf } from '../../options.ts';
import type { TargetFlags } from '../flags.ts';
import { confirm, printJson, reportError, say, table } from '../output.ts';
import { resolveFinalizers, type Ownership } from './choice.ts';
import { findFinalizers, release, type FinalizerUse } from './cluster.ts';
import { readOwnership } from './ownership.ts';

export interface FinalizerFlags extends TargetFlags {
  readonly kubeconfig?: string;
  readonly yes?: boolean;
}

interface FinalizerScan {
  readonly cluster: ClusterConnection;
  readonly uses: readonly FinalizerUse[];
  readonly ownership: Ownership;
}

const MAX_ROWS_IN_QUESTION = 20;
const PARALLEL_PATCHES = 8;

export function list(flags: FinalizerFlags): Promise<void> {
  return withScan(flags, ({ uses, ownership }) => {
    if (flags.json) printJson(withOwners(uses, ownership));
    else say(uses.length > 0 ? finalizerTable(uses, ownership) : 'No object has a finalizer of Hookline.');
  });
}

export function remove(words: readonly string[], flags: FinalizerFlags): Promise<void> {
  return withScan(flags, async ({ cluster, uses, ownership }) => {
    const found = [...new Set(uses.map(({ finalizer }) => finalizer))];
    const meant = words.flatMap((word) => resolveFinalizers(word, found, ownership));
    const chosen = uses.filter(({ finalizer }) => meant.includes(finalizer));
    if (!flags.yes) {
      console.error(finalizerTable(chosen.slice(0, MAX_ROWS_IN_QUESTION), ownership));
      const where = cluster.access.cluster.server;
      await confirm(`Remove ${count(chosen.length, 'finalizer')} at ${where}, with no clean-up by the handler?`);
    }

    const removed: FinalizerUse[] = [];
    const limit = pLimit(PARALLEL_PATCHES);
    const removeOne = (use: FinalizerUse): Promise<unknown> =>
      release(cluster.kube, use).then(
        () => removed.push(use),
        (error: unknown) => reportError(`${describeRef(use.ref)} keeps its finalizer: ${messageOf(error)}`),
      );
    await Promise.all(chosen.map((use) => limit(removeOne, use)));
    if (flags.json) printJson(removed);
    else say(`${count(removed.length, 'finalizer')} removed.`);
  });
}

async function withScan(flags: FinalizerFlags, work: (scan: FinalizerScan) => void | Promise<void>): Promise<void> {
  const isStack = chosenStack(flags) !== undefined;
  const kubeconfig = flags.kubeconfig ?? stateKubeconfigPath(stateDirOf(flags));
  if (flags.kubeconfig === undefined && (isStack || !existsSync(kubeconfig))) {
    throw new UserError('Name the cluster with --kubeconfig FILE');
  }
  const ownership = await readOwnership(flags);
  const cluster = await connectCluster(kubeconfig, {});
  try {
    const { uses, unread } = await findFinalizers(cluster.transport);
    for (const fault of unread) reportError(`Cannot look at ${fault}`);
    await work({ cluster, uses, ownership });
  } finally {
    await cluster.stop();
  }
}

function finalizerTable(uses: readonly FinalizerUse[], ownership: Ownership): string {
  const rows = withOwners(uses, ownership).map(({ finalizer, deployment = 'unknown', ref, deleting, usedBy }) => {
    return [finalizer, deployment, describeRef(ref), deleting ? 'yes' : 'no', usedBy];
  });
  return table([['FINALIZER', 'DEPLOYMENT', 'OBJECT', 'DELETING', 'USED BY'], ...rows]);
}

function withOwners(
  uses: readonly FinalizerUse[],
  { deployment, own, inUse }: Ownership,
): (FinalizerUse & Record<'deployment' | 'usedBy', string | undefined>)[] {
  return uses.map((use) => ({
    ...use,
    deployment: own.has(use.finalizer) ? deployment : undefined,
    usedBy: inUse.get(use.finalizer),
  }));
}
