import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { retryOnConflict } from '../../../core/kube/conflicts.ts';
import { hasStatus, unlessMissing } from '../../../core/kube/errors.ts';
import { describeRef, type StoredObject } from '../../../core/kube/objects.ts';
import { homePath, objectPath, type ApiResource } from '../../../core/kube/paths.ts';
import type { KubeRequest } from '../../../core/kube/transport.ts';
import { messageOf } from '../../../core/lib/errors.ts';
import type { Logger } from '../../../core/lib/log.ts';
import { showsOutage } from '../../../runtime/outage.ts';
import type { Services } from '../../../runtime/services/services.ts';
import { jqOutputs } from './entries.ts';
import { explain } from './explain.ts';
import { parseOperations, type Operation } from './patch-file.ts';

type Cluster = Pick<Services, 'transport' | 'discovery' | 'mask' | 'functionName'>;
type Having<Field extends string> = Extract<Operation, Record<Field, unknown>>;

export interface Writer {
  readonly fieldManager: string;
  readonly signal: AbortSignal;
  /** Called before each operation. */
  readonly onWrite?: ((resource: ApiResource, name: string | undefined) => void) | undefined;
}

interface Target {
  readonly resource: ApiResource;
  readonly namespace: string | undefined;
  readonly name: string | undefined;
  readonly send: (request: KubeRequest) => Promise<StoredObject>;
  readonly signal: AbortSignal;
}

const THROTTLED_TRIES = 5;
const PROPAGATION = { Delete: 'Foreground', DeleteInBackground: 'Background', DeleteNonCascading: 'Orphan' };
const DELETE_WAIT_SECONDS = 20;
const DELETE_POLL_MS = 250;
/** Before each try of a write that may conflict. */
const PAUSES_MS = [0, 10, 50, 250];

/** Applies the operations in order. One that fails stops no other, and all the failures are thrown as one. */
export async function applyOperations(
  operations: readonly Operation[],
  cluster: Cluster,
  { fieldManager, signal, onWrite }: Writer,
): Promise<void> {
  const failures: string[] = [];
  let cause: unknown;
  for (const operation of operations) {
    const { apiVersion, kind } = 'object' in operation ? operation.object : operation;
    const { name, ...place } = 'object' in operation ? operation.object.metadata : operation;
    const ref = { apiVersion: apiVersion ?? '', kind, namespace: place.namespace || undefined, name: name ?? '' };
    try {
      const resource = await cluster.discovery.resolveIn({ ...ref, loose: true }, ref.namespace, signal);
      onWrite?.(resource, name || undefined);
      const send = async (request: KubeRequest): Promise<StoredObject> => {
        cluster.mask.learn(resource, request.body);
        const query = request.method && request.method !== 'DELETE' ? { fieldManager } : {};
        try {
          return await untilNotThrottled(() => cluster.transport.json({ ...request, query, signal }), signal);
        } catch (error) {
          // Such a 404 must not pass for an object that is already gone.
          const isOutdated =
            hasStatus(error, 403, 404) && (await cluster.discovery.wasOutdated(resource, error, signal));
          throw isOutdated ? new Error('its CRD has changed, which the next attempt will follow') : error;
        }
      };
      await apply(operation, { resource, namespace: ref.namespace, name, send, signal });
    } catch (error) {
      signal.throwIfAborted();
      // The kind may have moved to another version, which the next attempt should find.
      if (hasStatus(error, 404)) cluster.discovery.forget(ref);
      // The runtime can tell an outage from the cause.
      if (showsOutage(error)) cause ??= error;
      failures.push(`${operation.operation} ${describeRef(ref)}: ${explain(error, cluster.functionName)}`);
    }
  }
  if (failures.length === 0) return;
  throw new Error(
    `${failures.length} of ${operations.length} in $KUBERNETES_PATCH_PATH failed: ${failures.join('; ')}`,
    { cause },
  );
}

/** A throttled request was not carried out. Sending it again spares the whole hook another run. */
async function untilNotThrottled(send: () => Promise<StoredObject>, signal: AbortSignal): Promise<StoredObject> {
  for (let tries = 1; ; tries++) {
    try {
      return await send();
    } catch (error) {
      if (!hasStatus(error, 429) || tries === THROTTLED_TRIES) throw error;
      await sleep((error.retryAfterSeconds ?? 1) * 1000, undefined, { signal });
    }
  }
}

