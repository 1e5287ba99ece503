import type * as z from 'zod';
import { MODULE_STATE_LABEL } from '../../../core/contract/bookkeeping.ts';
import { hasStatus } from '../../../core/kube/errors.ts';
import { GLOBAL } from '../common/definition.ts';
import { sameJson } from '../common/json.ts';
import {
  decodeRecord,
  encodeRecord,
  globalRecordSchema,
  moduleRecordSchema,
  OWNER_ANNOTATION,
  recordRef,
  type GlobalRecord,
  type ModuleRecord,
  type ScopeRecord,
  type StoredSecret,
} from '../common/store-format.ts';
import type { Session } from './session.ts';

/** Each conflict is another writer's success, and a scope has few writers. */
const MAX_CONFLICTS = 20;

export type Change<Stored> = (current: Stored) => Partial<Stored> | Promise<Partial<Stored>>;

/** One scope's state in its Secret, written only by compare-and-swap. */
export class StoredRecord<Stored extends ScopeRecord> {
  value!: Stored;
  /** Throws if this run may no longer write. It sees the record before each write. */
  guard: ((current: Stored) => void) | undefined;
  readonly #session: Session;
  readonly #scope: string;
  readonly #schema: z.ZodType<Stored>;
  #metadata: StoredSecret['metadata'] | undefined;

  static global(session: Session): Promise<StoredRecord<GlobalRecord>> {
    return new StoredRecord(session, GLOBAL, globalRecordSchema).#read();
  }

  static module(session: Session, name: string): Promise<StoredRecord<ModuleRecord>> {
    return new StoredRecord(session, name, moduleRecordSchema).#read();
  }

  private constructor(session: Session, scope: string, schema: z.ZodType<Stored>) {
    this.#session = session;
    this.#scope = scope;
    this.#schema = schema;
  }

  /** The deployment that last wrote it. */
  get owner(): string | undefined {
    return this.#metadata?.annotations?.[OWNER_ANNOTATION];
  }

  /** Changes with each write. */
  get version(): string | undefined {
    return this.#metadata?.resourceVersion;
  }

  /** After a conflict, `change` is asked again. If it changes nothing, nothing is written. */
  async update(change: Change<Stored>): Promise<void> {
    for (let conflicts = 0; ; conflicts++) {
      this.guard?.(this.value);
      const next = { ...this.value, ...(await change(this.value)) };
      if (sameJson(withoutUndefined(next), this.value)) return;
      try {
        this.#metadata = (await this.#write(next)).metadata;
        this.value = withoutUndefined(next);
        return;
      } catch (error) {
        const isStale = hasStatus(error, 409) || (hasStatus(error, 404) && this.#metadata !== undefined);
        if (!isStale || conflicts === MAX_CONFLICTS) throw error;
        await this.#read();
      }
    }
  }

  async #read(): Promise<this> {
    const secret = await this.#session.kube.get(recordRef(this.#session.catalog.settings, this.#scope));
    this.value = decodeRecord(this.#schema, secret);
    this.#metadata = secret?.metadata;
    return this;
  }

  #write(record: Stored): Promise<StoredSecret> {
    const { kube, owner, catalog } = this.#session;
    const ref = recordRef(catalog.settings, this.#scope);
    const marks = { labels: { [MODULE_STATE_LABEL]: this.#scope }, annotations: { [OWNER_ANNOTATION]: owner } };
    const data = encodeRecord(record);
    return this.#metadata
      ? kube.patch(ref, { metadata: { ...marks, resourceVersion: this.#metadata.resourceVersion }, data })
      : kube.create({ ...ref, metadata: { ...ref.metadata, ...marks }, data });
  }
}

function withoutUndefined<Stored extends object>(record: Stored): Stored {
  return Object.fromEntries(Object.entries(record).filter(([, value]) => value !== undefined)) as Stored;
}
