import { evaluatePlainPaths, type PlainPath } from '../../core/jq/plain-paths.ts';
import type { ListBody } from '../../core/kube/list.ts';
import type { KindRef, StoredObject } from '../../core/kube/objects.ts';
import { endOfValue, parseText, parseWord, readDocument, readItems, readMembers } from '../../core/kube/json-spans.ts';
import { exactJson, parseExactJson } from '../../core/lib/exact-json.ts';

type Metadata = StoredObject['metadata'];
type Writers = NonNullable<Metadata['managedFields']>;
type Span = readonly [start: number, end: number];

/**
 * An object as the API server sent it. Only its kind and metadata are parsed at once, because most changes are filtered
 * out by a few fields, and the rest are sent on as they came. Read any other field through the functions at the end of
 * this file, which also take a plain object.
 */
class LazyObject implements StoredObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: Metadata;
  readonly #bytes: Buffer;
  readonly #members = new Map<string, Span>();
  readonly #span: Span;
  readonly #managedFields: Span | undefined;
  /** The members that have been asked for. */
  #part: Record<string, unknown> | undefined;
  #json: string | undefined;
  #writers: Writers | undefined;

  /** The items of a built-in kind's list do not say what they are, so `listed` does. */
  constructor(bytes: Buffer, start: number, listed?: KindRef) {
    let metadata: ReturnType<typeof readMetadata> | undefined;
    const end = readMembers(bytes, start, (name, at) => {
      const valueEnd = name === 'metadata' ? (metadata = readMetadata(bytes, at)).end : endOfValue(bytes, at);
      this.#members.set(name, [at, valueEnd]);
      return valueEnd;
    });
    this.#bytes = bytes;
    this.#span = [start, end];
    this.#managedFields = metadata?.managedFields;
    this.apiVersion = listed?.apiVersion ?? (this.#word('apiVersion') as string);
    this.kind = listed?.kind ?? (this.#word('kind') as string);
    this.metadata = metadata?.value as Metadata;
  }

  get end(): number {
    return this.#span[1];
  }

  get json(): string {
    return (this.#json ??= this.#readJson());
  }

  get writers(): Writers {
    return (this.#writers ??= this.#parse<Writers | null>(this.#managedFields) ?? []);
  }

  #readJson(): string {
    const { apiVersion, kind } = this;
    const [start, end] = this.#span;
    const [ownVersion, ownKind] = [this.#word('apiVersion'), this.#word('kind')];
    if (ownVersion === apiVersion && ownKind === kind) return this.#bytes.toString('utf8', start, end);
    if (ownVersion !== undefined || ownKind !== undefined || this.#members.size === 0) return exactJson(this);
    return `${JSON.stringify({ apiVersion, kind }).slice(0, -1)},${this.#bytes.toString('utf8', start + 1, end)}`;
  }

  toJSON(): StoredObject {
    const identity = { apiVersion: this.apiVersion, kind: this.kind };
    return { ...identity, ...this.#parse<StoredObject>(this.#span)!, ...identity };
  }

  /** An object that agrees with the whole one at these paths. */
  partWith(paths: readonly PlainPath[]): object {
    const part = (this.#part ??= { apiVersion: this.apiVersion, kind: this.kind, metadata: this.metadata });
    for (const [first, second] of paths) {
      if (first === undefined || first === '__proto__') return this.toJSON();
      const needsManagedFields = first === 'metadata' && (second ?? 'managedFields') === 'managedFields';
      const isMissing = needsManagedFields ? part.metadata === this.metadata : !Object.hasOwn(part, first);
      if (isMissing && this.#members.has(first)) part[first] = this.#member(first);
    }
    return part;
  }

  /** An object that agrees with the whole one in the members that are read, and in `managedFields` if that is. */
  partReadBy(reads: (field: PlainPath) => boolean): object {
    const fields = [...this.#members.keys()].map((name) => (name === 'metadata' ? [name, 'managedFields'] : [name]));
    return this.partWith(fields.filter(reads));
  }

  #word(name: string): unknown {
    const span = this.#members.get(name);
    return span && parseWord(this.#bytes, span[0], span[1]);
  }

  #member(name: string): unknown {
    return this.#parse(this.#members.get(name));
  }

  #parse<Value>(span: Span | undefined): Value | undefined {
    return span && parseText<Value>(this.#bytes.toString('utf8', span[0], span[1]), parseExactJson);
  }
}

/** Parses metadata with `null` in place of `managedFields`, which is most of it and is seldom needed. */
function readMetadata(bytes: Buffer, start: number): { value: Metadata; managedFields: Span | undefined; end: number } {
  let managedFields: Span | undefined;
  const end = readMembers(bytes, start, (name, at) => {
    const valueEnd = endOfValue(bytes, at);
    if (name === 'managedFields') managedFields = [at, valueEnd];
    return valueEnd;
  });
  const text = managedFields
    ? `${bytes.toString('utf8', start, managedFields[0])}null${bytes.toString('utf8', managedFields[1], end)}`
    : bytes.toString('utf8', start, end);
  return { value: parseText(text, parseExactJson), managedFields, end };
}

/** One line of a watch. */
export function parseEventLazily(line: Buffer): { readonly type: string | undefined; readonly object: StoredObject } {
  let type: string | undefined;
  let object: LazyObject | undefined;
  readDocument(line, (name, at) => {
    if (name === 'object') return (object = new LazyObject(line, at)).end;
    const end = endOfValue(line, at);
    if (name === 'type') type = parseWord(line, at, end) as string;
    return end;
  });
  if (!object) throw new Error('The API server sent a line that is no event');
  return { type, object };
}

/** One page of a list. */
export function parseListLazily(body: Buffer, identity: KindRef): ListBody {
  let items: LazyObject[] | undefined;
  let metadata: ListBody['metadata'] | undefined;
  readDocument(body, (name, at) => {
    if (name === 'items') {
      const found: LazyObject[] = (items = []);
      return readItems(body, at, (itemAt) => {
        found.push(new LazyObject(body, itemAt, identity));
        return found.at(-1)!.end;
      });
    }
    const end = endOfValue(body, at);
    if (name === 'metadata') metadata = parseText(body.toString('utf8', at, end));
    return end;
  });
  // Taken for an empty list, it would report every object as deleted.
  if (!items || !metadata) throw new Error('The API server sent something that is no list');
  return { items, metadata };
}

/** A plain object, which holds on to none of the bytes that it came with. */
export const wholeOf = (object: StoredObject): StoredObject =>
  object instanceof LazyObject ? object.toJSON() : object;

export const jsonOf = (object: StoredObject): string =>
  object instanceof LazyObject ? object.json : exactJson(object);

/** Its `managedFields`. */
export const writersOf = (object: StoredObject): Writers =>
  object instanceof LazyObject ? object.writers : (object.metadata.managedFields ?? []);

export const partReadBy = (reads: (field: PlainPath) => boolean, object: StoredObject): object =>
  object instanceof LazyObject ? object.partReadBy(reads) : object;

export const valuesAt = (paths: readonly PlainPath[], object: StoredObject): unknown[] | undefined =>
  evaluatePlainPaths(paths, object instanceof LazyObject ? object.partWith(paths) : object);
