// Runs the filters that only pick and drop fields without jq, which takes a millisecond to compile even those.
import { isRecord } from '../lib/json.ts';
import type { PlainPath } from './plain-paths.ts';
import { printAsJq } from './print.ts';
import { EACH, parsePipeline, type Path, type Stage } from './stages.ts';

/** What `runJq` would give for an input. Undefined where jq must be asked after all, as where the filter fails. */
export type Shortcut = (input: unknown) => string | undefined;

/** Undefined for a filter that needs jq. */
export function shortcutOf(filter: string): Shortcut | undefined {
  const { stages, rest } = parsePipeline(filter);
  return rest === undefined ? (input) => printAsJq(runStages(stages, input)) : undefined;
}

/** The one output, or undefined where jq may fail. The input is not changed. */
export function runStages(stages: readonly Stage[], input: unknown): unknown {
  return stages.reduce((value, stage) => (value === undefined ? undefined : runStage(stage, value)), input);
}

/** False if the stages give the same, whatever the input has in this field. */
export function stagesRead([stage, ...later]: readonly Stage[], field: PlainPath): boolean {
  const overlaps = (path: Path): boolean =>
    path.every((step, at) => at >= field.length || step === field[at] || step === EACH);
  switch (stage?.type) {
    case undefined:
      return true;
    case 'get':
      if (!overlaps(stage.path)) return false;
      return stage.path.length >= field.length || stagesRead(later, field.slice(stage.path.length));
    case 'object':
      return stage.members.some(([, value]) => stagesRead(value, field));
    case 'del': {
      // A path that goes into the field can fail there.
      const longest = stage.paths.find(overlaps);
      return longest ? longest.length > field.length : stagesRead(later, field);
    }
  }
}

function runStage(stage: Stage, input: unknown): unknown {
  switch (stage.type) {
    case 'get':
      return stage.path.reduce(childOf, input);
    case 'del':
      return stage.paths.reduce((value, path) => without(value, path), input);
    case 'object': {
      const members = stage.members.map(([name, value]) => [name, runStages(value, input)] as const);
      return members.some(([, value]) => value === undefined) ? undefined : Object.fromEntries(members);
    }
  }
}

function childOf(value: unknown, step: Path[number]): unknown {
  if (value === null) return null;
  if (typeof step === 'number') return Array.isArray(value) ? (value[step] ?? null) : undefined;
  if (step === EACH || !isRecord(value)) return undefined;
  return Object.hasOwn(value, step) ? value[step] : null;
}

function without(value: unknown, [step, ...rest]: Path): unknown {
  if (step === EACH) {
    const items = Array.isArray(value) ? value.map((item) => without(item, rest)) : undefined;
    return items?.includes(undefined) ? undefined : items;
  }
  const child = childOf(value, step!);
  if (child === undefined) return undefined;
  if (rest.length === 0) {
    if (value === null) return null;
    const { [step as string]: _, ...others } = value as Record<string, unknown>;
    return others;
  }
  const trimmed = without(child, rest);
  if (trimmed === undefined) return undefined;
  if (trimmed === child) return value;
  return Array.isArray(value) ? value.with(step as number, trimmed) : { ...(value as object), [step!]: trimmed };
}
