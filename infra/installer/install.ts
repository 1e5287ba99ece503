import { openBucket } from '../../core/aws/bucket.ts';
import { addToSet, applySet } from '../../core/cluster-objects/apply.ts';
import { isCrd, type PlainObject } from '../../core/cluster-objects/objects.ts';
import { describeAddress } from '../../core/kube/eks-address.ts';
import type { KubeTransport } from '../../core/kube/transport.ts';
import { messageOf } from '../../core/lib/errors.ts';
import { createLogger } from '../../core/lib/log.ts';
import { isWebhookPlan, withLambdas } from '../kubernetes/plan-lambdas.ts';
import { WATCHER_APP } from '../kubernetes/watcher.ts';
import { withAdminPolicy } from './admin-policy.ts';
import { connect } from './cluster.ts';
import { NOTHING_INSTALLED, type Outcome } from './outcome.ts';
import { awaitProbes } from './probe.ts';
import { setPropertiesSchema, type ClusterAttributes, type SetProperties } from './properties.ts';
import type { ResourceRequest } from './protocol.ts';
import { retryUntil } from './retry.ts';
import { awaitRollouts } from './rollout.ts';
import { awaitWebhooks, handOverWebhooks } from './webhooks.ts';

const ROLLBACK_WAIT_MS = 60_000;

export interface Deadlines {
  readonly connecting: AbortSignal;
  readonly applying: AbortSignal;
  /** Starts a new deadline: one each for the pods, the probes, the webhooks and pruning. */
  readonly waiting: () => AbortSignal;
}

export interface InstallOptions {
  readonly deadlines: Deadlines;
  readonly rollingBack: boolean;
}

interface ObjectSet {
  readonly owner: string;
  readonly objects: readonly PlainObject[];
}

interface Plan extends ObjectSet {
  readonly addOnly?: boolean;
  readonly prunes?: ObjectSet | undefined;
}

/** Makes the cluster hold the objects that a request names, or none for a Delete. */
export async function handleRequest(request: ResourceRequest, options: InstallOptions): Promise<Outcome> {
  const { connecting: signal } = options.deadlines;
  const deleting = request.RequestType === 'Delete';
  let physicalId = request.PhysicalResourceId ?? NOTHING_INSTALLED;
  let connected = false;
  try {
    const properties = setPropertiesSchema.parse(request.ResourceProperties);
    const { ClusterName: name, Owner: owner } = properties;
    if (request.RequestType === 'Update') refuseMove(physicalId, name);

    const plan = deleting ? { owner, objects: [] } : await readPlan(properties, signal);
    const address = await retryUntil(signal, () => describeAddress(name, signal));
    if (!address && deleting) return { status: 'SUCCESS', physicalId };
    if (!address) throw new Error(`EKS has no cluster named ${name} in this account and region`);

    const entry = { clusterName: name, entryIsNew: request.RequestType === 'Create', signal };
    const attributes = await withAdminPolicy(entry, async (): Promise<ClusterAttributes> => {
      const { transport, certificateAuthority } = await connect({ name, ...address }, signal);
      connected = true;
      // From here on there may be something for a rollback to delete.
      if (!deleting) physicalId = `${name}/${owner}`;
      await install(transport, plan, options).finally(() => transport.close());
      return { Endpoint: address.endpoint, CertificateAuthority: certificateAuthority };
    });
    return { status: 'SUCCESS', physicalId, attributes };
  } catch (error) {
    return { status: 'FAILED', physicalId, reason: messageOf(error), connected };
  }
}

async function install(
  transport: KubeTransport,
  plan: Plan,
  { deadlines, rollingBack }: InstallOptions,
): Promise<void> {
  const { owner, addOnly, prunes } = plan;
  // Objects may have been stored under the new schema already, and the old one must not fail a rollback.
  const objects = plan.objects.filter((object) => !(rollingBack && isCrd(object)));
  const { applying: signal } = deadlines;
  // A rollback may move a function back. It gives the webhooks a while to follow, and goes on whether or not they do.
  const waitForWebhooks = (wait: (until: AbortSignal) => Promise<unknown>): Promise<unknown> =>
    rollingBack ? wait(AbortSignal.timeout(ROLLBACK_WAIT_MS)).catch(() => undefined) : wait(deadlines.waiting());
  await waitForWebhooks((until) => handOverWebhooks(transport, objects, { owner, signal: until }));
  // A rollback prunes at once, so that a failed deploy leaves no extra right behind.
  const apply = addOnly && !rollingBack ? addToSet : applySet;
  await retryUntil(signal, () => apply(transport, objects, { owner, signal }));
  // Whatever stopped the new pods may stop the old ones too, and there is nothing further to go back to.
  if (!rollingBack) await verifyDelivery(transport, objects, deadlines);
  const webhookPlan = objects.find(isWebhookPlan);
  if (webhookPlan) await waitForWebhooks((until) => awaitWebhooks(transport, webhookPlan.metadata, until));
  if (rollingBack || !prunes) return;
  const pruning = deadlines.waiting();
  await retryUntil(pruning, () => applySet(transport, prunes.objects, { owner: prunes.owner, signal: pruning }));
}

async function verifyDelivery(
  transport: KubeTransport,
  objects: readonly PlainObject[],
  deadlines: Deadlines,
): Promise<void> {
  const deployments = objects.filter(({ kind }) => kind === 'Deployment').map(({ metadata }) => metadata);
  await awaitRollouts(transport, deployments, deadlines.waiting());
  // The probes follow the rollouts, so that it is the new code that answers them.
  const watcher = deployments.find(({ labels }) => labels?.['app.kubernetes.io/name'] === WATCHER_APP);
  const busy = watcher ? await awaitProbes(transport, watcher, deadlines.waiting()) : [];
  if (busy.length > 0) createLogger().warn('some functions were too busy to answer their probe', { functions: busy });
}

// This compares with the id and not the old properties, so that the rollback which follows is not refused too.
function refuseMove(physicalId: string, cluster: string): void {
  const [installedIn] = physicalId.split('/');
  if (installedIn === cluster) return;
  throw new Error(`This stack's queues hold events of the cluster ${installedIn}: give ${cluster} a stack of its own`);
}

async function readPlan(properties: SetProperties, signal: AbortSignal): Promise<Plan> {
  const { Owner, ObjectsBucket, ObjectsKey, LateObjects, Lambdas = {}, AddOnly, Prunes } = properties;
  const read = (key: string): Promise<PlainObject[]> => readObjects(ObjectsBucket, key, signal);
  return {
    owner: Owner,
    objects: [...withLambdas(await read(ObjectsKey), Lambdas), ...(JSON.parse(LateObjects) as PlainObject[])],
    addOnly: AddOnly !== undefined,
    prunes: Prunes && { owner: Prunes.Owner, objects: await read(Prunes.ObjectsKey) },
  };
}

async function readObjects(bucketName: string, key: string, signal: AbortSignal): Promise<PlainObject[]> {
  const bucket = openBucket(bucketName);
  try {
    const json = await retryUntil(signal, () => bucket.read(key, signal));
    if (json === undefined) throw new Error('there is no such object');
    return JSON.parse(json) as PlainObject[];
  } catch (cause) {
    throw new Error(`Cannot read s3://${bucketName}/${key}: ${messageOf(cause)}`, { cause });
  }
}
