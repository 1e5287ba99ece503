import { isModule, type Scope } from '../common/definition.ts';
import { secretsIn } from '../common/secrets.ts';
import type { GlobalRecord, ModuleRecord, ScopeRecord } from '../common/store-format.ts';
import { configSectionOf, sectionOf, withSection, type ValuesInputs } from '../common/values.ts';
import type { Values } from '../common/json.ts';
import { digestOf, valuesInputs } from './inputs.ts';
import type { Change, StoredRecord } from './records.ts';
import type { Host, Session } from './session.ts';

/** What both kinds of record allow. Only a global hook has `flags` to write. */
interface WritableRecord {
  readonly value: ScopeRecord;
  update(change: (current: ScopeRecord) => ReturnType<Change<ScopeRecord>>): Promise<void>;
}

/** A scope's values during one run. A module sees the global record as it was at the start, plus its own edits. */
export class ScopeState<Stored extends WritableRecord = WritableRecord> {
  readonly session: Session;
  readonly scope: Scope;
  readonly record: Stored;
  /** From `hookline run --define` on one hook. */
  classes: readonly string[] = [];
  readonly #globalRecord: StoredRecord<GlobalRecord>;
  #seen: GlobalRecord;
  #learnedFrom: readonly unknown[] = [];

  constructor(session: Session, scope: Scope, global: StoredRecord<GlobalRecord>, record: Stored) {
    this.session = session;
    this.scope = scope;
    this.record = record;
    this.#globalRecord = global;
    this.#seen = global.value;
    this.#learn(this.#inputs);
  }

  get global(): GlobalRecord {
    return isModule(this.scope) ? this.#seen : this.#globalRecord.value;
  }

  get inputs(): ValuesInputs {
    const inputs = this.#inputs;
    this.#learn(inputs);
    return inputs;
  }

  /** A write that conflicts brings in what another lane has stored, whose secrets this process has not seen. */
  #learn(inputs: ValuesInputs): void {
    const sources = [this.record.value.patches, inputs.config, inputs.facts];
    if (sources.every((source, index) => source === this.#learnedFrom[index])) return;
    this.#learnedFrom = sources;
    learnSecrets(this.session, inputs, this.scope);
  }

  get #inputs(): ValuesInputs {
    const inputs = valuesInputs(this.session, this.global, this.scope.name, this.record.value.patches);
    return { ...inputs, defined: [...(inputs.defined ?? []), ...this.classes] };
  }

  /** Changes when a hook changes what the scope's hooks and chart see. */
  get digest(): string {
    const { inputs, scope } = this;
    return digestOf(sectionOf(inputs, scope), configSectionOf(inputs, scope), isModule(scope) ? {} : inputs.flags);
  }

  /** Puts a section that a hook has written to the ConfigMap in force at once, whatever else is wrong in there. */
  async acceptConfig(section: Values): Promise<void> {
    const configOf = (global: GlobalRecord): GlobalRecord['config'] =>
      withSection(valuesInputs(this.session, global), this.scope, section).config;
    await this.#globalRecord.update((global) => ({ config: configOf(global), configSeen: undefined }));
    this.#seen = { ...this.#seen, config: configOf(this.#seen) };
  }
}

/** That of a module whose lease is held. */
export type ModuleState = ScopeState<StoredRecord<ModuleRecord>>;

export function learnSecrets({ services }: Host, inputs: ValuesInputs, scope: Scope): void {
  services.mask.learnTexts(secretsIn(inputs, scope));
}
