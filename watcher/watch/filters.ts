import { hash } from 'node:crypto';
import QuickLRU from 'quick-lru';
import { JqFailure, JqRunaway, runJq } from '../../core/jq/engine.ts';
import { dependsOnInputAlone, pathsReadBy } from '../../core/jq/inputs.ts';
import { isAnyTrue, parseOutputs } from '../../core/jq/outputs.ts';
import { parsePlainPaths } from '../../core/jq/plain-paths.ts';
import { printAsJq } from '../../core/jq/print.ts';
import { runStages, stagesRead } from '../../core/jq/shortcut.ts';
import { parsePipeline } from '../../core/jq/stages.ts';
import { describeObject, isSecretKind, type StoredObject } from '../../core/kube/objects.ts';
import { exactJson } from '../../core/lib/exact-json.ts';
import { isRecord } from '../../core/lib/json.ts';
import type { Logger } from '../../core/lib/log.ts';
import { partReadBy, valuesAt } from './lazy-object.ts';

/** What a binding's jq filter makes of an object. It is a promise only when jq has to run. */
export type Filter<Result> = (object: StoredObject) => Result | undefined | Promise<Result | undefined>;
/** A digest of a `changes` filter's result. Undefined where the filter fails, which counts as a change. */
export type Digester = Filter<string>;

/** What to keep of a filter's outputs. */
export interface Summary<Result> {
  /** The binding's field that holds the filter, and what follows from a failure. Both are for the log. */
  readonly field: string;
  readonly consequence: string;
  readonly ofOutputs: (outputs: readonly unknown[]) => Result;
  /** Spares the parsing of what jq printed. */
  readonly ofLines?: (lines: string) => Result;
  /** For an object on which the filter fails. A filter that runs out of time or memory always gives undefined. */
  readonly ifFailing?: Result;
}

const REPORT_EVERY_MS = 5 * 60_000;
/** A runaway filter stalls the whole watcher each time that it runs. */
export const REST_AFTER_RUNAWAY_MS = 5 * 60_000;
/** Up to twice this many results are remembered per filter, at about 160 bytes each. */
const REMEMBERED = 50_000;

export function digesterOf(filter: string, log: Logger): Digester {
  return filterOf(filter, log, {
    field: 'changes',
    consequence: 'every modification is sent',
    ofOutputs: (outputs) => digestOf(exactJson(withSortedKeys(outputs))),
    ofLines: digestOf,
  });
}

/** Whether an object meets a `when` filter. */
export function conditionOf(filter: string, log: Logger): Filter<boolean> {
  const consequence = 'it is not selected';
  return filterOf(filter, log, { field: 'when', consequence, ofOutputs: isAnyTrue, ifFailing: false });
}

/** Bindings that share a filter pay for it once per object. */
export function filterOf<Result>(filter: string, log: Logger, summary: Summary<Result>): Filter<Result> {
  const paths = parsePlainPaths(filter);
  const byJq = sparingJq(filter, summary, jqFilter(filter, log, summary));
  let last: { readonly object: StoredObject; readonly result: ReturnType<Filter<Result>> } | undefined;
  /** The API server takes objects that are nested more deeply than `JSON.stringify` can go. */
  function unlessTooDeep(error: unknown): Result | undefined {
    if (!(error instanceof RangeError)) throw error;
    return summary.ifFailing;
  }
  function apply(object: StoredObject): ReturnType<Filter<Result>> {
    try {
      const outputs = paths && valuesAt(paths, object);
      const result = outputs ? summary.ofOutputs(outputs) : byJq(object);
      return result instanceof Promise ? result.catch(unlessTooDeep) : result;
    } catch (error) {
      return unlessTooDeep(error);
    }
  }
  return (object) => (last?.object === object ? last : (last = { object, result: apply(object) })).result;
}

type JqFilter<Result> = (object: StoredObject) => Promise<Result | undefined>;

/** jq compiles the filter anew at each call, so it is asked only for what cannot be had in another way. */
function sparingJq<Result>(filter: string, summary: Summary<Result>, byJq: JqFilter<Result>): Filter<Result> {
  const { stages, rest } = parsePipeline(filter);
  const reads = stagesRead.bind(undefined, stages);
  const afterStages = (object: StoredObject): unknown => runStages(stages, partReadBy(reads, object));
  if (rest === undefined) {
    return (object) => {
      const line = printAsJq(afterStages(object));
      return line === undefined ? byJq(object) : summaryOfLines(summary, line);
    };
  }
  // Stages that pass on the resourceVersion give something new for each change.
  const narrows = !reads(['metadata', 'resourceVersion']) && dependsOnInputAlone(rest);
  if (narrows) return remembering(afterStages, byJq);
  const paths = pathsReadBy(filter);
  return paths ? remembering((object) => valuesAt(paths, object), byJq) : byJq;
}

/** `inputOf` gives all that the filter reads of an object, or undefined where that is not known. */
function remembering<Result>(inputOf: (object: StoredObject) => unknown, byJq: JqFilter<Result>): Filter<Result> {
  const results = new QuickLRU<string, Result>({ maxSize: REMEMBERED });
  return (object) => {
    const values = inputOf(object);
    if (values === undefined) return byJq(object);
    const input = digestOf(exactJson(values));
    return (
      results.get(input) ??
      byJq(object).then((result) => {
        if (result !== undefined) results.set(input, result);
        return result;
      })
    );
  };
}

function jqFilter<Result>(filter: string, log: Logger, summary: Summary<Result>): JqFilter<Result> {
  const { field, consequence, ifFailing } = summary;
  let restUntil = 0;
  let quietUntil = 0;
  return async (object) => {
    if (Date.now() < restUntil) return undefined;
    try {
      return summaryOfLines(summary, await runJq(filter, object));
    } catch (error) {
      if (!(error instanceof JqFailure || error instanceof JqRunaway)) throw error;
      if (error instanceof JqRunaway) restUntil = Date.now() + REST_AFTER_RUNAWAY_MS;
      else if (Date.now() < quietUntil) return ifFailing;
      quietUntil = Date.now() + REPORT_EVERY_MS;
      // jq's messages quote the value that they stumbled on.
      const reason = isSecretKind(object) && error instanceof JqFailure ? 'not shown for a Secret' : error.message;
      const subject = describeObject(object);
      log.warn(`the ${field} filter ${filter} fails on ${subject}, so ${consequence}`, { reason });
      return error instanceof JqFailure ? ifFailing : undefined;
    }
  };
}

function summaryOfLines<Result>({ ofLines, ofOutputs }: Summary<Result>, lines: string): Result {
  return ofLines ? ofLines(lines) : ofOutputs(parseOutputs(lines));
}

export function digestOf(text: string): string {
  return hash('sha256', text, 'buffer').toString('base64url', 0, 15);
}

function withSortedKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withSortedKeys);
  if (!isRecord(value)) return value;
  const keys = Object.keys(value);
  // A map of strings, such as labels, is sorted by the API server already.
  const isDone = keys.every((key, at) => typeof value[key] !== 'object' && (at === 0 || keys[at - 1]! < key));
  return isDone ? value : Object.fromEntries(keys.sort().map((key) => [key, withSortedKeys(value[key])]));
}
