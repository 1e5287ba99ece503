import type { DeletionReason } from '../../core/contract/event.ts';
import { endsWithin } from '../pause.ts';
import type { StreamEvent } from './api.ts';
import { FilterGroup } from './filter-group.ts';
import { scanHistory, type ScanOptions } from './history-scan.ts';
import type { ListInProgress, ReasonForLeaving, StartListener, Subscriber } from './subscriber.ts';
import { isAtOrBefore, isOrdered, oldestFirst } from './versions.ts';

interface Member {
  readonly subscriber: Subscriber;
  readonly listener: StartListener;
  /** The selected namespaces, as it last heard of them. */
  namespaces: ReadonlySet<string>;
  /** The namespaces that have joined or left since its last list. `undefined` stands for all. */
  readonly unlisted: Set<string | undefined>;
}

export interface SubscriberSetOptions extends ScanOptions {
  /** Asks for `catchUp` to be called, and the stream to be opened again. */
  readonly interrupt: () => void;
  /** The set of a second stream, which takes the subscribers whose busy lanes would slow this one. */
  readonly slower: (() => SubscriberSet) | undefined;
  /** The set to which they return. */
  readonly faster: SubscriberSet | undefined;
}

/** Past this many namespaces, one list of the cluster is cheaper than a list of each. */
const MAX_NAMESPACE_LISTS = 10;
/** A subscriber whose queue accepts nothing for this long is paused. */
const MAX_WAIT_MS = 2000;

/**
 * The subscribers of one stream. Each has its own position: the stream starts at the oldest, and each skips what it
 * has had. So a subscriber can join late, resume from a checkpoint, be paused, or move to another stream.
 */
export class SubscriberSet {
  readonly #options: SubscriberSetOptions;
  readonly #following = new Set<Member>();
  /** Members join only between streams. */
  readonly #joining = new Set<Member>();
  /** The subscribers that are following. Undefined after a list, or when one has joined or left. */
  #groups: FilterGroup[] | undefined;
  /** With `namespaceLabels`, the selected namespaces. They too change only between streams. */
  #namespaces: ReadonlySet<string> | undefined;

  constructor(options: SubscriberSetOptions) {
    this.#options = options;
  }

  get isEmpty(): boolean {
    return this.#following.size + this.#joining.size === 0;
  }

  /** Where the stream must start. Undefined when nobody is following. */
  get oldestPosition(): string | undefined {
    return this.#positions()[0];
  }

