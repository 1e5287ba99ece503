import { bindingSelects } from '../../core/contract/binding-match.ts';
import { isHiddenBookkeeping } from '../../core/contract/bookkeeping.ts';
import type { EventRef } from '../../core/contract/event.ts';
import type { StoredObject } from '../../core/kube/objects.ts';
import type { Acknowledge, BindingState, Entry, ObjectRecord, Tombstone } from '../checkpoint/binding-state.ts';
import { objectKey, parseObjectKey } from '../checkpoint/keys.ts';
import { eventRef, type Change } from '../events.ts';
import type { Backpressure } from '../send/send-buffer.ts';
import { REST_AFTER_RUNAWAY_MS, type Digester, type Filter } from './filters.ts';
import type { HistoryScan } from './history-scan.ts';
import type { ListInProgress, Outcome, ReasonForLeaving, Subscriber } from './subscriber.ts';
import { UnrecordedEvents, type Uncertainty, type UnrecordedEventsOptions } from './unrecorded-events.ts';
import { isAtOrBefore } from './versions.ts';

/** Where a subscription's changes go. */
export interface ChangeSink {
  /** While it is muted, objects are recorded and cause no event. */
  readonly isMuted: boolean;
  readonly backpressure: Backpressure | undefined;
  emit(change: Change, acknowledge: Acknowledge): void;
  /** A list of the present has ended, so changes before it may have gone unseen. */
  listed?(): void;
  /** A change was seen, and was of no interest. */
  filtered(): void;
}

export interface SubscriptionOptions extends UnrecordedEventsOptions {
  readonly sink: ChangeSink;
  readonly digester?: Digester | undefined;
  /** Whether a saved digest is from before a deploy, so that its object must be looked at again. */
  readonly isOutdated?: ((digest: string | undefined) => boolean) | undefined;
  /** The binding's `when`. */
  readonly condition?: Filter<boolean> | undefined;
  readonly finalizer?: string | undefined;
  /** How many deploys have changed the binding's selectors. Undefined for none. */
  readonly generation?: string | undefined;
  /** The checkpoint's position, even if new selectors have since taken it from the state. */
  readonly lastPosition?: string | undefined;
}

const REPLACED: ReasonForLeaving = () => Promise.resolve('deleted');

/**
 * Turns what a watch sees into one binding's changes, by comparing it with what the binding was last sent.
 * A change in the stream that the filter ignores leaves the object's record as it is: the position covers it.
 */
export class Subscription implements Subscriber {
  readonly filterKey: string | undefined;
  readonly #options: SubscriptionOptions;
  readonly #state: BindingState;
  readonly #unrecorded: UnrecordedEvents;
  #list: ListInProgress | undefined;
  #listNumber = 0;
  #listVersion = '';
  /** The position, or the last that it had. */
  #lastPosition: string | undefined;
  /** When to look again at the objects that `when` could not judge. */
  #relistAt: number | undefined;

  constructor(options: SubscriptionOptions) {
    this.#options = options;
    this.#state = options.state;
    this.#unrecorded = new UnrecordedEvents(options);
    this.#lastPosition = options.lastPosition ?? options.state.position;
    const { changes, when, names, events, wakes } = options.binding;
    // Each controller has digests of its own.
    if (!wakes) this.filterKey = JSON.stringify([changes, when, names, events.includes('modified'), options.finalizer]);
  }

  get position(): string | undefined {
    return this.#state.position;
  }

