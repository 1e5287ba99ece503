import type { DeletionReason, EventRef } from '../../core/contract/event.ts';
import type { Discovery } from '../../core/kube/discovery.ts';
import { KubeError, UnknownKindError, type Status } from '../../core/kube/errors.ts';
import { listPages, METADATA_LIST, type ListBody, type Page } from '../../core/kube/list.ts';
import type { StoredObject } from '../../core/kube/objects.ts';
import { collectionPath, type ApiResource } from '../../core/kube/paths.ts';
import { fieldSelectorText } from '../../core/kube/selectors.ts';
import type { KubeTransport } from '../../core/kube/transport.ts';
import { linesOf } from './lines.ts';
import type { Selection } from './selection.ts';
import { parseEventLazily, parseListLazily, wholeOf } from './lazy-object.ts';
import type { Problem } from './state.ts';
import { isAtOrBefore } from './versions.ts';

export interface StreamEvent {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  readonly object: StoredObject;
}

type EventStream = AsyncIterable<StreamEvent>;

/** The API server, as far as one selection needs it. */
export interface WatchApi {
  /** Must succeed before the others are called. */
  discover(signal: AbortSignal): Promise<void>;
  list(
    part: { namespace?: string | undefined; atVersion?: string | undefined },
    signal: AbortSignal,
  ): AsyncIterable<Page>;
  /** Resolves once the stream is open. Little is read ahead of the caller. */
  watch(version: string, signal: AbortSignal): Promise<EventStream>;
  /** The events from that version up to the present. */
  history(version: string, signal: AbortSignal): EventStream;
  reasonForLeaving(ref: EventRef, signal: AbortSignal): Promise<DeletionReason>;
}

export interface WatchTiming {
  /** The server ends each stream after this long, or up to a quarter more. */
  readonly streamSeconds: number;
  /** Longer than a stream lasts, so that only a dead connection is this quiet. */
  readonly silenceSeconds: number;
}

export const STREAM_REFUSED = 'The stream ends as soon as it opens';

/** The binding asks for something that its kind does not offer. */
class UnwatchableError extends Error {}

const DEFAULT_TIMING: WatchTiming = { streamSeconds: 60, silenceSeconds: 85 };
/** The shortest stream that can be asked for. One that is idle for its second half has no backlog left. */
const HISTORY_SECONDS = 1;
const HISTORY_IDLE_MS = 500;
const METADATA = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json';

export function watchApi(
  transport: KubeTransport,
  discovery: Discovery,
  selection: Selection,
  timing = DEFAULT_TIMING,
): WatchApi {
  const { labelSelector, fieldSelector, namespaceLabels, metadataOnly } = selection;
  let resource: ApiResource;
  const path = (): string => collectionPath(resource, selection.namespace);

  /**
   * Fails if the cluster has not reached `version`. After etcd is restored from a backup, a watch from a version that
   * no longer exists is accepted, and stays silent.
   */
  async function latestSince(version: string, signal: AbortSignal): Promise<string> {
    const request = { path: path(), query: { limit: 1 }, accept: METADATA_LIST, signal };
    const latest = (await transport.json<ListBody>(request)).metadata.resourceVersion;
    if (latest !== version && isAtOrBefore(latest, version)) {
      throw new KubeError({ code: 410, message: `The cluster has gone back from version ${version} to ${latest}` });
    }
    return latest;
  }

  async function open(resourceVersion: string, timeoutSeconds: number, signal: AbortSignal): Promise<EventStream> {
    const response = await transport.open({
      path: path(),
      query: { watch: true, resourceVersion, allowWatchBookmarks: true, timeoutSeconds, labelSelector, fieldSelector },
      accept: metadataOnly ? METADATA : undefined,
      idleTimeoutMs: timing.silenceSeconds * 1000,
      signal,
    });
    return linesOf(response, parseStreamEvent);
  }

  return {
    async discover(signal) {
      // A CRD can be removed, and come back with another plural or scope.
      if (resource) discovery.forget(selection);
      resource = await discovery.resolve(selection, signal);
      if (resource.verbs?.includes('watch') === false) {
        throw new UnwatchableError(`A ${selection.kind} cannot be watched: list it in a binding with a schedule`);
      }
      if (!resource.namespaced && (selection.namespace ?? namespaceLabels)) {
        throw new UnwatchableError(
          `A ${selection.kind} is not in a namespace: remove namespaces and namespaceLabels from the binding`,
        );
      }
    },

    list({ namespace = selection.namespace, atVersion }, signal) {
      const query = { namespace, labelSelector, fieldSelector, atVersion, metadataOnly, signal };
      return listPages(transport, resource, { ...query, read: parseListLazily, smallPages: true });
    },

    async watch(version, signal) {
      await latestSince(version, signal);
      return open(version, Math.floor(timing.streamSeconds * (1 + Math.random() / 4)), signal);
    },

    // A stream does not say when it has caught up, and the latest version may be another kind's.
    async *history(from, signal) {
      const latest = await latestSince(from, signal);
      for (let version = from; !isAtOrBefore(latest, version);) {
        const start = version;
        const events = await open(start, HISTORY_SECONDS, signal);
        let heardAt = performance.now();
        for await (const event of events) {
          yield event;
          version = event.object.metadata.resourceVersion;
          if (isAtOrBefore(latest, version)) return;
          heardAt = performance.now();
        }
        if (performance.now() - heardAt > HISTORY_IDLE_MS) return;
        if (version === start) throw new Error(STREAM_REFUSED);
      }
    },

    // The stream reports an object that left a selector exactly as it reports a deleted one.
    async reasonForLeaving({ namespace, name, uid }, signal) {
      if (!labelSelector && !fieldSelector && !namespaceLabels) return 'deleted';
      // A list by name, since the watcher has no right to `get`.
      const query = {
        namespace,
        fieldSelector: fieldSelectorText({ 'metadata.name': name }),
        metadataOnly: true,
        signal,
      };
      for await (const { objects } of listPages(transport, resource, query)) {
        if (objects.some(({ metadata }) => metadata.uid === uid)) return 'unselected';
      }
      return 'deleted';
    },
  };
}

function parseStreamEvent(line: Buffer): StreamEvent {
  const event = parseEventLazily(line);
  if (event.type === 'ERROR') throw new KubeError(wholeOf(event.object) as Status);
  return event as StreamEvent;
}

export function problemOf(error: unknown): Problem {
  if (error instanceof UnknownKindError) return 'unserved';
  if (error instanceof UnwatchableError) return 'unwatchable';
  if (!(error instanceof KubeError)) return 'unavailable';
  if (error.status === 404) return 'unserved';
  if (error.status === 410 || error.causes.includes('ResourceVersionTooLarge')) return 'expired';
  return error.status === 403 ? 'forbidden' : 'unavailable';
}