  add(subscriber: Subscriber, listener: StartListener): void {
    // A checkpoint does not say which namespaces were selected, so all must be listed.
    const unlisted = new Set(this.#options.scope ? [undefined] : []);
    this.#join({ subscriber, listener, namespaces: new Set(), unlisted });
  }

  streamOpened(): void {
    for (const { listener } of this.#following) listener.following();
  }

  kindUnserved(): void {
    for (const { listener } of [...this.#following, ...this.#joining]) listener.unserved();
  }

  /** The members that lag lose their positions first, since the newest position may still be in the history. */
  historyExpired(): void {
    const positions = this.#positions();
    const spared = positions.length > 1 ? positions.at(-1) : undefined;
    for (const { subscriber } of this.#following) if (subscriber.position !== spared) subscriber.position = undefined;
  }

  /** Gives every member a position and the objects of the selected namespaces, with as few lists as that takes. */
  async catchUp(signal: AbortSignal): Promise<void> {
    this.#admitJoiners();
    const scans = [...this.#following].flatMap(({ subscriber }) => subscriber.pendingScan?.() ?? []);
    await scanHistory(scans, this.#options, signal);
    for (const { subscriber } of this.#following) await subscriber.checkPosition?.();

    const byPosition = new Map<string | undefined, Member[]>();
    for (const member of this.#following) {
      const { position } = member.subscriber;
      if (position === undefined || member.unlisted.size > 0)
        byPosition.set(position, [...(byPosition.get(position) ?? []), member]);
    }
    // Each list is at exactly its members' position, so that the stream neither skips nor repeats a change.
    for (const [atVersion, members] of byPosition) {
      const namespaces = new Set(members.flatMap(({ unlisted }) => [...unlisted]));
      const listsAll = atVersion === undefined || namespaces.has(undefined) || namespaces.size > MAX_NAMESPACE_LISTS;
      for (const namespace of listsAll ? [undefined] : namespaces)
        await this.#list(members, { namespace, atVersion, inScope: (name) => this.#inScope(name) }, signal);
    }
    this.#recordNamespacePosition();
  }

  async announce({ type, object }: StreamEvent, signal: AbortSignal): Promise<void> {
    const { resourceVersion, namespace = '' } = object.metadata;
    let isIgnoredByAll = false;
    if (type === 'BOOKMARK' || !this.#inScope(namespace)) this.#advanceTo(resourceVersion);
    else {
      const reason = type === 'DELETED' ? this.#reasonsForLeaving(signal) : undefined;
      isIgnoredByAll = true;
      for (const group of (this.#groups ??= FilterGroup.of([...this.#following].map((each) => each.subscriber)))) {
        const telling = reason ? group.gone(object, reason) : group.present(object);
        if (!(telling instanceof Promise ? await telling : telling)) isIgnoredByAll = false;
      }
    }
    this.#recordNamespacePosition();
    if (type === 'BOOKMARK') this.#caughtUp();
    const waiting = isIgnoredByAll ? undefined : this.#waitForRoom();
    if (waiting) await waiting;
  }

  #advanceTo(version: string): void {
    for (const { subscriber } of this.#following)
      if (!isAtOrBefore(version, subscriber.position!)) subscriber.position = version;
  }

  async #list(members: readonly Member[], list: ListInProgress, signal: AbortSignal): Promise<void> {
    const following = (): Member[] => members.filter((member) => this.#following.has(member));
    let listVersion: string | undefined;
    this.#groups = undefined;
    for await (const { objects, version } of this.#options.api.list(list, signal)) {
      if (listVersion === undefined)
        for (const { subscriber } of following()) await subscriber.beginList(list, version);
      listVersion = version;
      for (const object of objects.filter(({ metadata }) => this.#inScope(metadata.namespace ?? ''))) {
        for (const { subscriber } of following()) {
          const telling = subscriber.present(object, list);
          if (telling instanceof Promise) await telling;
        }
        await this.#waitForRoom();
      }
      if (following().length === 0) return;
    }

    const reason = this.#reasonsForLeaving(signal);
    for (const member of members) await this.#endList(member, list, list.atVersion ?? listVersion!, reason);
  }

  /** A member that is paused or moved before the end keeps its old position, and so is listed again. */
  async #endList(member: Member, list: ListInProgress, version: string, reason: ReasonForLeaving): Promise<void> {
    if (!this.#following.has(member)) return;
    for (const key of member.subscriber.endList(list)) {
      await member.subscriber.missing(key, reason);
      await this.#waitForRoom();
      if (!this.#following.has(member)) return;
    }
    member.subscriber.position = version;
    if (list.namespace === undefined) member.unlisted.clear();
    else member.unlisted.delete(list.namespace);
  }

  /**
   * A full send buffer slows the reading. But a busy lane sends only one event per round trip, so its subscriber is
   * waited for only while every other is full too. After that, it moves to the slower stream.
   */
  #waitForRoom(): Promise<unknown> | undefined {
    const full: Member[] = [];
    for (const member of this.#following) if (member.subscriber.backpressure) full.push(member);
    if (full.length === 0) return undefined;

    const { slower } = this.#options;
    const rooms = full.map(({ subscriber }) => subscriber.backpressure!.room);
    const anyRoom = full.length < this.#following.size ? Promise.resolve() : Promise.race(rooms);
    const waitFor = async (member: Member): Promise<void> => {
      const backpressure = member.subscriber.backpressure!;
      const mayMove = slower !== undefined && backpressure.hasBusyLanes;
      if (!(await endsWithin(MAX_WAIT_MS, mayMove ? anyRoom : backpressure.room))) {
        this.#remove(member);
        void backpressure.room.then(() => this.#join(member));
      } else if (mayMove && member.subscriber.backpressure === backpressure) {
        this.#remove(member);
        slower().#join(member);
      }
    };
    return Promise.all(full.map(waitFor));
  }

  #caughtUp(): void {
    const { faster } = this.#options;
    for (const member of this.#following) {
      member.subscriber.caughtUp?.();
      if (!faster || member.subscriber.backpressure) continue;
      this.#remove(member);
      faster.#join(member);
    }
  }

  #join(member: Member): void {
    this.#joining.add(member);
    this.#options.interrupt();
  }

  #remove(member: Member): void {
    this.#following.delete(member);
    this.#groups = undefined;
    if (this.#following.size === 0) this.#options.interrupt();
  }

  /** Also notes for each member which namespaces have joined or left. */
  #admitJoiners(): void {
    for (const member of this.#joining) {
      if (!isOrdered(member.subscriber.position ?? '')) member.subscriber.position = undefined;
      this.#following.add(member);
      this.#groups = undefined;
    }
    this.#joining.clear();
    const now = (this.#namespaces = this.#options.scope?.names);
    for (const member of this.#following) {
      const before = member.namespaces;
      if (!now || now === before) continue;
      for (const name of [...before, ...now]) if (before.has(name) !== now.has(name)) member.unlisted.add(name);
      member.namespaces = now;
    }
  }

  #recordNamespacePosition(): void {
    const { scope } = this.#options;
    if (scope?.position === undefined || scope.names !== this.#namespaces) return;
    for (const { subscriber } of this.#following) subscriber.namespacesListed?.(scope.position);
  }

  #positions(): string[] {
    return oldestFirst([...this.#following].flatMap(({ subscriber }) => subscriber.position ?? []));
  }

  #inScope(namespace: string): boolean {
    return this.#namespaces?.has(namespace) ?? true;
  }

  /** Asks the API server once per object, however many subscribers want to know. */
  #reasonsForLeaving(signal: AbortSignal): ReasonForLeaving {
    const byUid = new Map<string, Promise<DeletionReason>>();
    return (ref) => {
      if (!byUid.has(ref.uid)) byUid.set(ref.uid, this.#options.api.reasonForLeaving(ref, signal));
      return byUid.get(ref.uid)!;
    };
  }
}
