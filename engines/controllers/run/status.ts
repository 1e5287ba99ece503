import { isDeepStrictEqual } from 'node:util';
import type { Condition, StoredCondition } from '../../../core/contract/resource.ts';
import { findBuiltInKind } from '../../../core/kube/built-in-kinds.ts';
import { retryOnConflict } from '../../../core/kube/conflicts.ts';
import { hasStatus } from '../../../core/kube/errors.ts';
import type { Kube } from '../../../core/kube/kube.ts';
import type { StoredObject } from '../../../core/kube/objects.ts';
import { asExactJson } from '../../../core/lib/exact-json.ts';
import { ownerOf, unrounded } from '../../../core/lib/rounded-numbers.ts';
import { wrong } from './result.ts';

type Status = Readonly<Record<string, unknown>> & { readonly conditions?: readonly StoredCondition[] };
type WithStatus = StoredObject & { readonly status?: Status };

export interface StatusUpdate {
  readonly status?: Readonly<Record<string, unknown>> | undefined;
  readonly conditions?: readonly Condition[] | undefined;
  /** Whether the kind is from `defineResource`. Its status is then the controller's alone, and is replaced whole. */
  readonly isOwnKind: boolean;
  /** Undefined where the kind has no `observedGeneration`, or where that is another controller's. */
  readonly generation: number | undefined;
  readonly now: Date;
}

const MAX_TRIES = 5;

export function nextStatus(before: Status = {}, update: StatusUpdate): Status {
  const { status, conditions = [], isOwnKind, generation, now } = update;
  const lastTransitionTime = now.toISOString().replace(/\.\d+/, '');
  const byType = new Map((before.conditions ?? []).map((condition) => [condition.type, condition]));
  for (const condition of conditions) {
    const old = byType.get(condition.type);
    byType.set(condition.type, {
      ...condition,
      lastTransitionTime: (old?.status === condition.status && old.lastTransitionTime) || lastTransitionTime,
      observedGeneration: isOwnKind ? generation : undefined,
    });
  }
  const next = {
    ...(isOwnKind && status ? {} : before),
    ...(byType.size > 0 && { conditions: [...byType.values()] }),
    ...status,
    ...(generation !== undefined && { observedGeneration: generation }),
  };
  // A field that is undefined is thereby removed.
  return asExactJson(next) as Status;
}

/** Writes the status if it differs. Resolves to the object as it is then, unless someone else is seen to have changed it. */
export async function writeStatus(
  kube: Kube,
  object: WithStatus,
  given: Omit<StatusUpdate, 'generation'>,
): Promise<WithStatus | undefined> {
  if (!given.status && !given.conditions?.length) return object;
  const write = (generation: number | undefined): Promise<WithStatus | undefined> =>
    retryOnConflict(MAX_TRIES, async (earlierTries) => {
      const live: WithStatus | undefined = earlierTries === 0 ? object : await kube.get(object);
      if (live?.metadata.uid !== object.metadata.uid) return undefined;
      const before = unrounded(live).status;
      const { status } = unrounded({ status: given.status }, ownerOf(live));
      const value = nextStatus(before, { ...given, status, generation });
      if (isDeepStrictEqual(value, before)) return earlierTries === 0 ? object : undefined;
      const operations = [
        { op: 'replace', path: '/metadata/resourceVersion', value: live.metadata.resourceVersion },
        { op: 'add', path: '/status', value },
      ] as const;
      const written = await kube.patch(live, operations, { subresource: 'status' });
      return earlierTries === 0 ? written : undefined;
    });
  try {
    // Whoever adds only a condition to someone else's kind does not speak for that kind's own controller.
    const ownsStatus = given.isOwnKind || (given.status !== undefined && !findBuiltInKind(object));
    return await write(ownsStatus ? object.metadata.generation : undefined);
  } catch (error) {
    // Someone else's CRD may have no such field.
    if (hasStatus(error, 400, 422) && error.message.includes('status.observedGeneration')) return write(undefined);
    // The API server quotes the whole object before it names the field.
    const unknown = hasStatus(error, 400, 422) && /strict decoding error: (unknown field .*)$/.exec(error.message)?.[1];
    if (unknown) throw wrong(`${unknown}: check its spelling, or add it to the CRD`);
    if (!hasStatus(error, 404)) throw error;
    if (await kube.get(object))
      throw new Error(`A ${object.kind} has no status subresource: return no status or conditions`, { cause: error });
    return undefined;
  }
}