/** After a hook has failed, applies those status patches in its patch file that ask for it. It never throws. */
export async function applyAfterFailure(
  readPatchFile: () => string,
  cluster: Cluster,
  writer: Writer,
  log: Logger,
): Promise<void> {
  // The hook may have left the file half written.
  const operations = await Promise.resolve()
    .then(readPatchFile)
    .then(parseOperations)
    .catch(() => []);
  const flagged = operations.filter(
    (each) => 'ignoreHookError' in each && each.ignoreHookError === true && each.subresource === 'status',
  );
  await applyOperations(flagged, cluster, writer).catch((error: unknown) => log.warn(messageOf(error)));
}

async function apply(operation: Operation, target: Target): Promise<void> {
  switch (operation.operation) {
    case 'Create':
    case 'CreateIfNotExists':
    case 'CreateOrUpdate':
      return create(operation, target);
    case 'Delete':
    case 'DeleteInBackground':
    case 'DeleteNonCascading':
      return unlessMissing(remove(operation.operation, target));
    default:
      return operation.ignoreMissingObject ? unlessMissing(patch(operation, target)) : patch(operation, target);
  }
}

async function create({ operation, object }: Having<'object'>, target: Target): Promise<void> {
  const { resource, namespace, name, send } = target;
  try {
    await send({ method: 'POST', path: homePath(resource, namespace), body: object });
  } catch (error) {
    if (operation === 'Create' || !hasStatus(error, 409) || error.reason !== 'AlreadyExists') throw error;
    if (operation === 'CreateIfNotExists') return;
    const path = objectPath(resource, namespace, name);
    await despiteConflicts(async () => {
      const { resourceVersion } = (await send({ path })).metadata;
      await send({ method: 'PUT', path, body: { ...object, metadata: { ...object.metadata, resourceVersion } } });
    });
  }
}

/** Once the object is gone, this throws a 404. */
async function remove(
  operation: keyof typeof PROPAGATION,
  { resource, namespace, name, send, signal }: Target,
): Promise<void> {
  const path = objectPath(resource, namespace, name);
  const { uid } = (await send({ method: 'DELETE', path, body: { propagationPolicy: PROPAGATION[operation] } }))
    .metadata;
  const deadline = Date.now() + DELETE_WAIT_SECONDS * 1000;
  // An object of the same name may have taken its place.
  while (operation === 'Delete' && (await send({ path })).metadata.uid === uid) {
    if (Date.now() > deadline) throw new Error(`it is still there after ${DELETE_WAIT_SECONDS} s`);
    await sleep(DELETE_POLL_MS, undefined, { signal });
  }
}

async function patch(
  operation: Having<'mergePatch'> | Having<'jsonPatch'> | Having<'jqFilter'>,
  { resource, namespace, name, send }: Target,
): Promise<void> {
  const main = objectPath(resource, namespace, name);
  const path = operation.subresource ? `${main}/${encodeURIComponent(operation.subresource)}` : main;
  if (operation.operation !== 'JQPatch') {
    const [format, body] = 'mergePatch' in operation ? ['merge', operation.mergePatch] : ['json', operation.jsonPatch];
    return void (await send({ method: 'PATCH', path, contentType: `application/${format}-patch+json`, body }));
  }
  await despiteConflicts(async () => {
    const current = await send({ path: main });
    const [body, ...others] = await jqOutputs(operation.jqFilter, current);
    if (others.length > 0 || !(body as Partial<StoredObject> | undefined)?.metadata) {
      throw new Error('jqFilter must give one whole object, as .spec.replicas = 2 does');
    }
    if (!isDeepStrictEqual(body, current)) await send({ method: 'PUT', path, body });
  });
}

function despiteConflicts(readAndWrite: () => Promise<void>): Promise<void> {
  return retryOnConflict(PAUSES_MS.length, (earlierTries) => sleep(PAUSES_MS[earlierTries]).then(readAndWrite));
}
