import { isSecretKind } from '../../../core/kube/objects.ts';
import type { ApiResource } from '../../../core/kube/paths.ts';
import { isCoveredBy } from '../../../runtime/covered-wake-ups.ts';
import type { Run } from '../../../runtime/runner.ts';
import { MARKER_LIMIT_MS, markerKey, Markers } from '../../../runtime/services/markers.ts';
import type { Services } from '../../../runtime/services/services.ts';
import { withTimeLimit } from '../../../runtime/time-limit.ts';
import type { KubernetesBinding } from '../common/catalog.ts';
import { listSnapshot, type Listed } from './snapshots.ts';

/** A smaller snapshot is one page, which costs little more than the marker that guards a kept one. */
const MIN_OBJECTS = 500;
/** For more objects than this, one list is quicker than reading each again. */
const MAX_REREADS = 10;

interface Kept {
  readonly resource: ApiResource;
  /** When its list began. */
  readonly began: number;
  listed: readonly Listed[];
  /** The names of the objects of its kind that the patch file has written since. */
  readonly written: Set<string | undefined>;
}

/** Keeps one lane's large snapshots, so that the events which were queued before a list need no list of their own. */
export class KeptSnapshots {
  readonly #services: Services;
  readonly #markers: Markers;
  readonly #byBinding = new Map<string, Kept>();
  #owner = '';

  constructor(services: Services) {
    this.#services = services;
    this.#markers = new Markers(services);
  }

  /** `mayReuse` is false for a run that must see the present state. */
  async read(binding: KubernetesBinding, run: Run, mayReuse: boolean): Promise<readonly Listed[]> {
    const { hook, event, context } = run;
    const owner = `${hook.name} ${event.partitionkey}`;
    if (owner !== this.#owner) this.forget();
    this.#owner = owner;

    // It holds the time of the lane's last list. If that was on another instance, the hook has seen a newer state.
    const marker = markerKey('snapshot', owner, binding.key);
    const kept = this.#byBinding.get(binding.key);
    if (kept && mayReuse && isCoveredBy(kept.began, run) && canReread(kept)) {
      const last = await withTimeLimit(MARKER_LIMIT_MS, (signal) => this.#markers.read(marker, signal)).catch(() => 0);
      if (last === kept.began) return this.#withWrites(kept, binding, run);
    }

    this.#byBinding.delete(binding.key);
    const began = Date.now();
    const listed = await listSnapshot(binding, this.#services, context.signal, context.log);
    const isLaneShared = hook.lane === 'single' || run.binding.queue !== undefined;
    if (listed.length < MIN_OBJECTS || !isLaneShared) return listed;
    const resource = await this.#services.discovery.resolve(binding.watch.resource, context.signal);
    // The mask forgets a Secret's values unless they are read again.
    if (isSecretKind(resource)) return listed;
    await withTimeLimit(MARKER_LIMIT_MS, (signal) => this.#markers.write(marker, began, signal)).then(
      () => this.#byBinding.set(binding.key, { resource, began, listed, written: new Set() }),
      () => context.log.debug('the snapshot is not kept, since its marker cannot be written'),
    );
    return listed;
  }

  /** `name` is undefined if the API server generates it. */
  noteWrite({ plural }: ApiResource, name: string | undefined): void {
    for (const kept of this.#byBinding.values()) if (kept.resource.plural === plural) kept.written.add(name);
  }

  forget(): void {
    this.#byBinding.clear();
  }

  async #withWrites(kept: Kept, binding: KubernetesBinding, { context }: Run): Promise<readonly Listed[]> {
    const names = ([...kept.written] as string[]).filter((name) => binding.watch.names?.includes(name) ?? true);
    if (names.length > 0) {
      const byName = { ...binding, watch: { ...binding.watch, names } };
      const reread = await listSnapshot(byName, this.#services, context.signal, context.log);
      kept.listed = [...kept.listed.filter(({ name }) => !kept.written.has(name)), ...reread];
    }
    kept.written.clear();
    return kept.listed;
  }
}

const canReread = ({ written }: Kept): boolean => written.size <= MAX_REREADS && !written.has(undefined);
