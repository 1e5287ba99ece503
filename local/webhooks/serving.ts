import { isIP } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { openBucket } from '../../core/aws/bucket.ts';
import { webhookPlanName, webhookServerName } from '../../core/cluster-objects/names.ts';
import {
  isInForce,
  type ServerAddress,
  type WebhookPlan,
  type WebhookStatus,
} from '../../core/contract/webhook-plan.ts';
import type { ReviewEvent } from '../../core/contract/review.ts';
import { isAdmission } from '../../core/contract/webhook.ts';
import { kubeconfigFileCredentials } from '../../core/kube/kubeconfig.ts';
import { KubeTransport } from '../../core/kube/transport.ts';
import { UserError } from '../../core/lib/user-error.ts';
import { Registrar } from '../../webhooks/registrar.ts';
import type { Route } from '../../webhooks/routes.ts';
import { WebhookServer } from '../../webhooks/server.ts';
import { statusCopier } from '../../webhooks/status-copy.ts';
import type { LocalAws } from '../aws/resources.ts';
import type { ClusterIdentities } from '../cluster/identities.ts';
import type { PipelineContext } from '../pipeline-types.ts';

const LOOPBACK = '127.0.0.1';
/** New rights take a moment to count, and on a busy machine a function may miss its first check. */
const PASSES = 5;
const PAUSE_MS = 200;

export interface ServingOptions extends Pick<PipelineContext, 'deployment' | 'log' | 'interactive'> {
  readonly aws: LocalAws;
  readonly identities: ClusterIdentities;
  readonly invoke: (functionName: string, event: ReviewEvent, signal: AbortSignal) => Promise<unknown>;
  /** Where the API server finds this machine. Default: 127.0.0.1. */
  readonly webhookHost?: string | undefined;
}

export interface Serving {
  readonly address: ServerAddress;
  /** Call it once the plan is in the cluster. */
  readonly register: (plan: WebhookPlan) => Promise<void>;
  /** Calls `unregister` when nothing can register any more, and while the listener still answers. */
  readonly stop: (unregister: () => Promise<void>) => Promise<void>;
}

/** The listener and the registrar of the watcher's Pods, in this process and with the watcher's rights. */
export async function startServing(options: ServingOptions): Promise<Serving> {
  const { deployment, aws, identities, invoke, log, webhookHost: host = LOOPBACK } = options;
  const { namespace } = identities;
  const transport = new KubeTransport(kubeconfigFileCredentials(identities.watcherKubeconfig));
  const stopping = new AbortController();
  let plan: WebhookPlan | undefined;
  let running: Promise<void> | undefined;

  const server = new WebhookServer({
    transport,
    secret: { namespace, name: webhookServerName(deployment) },
    invoke: (route, event, signal) => invoke(route.function, event, signal),
    deniesOnFailure: (route) => plan?.onlyForUser !== undefined && failsClosed(plan, route),
    log,
  });
  // A name such as host.docker.internal may mean nothing on this machine.
  const port = await server.listen(0, isIP(host) ? host : undefined);
  const registrar = new Registrar({
    transport,
    plan: { namespace, name: webhookPlanName(deployment) },
    log,
    signal: stopping.signal,
    onCertificates: () => server.refresh(),
    onStatus: statusCopier(openBucket(aws.bucket, aws.s3)),
  });

  return {
    address: { host, port },
    async register(next) {
      plan = next;
      let status: WebhookStatus | undefined;
      for (let pass = 1; pass <= PASSES && !areAllInForce(status); pass++) {
        if (pass > 1) await sleep(PAUSE_MS);
        status = await registrar.reconcile().catch((error: unknown) => {
          if (pass === PASSES) throw error;
          return undefined;
        });
      }
      running ??= registrar.run();
      if (areAllInForce(status)) return;
      const faults = status?.functions.flatMap(({ name, reason }) => (reason ? `${name}: ${reason}` : [])) ?? [];
      // The rest of a project is still of use in a cluster that cannot call this machine, or beside a broken function.
      if (plan.onlyForUser !== undefined)
        log.warn(`some webhooks are not in force. The API server must reach ${host}, port ${port}: see --webhook-host`);
      else if (options.interactive) log.warn('some webhooks are not in force', { reason: faults.join('; ') });
      else throw new UserError(['Cannot register the webhooks', ...faults].join('\n'));
    },
    async stop(unregister) {
      stopping.abort();
      await running;
      await unregister();
      await server.close(0);
      transport.close();
    },
  };
}

function areAllInForce(status: WebhookStatus | undefined): boolean {
  return status?.functions.every(isInForce) === true;
}

function failsClosed({ functions }: WebhookPlan, { function: name, webhook: wanted }: Route): boolean {
  const webhooks = functions.find((planned) => planned.name === name)?.webhooks.filter(isAdmission);
  return webhooks?.find((each) => each.type === wanted?.type && each.name === wanted.name)?.failurePolicy === 'Fail';
}