  set position(version: string | undefined) {
    // A first position comes from a finished list, which has compared every object.
    if (this.#state.position === undefined && version !== undefined) this.caughtUp();
    this.#state.position = version;
    this.#lastPosition = version ?? this.#lastPosition;
  }

  get backpressure(): Backpressure | undefined {
    return this.#options.sink.backpressure;
  }

  caughtUp(): void {
    this.#state.markCaughtUp();
  }

  namespacesListed(version: string): void {
    this.#state.namespacePosition = version;
  }

  pendingScan(): HistoryScan | undefined {
    const scan = this.#unrecorded.pendingScan((object) => this.#selects(object));
    return scan && { ...scan, subscriber: this };
  }

  async checkPosition(): Promise<void> {
    if (Date.now() > (this.#relistAt ?? Infinity)) this.#relistAt = this.#state.position = undefined;
    await this.#unrecorded.checkSkippedNamespaceChanges();
  }

  countIgnored(): Outcome {
    this.#options.sink.filtered();
    return 'ignored';
  }

  present(object: StoredObject, list?: ListInProgress): Promise<Outcome> | Outcome {
    if (!this.#selects(object)) return;
    const { binding, condition } = this.#options;
    const isMet = isHiddenBookkeeping(binding, object.metadata) ? false : condition ? condition(object) : true;
    if (isMet === true) return this.#selected(object, list);
    return Promise.resolve(isMet).then(async (result) => {
      if (result !== undefined) return result ? this.#selected(object, list) : this.#unselected(object, list);
      // While the filter is being rested, every object stays in or out. That is no verdict for other bindings.
      this.#relistAt ??= Date.now() + REST_AFTER_RUNAWAY_MS;
      const isIn = this.#state.objects.has(objectKey(object.metadata));
      await (isIn ? this.#selected(object, list) : this.#unselected(object, list));
    });
  }

  /** The API server still reports the object, and the watcher's own selectors do not take it. */
  async #unselected(object: StoredObject, list: ListInProgress | undefined): Promise<Outcome> {
    const key = objectKey(object.metadata);
    const reason: ReasonForLeaving = ({ uid }) =>
      Promise.resolve(uid === object.metadata.uid ? 'unselected' : 'deleted');
    const wasSelected = this.#state.objects.has(key);
    if (!wasSelected) this.#options.sink.filtered();
    if (list && list.atVersion === undefined) return this.missing(key, reason);
    return wasSelected ? this.gone(object, reason, false) : 'ignored';
  }

  #selected(object: StoredObject, list: ListInProgress | undefined): Promise<Outcome> | Outcome {
    const { uid, resourceVersion: version } = object.metadata;
    const key = objectKey(object.metadata);
    const record = this.#state.objects.get(key);
    const isUnrecorded = list !== undefined && this.#unrecorded.uids.has(key);
    // A checkpoint can know of an object's changes beyond its position. Only a list of the present overrules that.
    const isPresentList = list !== undefined && list.atVersion === undefined;
    const isSameObject = record?.uid === uid;
    const isTrusted = isPresentList && isSameObject && !isUnrecorded && !this.#needsResending(object, record);
    // A list of the past is at the position, so whatever it shows beyond a record has been ignored.
    const isKnown = isPresentList
      ? isTrusted && record.version === version
      : (list !== undefined && isSameObject) || this.#state.hasPassed(key, version, record);
    if (isKnown) {
      if (record) record.list = this.#listNumber;
      return;
    }
    const isCertain = !isPresentList || (isTrusted && this.#wasIgnored(version, record));
    const uncertainty = isCertain ? 'none' : this.#unrecorded.uncertaintyAbout(key, object);
    if (!isUnrecorded && (!record || isSameObject)) return this.#update(key, object, record, uncertainty, list);
    return this.#deleteNamesakes(key, uid).then(() =>
      this.#update(key, object, this.#state.objects.get(key), uncertainty, list),
    );
  }

  /** Whether the stream has brought this listed version already. A cluster that has gone back uses versions again. */
  #wasIgnored(version: string, record: ObjectRecord): boolean {
    const position = this.#lastPosition;
    if (position === undefined || !isAtOrBefore(position, this.#listVersion)) return false;
    return isAtOrBefore(record.version, version) && isAtOrBefore(version, position);
  }

  async gone(object: StoredObject, reason: ReasonForLeaving, isLastMatch = true): Promise<void> {
    const key = objectKey(object.metadata);
    const { resourceVersion } = object.metadata;
    const version = this.#state.objects.get(key)?.version ?? resourceVersion;
    if (version !== resourceVersion && isAtOrBefore(resourceVersion, version)) return;
    await this.#remove(key, reason, { goneAt: resourceVersion }, isLastMatch ? object : undefined);
  }

  beginList(list: ListInProgress, version: string): Promise<void> {
    this.#list = list;
    this.#listNumber++;
    this.#listVersion = version;
    if (list.atVersion === undefined) this.#state.beginList(version);
    return this.#unrecorded.beginList(list, version);
  }

  *endList({ namespace: listed, atVersion, inScope }: ListInProgress): Generator<string> {
    for (const [key, { list, version }] of this.#state.objects) {
      if (list === this.#listNumber) continue;
      const { namespace } = parseObjectKey(key);
      const isNewerThanList = atVersion !== undefined && !isAtOrBefore(version, atVersion) && inScope(namespace);
      if ((listed ?? namespace) === namespace && !isNewerThanList) yield key;
    }
    yield* [...this.#unrecorded.uids.keys()].filter((key) => !this.#state.objects.has(key));
    this.#unrecorded.uids.clear();
    this.#list = undefined;
    if (atVersion === undefined) this.#options.sink.listed?.();
  }

  async missing(key: string, reason: ReasonForLeaving): Promise<void> {
    const uid = this.#state.objects.get(key)?.uid;
    await this.#remove(key, reason);
    await this.#deleteUnrecorded(key, uid, reason);
  }

  /** The API server has applied the other selectors. For a loosely named kind, this also notes the real name. */
  #selects({ apiVersion, kind, metadata }: StoredObject): boolean {
    const { binding } = this.#options;
    if (binding.resource.loose) this.#state.setMark('kind', `${apiVersion} ${kind}`);
    return bindingSelects(binding, { identity: metadata });
  }

  #needsResending(object: StoredObject, { digest }: ObjectRecord): boolean {
    if (this.#lacksFinalizer(object) || this.#options.isOutdated?.(digest)) return true;
    return this.#unrecorded.mayHaveLeftWithNamespace(object);
  }

  #update(
    key: string,
    object: StoredObject,
    before: ObjectRecord | undefined,
    uncertainty: Uncertainty,
    list: ListInProgress | undefined,
  ): Promise<Outcome> | Outcome {
    const { binding, sink, digester, finalizer } = this.#options;
    const { uid, resourceVersion: version, deletionTimestamp, finalizers } = object.metadata;
    const isHeld = finalizer !== undefined && deletionTimestamp !== undefined && finalizers?.includes(finalizer);
    const finalizing = isHeld === true || before?.finalizing === true;
    const takesModified = binding.events.includes('modified');
    // A change may be what a controller's failing `finalize` needs.
    const isSilent = finalizing && binding.wakes === undefined;
    const mayHaveGone = uncertainty === 'presence' || uncertainty === 'namesake';
    const event = !before || (mayHaveGone && !takesModified) ? 'added' : 'modified';
    // The hook has just been told that an object of this name is gone, so it must not skip this event as a repeat.
    const idVersion = uncertainty === 'namesake' ? `${version}/${this.#listVersion}` : version;

    const compare = (digest: string | undefined): Outcome => {
      const record: ObjectRecord = { uid, version, digest, finalizing, list: this.#listNumber };
      const isUnchanged = digest !== undefined && uncertainty === 'none' && digest === before?.digest;
      const isWanted = !isUnchanged && !sink.isMuted && binding.events.includes(event);
      if (finalizing && !before?.finalizing)
        this.#send(key, record, { event: 'deleted', ref: this.#refOf(key, uid), version, reason: 'deleted', object });
      else if (!isSilent && (isWanted || this.#lacksFinalizer(object)))
        this.#send(key, record, { event, ref: this.#refOf(key, uid), version: idVersion, object });
      else if (list || !before || (takesModified ? !isUnchanged : before.digest !== undefined)) this.#skip(key, record);
      else return this.countIgnored();
    };
    const digest = isSilent || !takesModified ? undefined : digester?.(object);
    return digest instanceof Promise ? digest.then(compare) : compare(digest);
  }

  async #remove(key: string, reasonFor: ReasonForLeaving, tombstone?: Tombstone, object?: StoredObject): Promise<void> {
    const record = this.#state.objects.get(key);
    if (!record) return;

    if (record.finalizing || !this.#sendsDeletions()) return this.#skip(key, tombstone);
    const { labels, fields, when } = this.#options.binding;
    // Before a crash, the hook may have heard that this very state left a selector, and then that the object was back.
    const mayHaveReturned = !tombstone && (labels ?? fields ?? when) && this.#state.mark('uncertain');
    const version = mayHaveReturned ? this.#listVersion : record.version;
    this.#send(key, tombstone, { ...(await this.#deletion(key, record.uid, version, reasonFor)), object });
  }

  /** An object of this name was deleted, and another created, while nobody was watching. */
  async #deleteNamesakes(key: string, uid: string): Promise<void> {
    if (this.#state.objects.get(key)?.uid !== uid) await this.#remove(key, REPLACED);
    await this.#deleteUnrecorded(key, uid, REPLACED);
  }

  async #deleteUnrecorded(key: string, exceptUid: string | undefined, reasonFor: ReasonForLeaving): Promise<void> {
    for (const uid of this.#unrecorded.uids.get(key) ?? []) {
      if (uid === exceptUid || !this.#sendsDeletions()) continue;
      this.#send(key, this.#state.objects.get(key), await this.#deletion(key, uid, this.#listVersion, reasonFor));
    }
    this.#unrecorded.uids.delete(key);
  }

  async #deletion(
    key: string,
    uid: string,
    version: string,
    reasonFor: ReasonForLeaving,
  ): Promise<Change & { event: 'deleted' }> {
    const ref = this.#refOf(key, uid);
    // The watcher may have no right to look for an object that a deploy has taken out of the binding.
    const mayLook = bindingSelects(this.#options.binding, { identity: ref });
    const reason = mayLook ? await reasonFor(ref) : 'unselected';
    return { event: 'deleted', ref, version, reason };
  }

  #sendsDeletions(): boolean {
    return !this.#options.sink.isMuted && this.#options.binding.events.includes('deleted');
  }

  #send(key: string, entry: Entry, change: Change): void {
    const selectionVersion = this.#selectionVersionIn(change.ref.namespace ?? '');
    const digests = this.#options.binding.wakes && {
      before: this.#state.objects.get(key)?.digest,
      after: entry && 'digest' in entry ? entry.digest : undefined,
    };
    this.#options.sink.emit(
      { ...change, selectionVersion, digests },
      this.#state.putPending(key, entry, change.ref.uid),
    );
  }

  #selectionVersionIn(namespace: string): string | undefined {
    const { scope, generation } = this.#options;
    if (!scope) return generation;
    const hasLeft = this.#list?.inScope(namespace) === false;
    return [generation, hasLeft ? scope.leftAt(namespace) : scope.versionOf(namespace)].join('/');
  }

  #skip(key: string, entry: Entry): void {
    this.#state.put(key, entry);
    this.#options.sink.filtered();
  }

  /** The runtime adds the finalizer, so such an object needs an event even where the hook wants none. */
  #lacksFinalizer({ metadata }: StoredObject): boolean {
    const { finalizer } = this.#options;
    return finalizer !== undefined && !metadata.deletionTimestamp && !metadata.finalizers?.includes(finalizer);
  }

  #refOf(key: string, uid: string): EventRef {
    const { resource } = this.#options.binding;
    const [apiVersion = resource.apiVersion, kind = resource.kind] = this.#state.mark('kind')?.split(' ') ?? [];
    return eventRef({ apiVersion, kind }, { ...parseObjectKey(key), uid });
  }
}
