import type { WatchBinding } from '../../core/contract/manifest.ts';
import type { RereadNote } from '../../core/contract/reread-note.ts';
import { isSecretKind, type StoredObject } from '../../core/kube/objects.ts';
import type { BindingState } from '../checkpoint/binding-state.ts';
import { objectKey, parseObjectKey } from '../checkpoint/keys.ts';
import type { HistoryScan } from './history-scan.ts';
import type { NamespaceScope } from './namespace-scope.ts';
import type { ListInProgress } from './subscriber.ts';
import { isOrdered } from './versions.ts';

export interface UnrecordedEventsOptions {
  readonly binding: WatchBinding;
  readonly state: BindingState;
  readonly scope?: NamespaceScope | undefined;
  /** The states between two versions that the function has read for itself. */
  readonly rereadNotes?: (after: string, upTo: string) => Promise<readonly RereadNote[]>;
}

/** What the hook may have been told: another state of the object, that it had gone, or that another had its name. */
export type Uncertainty = 'none' | 'state' | 'presence' | 'namesake';

/**
 * Works out what a hook may have been told that its binding's state does not record: a leader crashed before it saved
 * what it had sent, or the function read an object for itself.
 */
export class UnrecordedEvents {
  /** During a list: by key, the uids that the hook may have been given. */
  readonly uids = new Map<string, Set<string>>();
  readonly #options: UnrecordedEventsOptions;

  constructor(options: UnrecordedEventsOptions) {
    this.#options = options;
  }

  /** Defined after a crash, until the history has been searched for the objects that may have been sent. */
  pendingScan(selects: (object: StoredObject) => boolean): Omit<HistoryScan, 'subscriber'> | undefined {
    const { state, binding } = this.#options;
    const from = state.readTo ?? '';
    if (!state.mark('unscouted') || !binding.events.includes('deleted') || !isOrdered(from)) return;
    const saw = (object: StoredObject): void => {
      const { uid, resourceVersion } = object.metadata;
      const key = objectKey(object.metadata);
      const isRecorded = state.hasPassed(key, resourceVersion) || state.objects.get(key)?.uid === uid;
      if (!isRecorded && selects(object)) state.addPossiblySent(key, uid);
    };
    const finish = (): void => state.setMark('unscouted', undefined);
    return { from, namespacesFrom: state.namespacePosition ?? from, saw, finish };
  }

  /** A function that read a namespace during a change which this binding skipped may have told its hook of it. */
  async checkSkippedNamespaceChanges(): Promise<void> {
    const { state, scope, rereadNotes } = this.#options;
    const since = state.namespacePosition;
    const upTo = since && scope?.skippedChangesEnd(since);
    if (!upTo) return;
    for (const note of (await rereadNotes?.(since, upTo)) ?? []) {
      state.addPossiblySent(objectKey(note), note.uid);
      state.position = undefined;
    }
  }

  /** Fills `uids`. */
  async beginList({ atVersion, inScope }: ListInProgress, version: string): Promise<void> {
    const { state, rereadNotes } = this.#options;
    this.uids.clear();
    const add = (key: string, uid: string): unknown => this.uids.set(key, new Set(this.uids.get(key)).add(uid));
    // After a list of the past, the stream replays the objects of the selected namespaces.
    for (const [uid, key] of state.possiblySent)
      if (atVersion === undefined || !inScope(parseObjectKey(key).namespace)) add(key, uid);

    const lostAt = state.mark('lostAt');
    if (atVersion !== undefined || lostAt === undefined) return;
    for (const note of (await rereadNotes?.(lostAt, version)) ?? []) add(objectKey(note), note.uid);
  }

  /** A leader that crashed may have unselected an object with its namespace, which leaves no trace in the object. */
  mayHaveLeftWithNamespace({ metadata }: StoredObject): boolean {
    const { state, scope } = this.#options;
    const since = state.mark('uncertain') && (state.namespacePosition ?? state.mark('lostAt'));
    return since !== undefined && scope?.hasChangedSince(metadata.namespace ?? '', since) === true;
  }

  /** For an object in a list of the present. */
  uncertaintyAbout(key: string, object: StoredObject): Uncertainty {
    const { state, binding } = this.#options;
    const { labels, fields, namespaceLabels, when } = binding;
    const uids = this.uids.get(key);
    if (!uids && !isSecretKind(object) && !state.mark('uncertain')) return 'none';
    const recordedUid = state.objects.get(key)?.uid ?? object.metadata.uid;
    if ([recordedUid, ...(uids ?? [])].some((uid) => uid !== object.metadata.uid)) return 'namesake';
    return (labels ?? fields ?? namespaceLabels ?? when) ? 'presence' : 'state';
  }
}
