// A stored value belongs to the hooks that wrote it. When a deploy removes them all, it goes too, unless it is a secret.
import type { Scope } from '../common/definition.ts';
import { isList, isMap, own, sameJson, valueAt } from '../common/json.ts';
import { pointerTo, stepsOf, type PatchOperation } from '../common/patch.ts';
import { maskedSectionOf } from '../common/secrets.ts';
import type { ScopeRecord } from '../common/store-format.ts';
import { checkedSectionOf, withPatches, type ValuesInputs } from '../common/values.ts';

type Patches = readonly PatchOperation[];
type Writers = ScopeRecord['writers'];
type Path = readonly string[];

/** The writers after `hook` has given the patch `written`, with which the stored patches become `next`. */
export function noteWriters(record: ScopeRecord, hook: string, written: Patches, next: Patches): Writers {
  const paths = written.filter(({ op }) => op !== 'test').map(({ path }) => path);
  const entries = [...record.shelved, ...next].flatMap((operation) => {
    const { path } = operation;
    const earlier = own(record.writers, path);
    const editsList = isList(valueOf(operation)) && paths.some((each) => each.startsWith(`${path}/`));
    if (!next.includes(operation) || !(editsList || paths.includes(path))) return earlier ? [[path, earlier]] : [];
    const replaces = !editsList && !record.patches.some((stored) => sameJson(stored, operation));
    return [[path, replaces ? [hook] : [...new Set([...(earlier ?? []), hook])]]];
  });
  return entries.length > 0 ? (Object.fromEntries(entries) as Writers) : undefined;
}

/** An earlier release noted no writers, so its values count as left behind only if there is no hook at all. */
export function isLeftBehind({ path }: PatchOperation, { hooks }: Scope, writers: Writers): boolean {
  const names = own(writers, path);
  return hooks.every(({ name }) => names?.includes(name) === false);
}

/** Takes out what removed hooks have left. Their secrets stay, and so do the maps in which other hooks have values. */
export function withoutLeftBehind(
  inputs: ValuesInputs,
  scope: Scope,
  writers: Writers,
): { patches: Patches; removed: Patches; writers: Writers } {
  const stored = own(inputs.patches, scope.name) ?? [];
  const left = stored.filter((operation) => isLeftBehind(operation, scope, writers));
  if (left.length === 0) return { patches: stored, removed: [], writers };
  const [section, masked] = [checkedSectionOf(inputs, scope), maskedSectionOf(inputs, scope)];
  function secretsAt(path: Path, value: unknown): PatchOperation[] {
    if (isMap(value)) return Object.entries(value).flatMap(([key, inner]) => secretsAt([...path, key], inner));
    const isPlain = sameJson(valueAt(section, path.slice(1)), valueAt(masked, path.slice(1)));
    return isPlain ? [] : [{ op: 'add', path: pointerTo(path), value }];
  }

  const patches: PatchOperation[] = [];
  const removed: PatchOperation[] = [];
  const owners = { ...writers };
  function keep(operation: PatchOperation, owner: string[] | undefined): void {
    const steps = stepsOf(operation.path);
    const sofar = checkedSectionOf(withPatches(inputs, scope, patches), scope);
    const parents = steps.map((_, index) => steps.slice(0, index)).slice(2);
    const wasMap = (path: Path): boolean => isMap(valueAt(section, path.slice(1)));
    const lost = parents.filter((path) => wasMap(path) && !isMap(valueAt(sofar, path.slice(1))));
    for (const each of [...lost.map((path) => ({ op: 'add', path: pointerTo(path), value: {} }) as const), operation]) {
      patches.push(each);
      if (owner) owners[each.path] ??= owner;
    }
  }
  for (const operation of stored) {
    const kept = left.includes(operation) ? secretsAt(stepsOf(operation.path), valueOf(operation)) : [operation];
    for (const each of kept) keep(each, own(writers, operation.path));
  }
  for (const operation of left) {
    if (operation.op === 'add' && !patches.some((each) => sameJson(each, operation))) removed.push(operation);
  }
  return { patches, removed, writers: Object.keys(owners).length > 0 ? owners : undefined };
}

const valueOf = (operation: PatchOperation): unknown => (operation.op === 'add' ? operation.value : undefined);
