import { gunzipSync, gzipSync } from 'node:zlib';
import * as z from 'zod';
import { exactJson, parseExactJson } from '../../../core/lib/exact-json.ts';
import type { KubeObject } from '../../../core/kube/built-in-types.ts';
import type { ConfigValues } from './config-map.ts';
import { GLOBAL } from './definition.ts';
import type { Facts } from './facts.ts';
import type { Values } from './json.ts';
import type { PatchOperation } from './patch.ts';
import type { ModuleSettings } from './settings.ts';

export const STORE_VERSION = 1;
/** The deployment that converges these modules, on the global Secret. */
export const OWNER_ANNOTATION = 'hookline.dev/modules-owner';
const DATA_KEY = 'state.json.gz';
/** The API server's limit for a Secret. */
const MAX_STORED_BYTES = 2 ** 20;

export type StorePlace = Pick<ModuleSettings, 'namespace' | 'configMap'>;

export const recordName = ({ configMap }: StorePlace, scope: string): string =>
  scope === GLOBAL ? `${configMap}.global` : `${configMap}.module.${scope}`;
export const laneMessagesName = ({ configMap }: StorePlace): string => `${configMap}.outbox`;

/** Names an object of the store, in a form that every call of the client takes. */
type StoreRef<Kind> = { apiVersion: 'v1'; kind: Kind; metadata: { namespace: string; name: string } };

export function recordRef(place: StorePlace, scope: string): StoreRef<'Secret'> {
  return { apiVersion: 'v1', kind: 'Secret', metadata: { namespace: place.namespace, name: recordName(place, scope) } };
}

export function configMapRef(place: StorePlace, name = place.configMap): StoreRef<'ConfigMap'> {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: place.namespace, name } };
}

/** The key of the lane message whose every change the watcher turns into an event in the scope's lane. */
export const wakeKey = (scope: string): string => `wake.${scope}`;

/** Every session of `dev` is one owner, so that each carries on with what the last installed. */
export const DEV_OWNER = 'dev';
export const releaseOwnerOf = (deployment: string): string =>
  /^hookline-dev-[0-9a-f]{8}$/.test(deployment) ? DEV_OWNER : deployment;

const isObject = (value: unknown): boolean => typeof value === 'object' && value !== null;
const names = z.array(z.string());
const textBy = z.record(z.string(), z.string());

/** What a hook wrote, saved before any of it is applied, so that a crash half way cannot leave two results. */
const savedResultSchema = z.object({
  step: z.string(),
  hook: z.string(),
  operations: z.string(),
  /** The section of the ConfigMap that the hook was shown. */
  shownConfig: z.custom<Values>(isObject),
  config: z.array(z.custom<PatchOperation>(isObject)),
  values: z.array(z.custom<PatchOperation>(isObject)),
});

// Loose, so that what a later release adds survives a rollback.
const scopeSchema = z.looseObject({
  version: z.literal(STORE_VERSION),
  /** Outlive epochs, and go only when the module is deleted. */
  patches: z.array(z.custom<PatchOperation>(isObject)).default([]),
  /** By the path of a stored value: the hooks that have written it. */
  writers: z.record(z.string(), names).optional(),
  /** Stored values that the schema of this revision refuses, or whose hooks it lacks. */
  shelved: z.array(z.custom<PatchOperation>(isObject)).default([]),
  /** By path: the lists that hooks have edited in place. `isKept`: a deploy has left the edits, for a secret in them. */
  editedLists: z
    .record(z.string(), z.object({ before: z.array(z.unknown()).optional(), isKept: z.boolean().optional() }))
    .optional(),
  /**
   * By step: the removals and list edits of a run that also set values, and all the paths that it wrote. A hook that
   * finds its values after a deploy may write nothing, so until it has run these edits are owed on its behalf.
   */
  tiedEdits: z
    .record(
      z.string(),
      z.object({ paths: names, edits: z.array(z.custom<PatchOperation>(isObject)), isOwed: z.boolean() }),
    )
    .optional(),
  /** The revision for which `steps` were taken. */
  epoch: z.string().optional(),
  /** The start-up: each `onStartup` and Synchronization, with the time at which it began. */
  steps: z.record(z.string(), z.object({ began: z.number(), done: z.boolean() })).default({}),
  started: z.boolean().default(false),
  /** Only for a scope with webhooks, which admit everything until it is set. It outlives epochs. */
  hasConverged: z.boolean().optional(),
  /** By lane: the saved result of a hook that has not been applied whole yet. */
  journal: z.record(z.string(), savedResultSchema).default({}),
  /** By lane: the last event whose hook changed the values. If it comes again, its hook does not run again. */
  handled: textBy.default({}),
  /** The latest states that events led to, the generations of their objects, and how many in a row look like a loop. */
  flips: z
    .object({ states: names, objects: z.array(z.tuple([z.string(), z.number()])), count: z.number(), at: z.number() })
    .optional(),
  /** Hooks that kept changing the values do not run until then, or until the inputs change. */
  stopped: z.object({ until: z.number(), inputs: z.string(), error: z.string() }).optional(),
});

