import { applySet } from '../../core/cluster-objects/apply.ts';
import { watcherOwner } from '../../core/cluster-objects/names.ts';
import { unregisterWebhooks } from '../../core/cluster-objects/unregister.ts';
import { webhookObjects, webhookPlan } from '../../core/cluster-objects/webhooks.ts';
import type { Manifest } from '../../core/contract/manifest.ts';
import type { WebhookPlan } from '../../core/contract/webhook-plan.ts';
import { hasWebhooks } from '../../core/contract/webhook.ts';
import { createKube } from '../../core/kube/client.ts';
import { messageOf } from '../../core/lib/errors.ts';
import type { ClusterConnection } from '../cluster/connection.ts';
import type { Serving, ServingOptions } from './serving.ts';

const REMOVAL_MS = 15_000;

export interface LocalWebhooksOptions extends ServingOptions {
  readonly cluster: Pick<ClusterConnection, 'kube' | 'transport' | 'isThrowAway'>;
}

/** Does a deploy's part for the webhooks of `dev`. Nothing listens until a build has one. */
export class LocalWebhooks {
  readonly #options: LocalWebhooksOptions;
  readonly #owner: string;
  #serving: Serving | undefined;
  #user: string | undefined;
  #mayHaveLeftovers: boolean;

  constructor(options: LocalWebhooksOptions) {
    this.#options = options;
    this.#owner = watcherOwner(options.deployment);
    this.#mayHaveLeftovers = !options.cluster.isThrowAway;
  }

  /** Call it before functions stop. It also removes what a killed `dev` left. */
  async unregisterAllBut(manifest: Manifest): Promise<void> {
    const { cluster, log } = this.#options;
    if (this.#serving) await unregisterWebhooks(cluster.kube, this.#owner, webhookObjects(this.#planOf(manifest)));
    if (!this.#mayHaveLeftovers) return;
    const removed = await unregisterWebhooks(cluster.kube, this.#owner);
    if (removed.length > 0) log.info('removed the webhooks that an earlier dev left', { removed });
    this.#mayHaveLeftovers = false;
  }

  /** Resolves once the webhooks are in force, or the log has said why not in a cluster of the user's. */
  async register(manifest: Manifest): Promise<void> {
    if (!this.#serving && !manifest.functions.some(hasWebhooks)) return;
    const { cluster } = this.#options;
    if (!cluster.isThrowAway) this.#user ??= await whoAmI(cluster);
    this.#serving ??= await (await import('./serving.ts')).startServing(this.#options);
    const plan = this.#planOf(manifest);
    await applySet(cluster.transport, webhookObjects(plan), { owner: this.#owner });
    if (plan) await this.#serving.register(plan);
  }

  async stop(): Promise<void> {
    const { cluster, log } = this.#options;
    await this.#serving?.stop(async () => {
      const kube = createKube(cluster.transport, {
        fieldManager: 'hookline-dev',
        signal: AbortSignal.timeout(REMOVAL_MS),
      });
      await unregisterWebhooks(kube, this.#owner).catch((error: unknown) => {
        if (cluster.isThrowAway) return;
        log.warn('webhooks may be left in the cluster: run hookline webhooks remove', { reason: messageOf(error) });
      });
    });
  }

  #planOf(manifest: Manifest): WebhookPlan | undefined {
    const { deployment: prefix, identities } = this.#options;
    const place = { prefix, namespace: identities.namespace, owner: this.#owner };
    return webhookPlan(manifest, { ...place, address: this.#serving!.address, onlyForUser: this.#user });
  }
}

async function whoAmI({ transport }: LocalWebhooksOptions['cluster']): Promise<string> {
  const path = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
  const review = await transport.json<{ status: { userInfo: { username: string } } }>({
    method: 'POST',
    path,
    body: {},
  });
  return review.status.userInfo.username;
}
