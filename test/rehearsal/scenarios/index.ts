import type { Step } from '../steps.ts';
import type { World } from '../world.ts';
import { eks } from './eks.ts';
import { external } from './external.ts';
import { failedUpgrade } from './failed-upgrade.ts';
import { modulesWait } from './modules-wait.ts';
import { newCluster } from './new-cluster.ts';
import { noCredentials } from './no-credentials.ts';
import { updates } from './updates.ts';
import { upgrade } from './upgrade.ts';
import { webhooksExternal } from './webhooks-external.ts';
import { webhooks } from './webhooks.ts';

export interface Scenario {
  readonly run: (world: World, step: Step) => Promise<void>;
  readonly needsRoot: boolean;
  /** It has the cluster to itself, after the others. */
  readonly runsAlone?: boolean;
}

export const SCENARIOS: Readonly<Record<string, Scenario>> = {
  eks: { run: eks, needsRoot: true },
  external: { run: external, needsRoot: false },
  updates: { run: updates, needsRoot: true },
  upgrade: { run: upgrade, needsRoot: false },
  'failed-upgrade': { run: failedUpgrade, needsRoot: true },
  'new-cluster': { run: newCluster, needsRoot: true },
  'no-credentials': { run: noCredentials, needsRoot: true },
  'modules-wait': { run: modulesWait, needsRoot: true },
  'webhooks-external': { run: webhooksExternal, needsRoot: true, runsAlone: true },
  webhooks: { run: webhooks, needsRoot: true, runsAlone: true },
};