export const moduleRecordSchema = scopeSchema.extend({
  /** Where its release is, if its `hookline.yaml` named a namespace. It is written before Helm runs. */
  namespace: z.string().optional(),
  /** For `wait`: the release's revision, when it was last changed, and whether its workloads have been ready since. */
  rollout: z.object({ revision: z.number(), since: z.number(), isReady: z.boolean() }).optional(),
  /** Rises with each lease. A write under an earlier one is refused. */
  fence: z.number().default(0),
  /** `process` is set only under `dev`, where it can be told whether the holder lives. */
  lease: z
    .object({ until: z.number(), process: z.object({ host: z.string(), pid: z.number() }).optional() })
    .optional(),
});

export const globalRecordSchema = scopeSchema.extend({
  flags: z.record(z.string(), z.boolean()).default({}),
  /** By earlier revision: until when its instances must requeue events. Only a release that reads no tag needs it. */
  replaced: z.record(z.string(), z.number()).optional(),
  /** The last valid ConfigMap. */
  config: z.custom<ConfigValues>(isObject).optional(),
  /** A hash of the ConfigMap as it was last read, valid or not. */
  configSeen: z.string().optional(),
  configError: z.string().optional(),
  facts: z.custom<Facts>(isObject).optional(),
  /** By file: what it last printed, which counts while it fails. Absent if it has never worked. */
  factOutputs: textBy.default({}),
  factErrors: names.default([]),
  /** By scope: the classes of `hookline run --define`, until the next periodic converge. */
  defined: z.record(z.string(), names).default({}),
  /** In run order. */
  enabled: names.default([]),
  /** By module: why it is off. */
  reasons: textBy.default({}),
  scriptErrors: textBy.default({}),
  /** The modules that `hookline pause` had paused, when any module last had work to do. */
  paused: names.optional(),
  /** Modules that were on, and have yet to be deleted. */
  owedDeletes: names.default([]),
  /** Modules that the deploy no longer has, and whose releases are left. */
  missing: names.default([]),
  /** The modules with a chart, for a later deploy that has none and so may not list releases. */
  charts: names.default([]),
  /** Hashes of the inputs with which the enabled set was computed, and `beforeAll` ran. */
  decidedFor: z.string().optional(),
  preparedFor: z.string().optional(),
  /** The global start-up or `beforeAll` is failing, so only the modules that do not depend on it may run. */
  isUnprepared: z.boolean().optional(),
  /** `partial`: it ran while a module was failing, and runs again once none is. */
  afterAll: z.enum(['owed', 'partial', 'done']).default('done'),
  /** How many times in a row `afterAll` has changed the values. */
  reruns: z.number().default(0),
  /** By what failed: a global step that has not succeeded since. */
  errors: textBy.default({}),
  /** The inputs for which a failure has been dead-lettered. */
  gaveUp: z.string().optional(),
  /** The last converge of all modules, and by module the report that it found to hold still. */
  check: z.object({ time: z.string(), kept: textBy }).optional(),
});

export type SavedResult = z.infer<typeof savedResultSchema>;
export type ScopeRecord = z.infer<typeof scopeSchema>;
export type ModuleRecord = z.infer<typeof moduleRecordSchema>;
export type GlobalRecord = z.infer<typeof globalRecordSchema>;
export type StoredSecret = KubeObject<'v1', 'Secret'>;

/** A damaged record is an error and never an empty one, which would have hooks make new passwords. */
export function decodeRecord<Stored>(schema: z.ZodType<Stored>, secret: StoredSecret | undefined): Stored {
  if (!secret) return schema.parse({ version: STORE_VERSION });
  try {
    return schema.parse(parseExactJson(gunzipSync(Buffer.from(secret.data?.[DATA_KEY] ?? '', 'base64')).toString()));
  } catch {
    const { namespace, name } = secret.metadata;
    throw new Error(
      `The Secret ${namespace}/${name} is damaged, or from a later release: restore it, or delete it and lose the values that hooks stored there`,
    );
  }
}

export function encodeRecord(record: ScopeRecord): Record<string, string> {
  const bytes = gzipSync(exactJson(record));
  if (bytes.length > MAX_STORED_BYTES) {
    throw new Error('The stored values would take more than the 1 MiB that a Secret holds: have the hooks store less');
  }
  return { [DATA_KEY]: bytes.toString('base64') };
}
