// `hookline pause` lists hooks in one file of the bucket, which no deploy touches. Reading it for each event would cost
// every run a request. So the watcher polls it and flags the events that it sends, and a function reads it only for an
// event that is flagged, or that was queued so long ago that a pause may have begun since.
import * as z from 'zod';
import { readStored } from '../lib/stored-json.ts';
import { MARKERS_PREFIX } from './bucket-layout.ts';

export const PAUSES_VERSION = 1;
export const PAUSES_KEY = `${MARKERS_PREFIX}pauses.json`;
/** How often the watcher reads the file. */
export const PAUSE_POLL_MS = { aws: 5000, dev: 500 };
/** A function trusts a missing flag, or its own last reading of the file, for this long. */
export const PAUSE_TRUST_MS = 5000;

const pauseSchema = z.object({
  function: z.string(),
  /** Absent means every hook of the function. */
  hook: z.string().optional(),
  since: z.iso.datetime(),
});

const pausesSchema = z.object({ version: z.literal(PAUSES_VERSION), pauses: z.array(pauseSchema) });

export type Pause = z.infer<typeof pauseSchema>;
/** One hook, or else a whole function. */
export type HookScope = Pick<Pause, 'function' | 'hook'>;

export const pausesIn = (json: string | undefined): Pause[] => readStored(pausesSchema, json)?.pauses ?? [];

/** The name that `hookline resume` takes. */
export const pausedName = (pause: HookScope): string => pause.hook ?? pause.function;

/** A module's hooks are named `MODULE/hooks/FILE`, and go with it. */
export function coversHook(scope: HookScope, functionName: string, hook: string): boolean {
  return scope.function === functionName && (scope.hook === undefined || `${hook}/`.startsWith(`${scope.hook}/`));
}

/** The pause that holds this hook back, if any. */
export function pauseOf(pauses: readonly Pause[], functionName: string, hook: string): Pause | undefined {
  return pauses.find((pause) => coversHook(pause, functionName, hook));
}
