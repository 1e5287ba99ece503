import { MODULE_STATE_LABEL } from '../../../core/contract/bookkeeping.ts';
import type { Kube } from '../../../core/kube/kube.ts';
import { EMPTY_CONFIG, parseConfigMap, type ConfigValues } from './config-map.ts';
import { GLOBAL } from './definition.ts';
import { NO_FACTS } from './facts.ts';
import { ValuesError } from './json.ts';
import {
  configMapRef,
  decodeRecord,
  globalRecordSchema,
  moduleRecordSchema,
  recordName,
  type GlobalRecord,
  type ScopeRecord,
  type StoredSecret,
  type StorePlace,
} from './store-format.ts';
import type { ValuesInputs } from './values.ts';

/** What a cluster adds to a project's modules. It holds secrets. */
export interface StoreContents
  extends Pick<ValuesInputs, 'patches' | 'flags' | 'facts'>, Pick<GlobalRecord, 'enabled' | 'reasons' | 'configError'> {
  /** The ConfigMap as it is now, or the last good one if that cannot be parsed. */
  readonly config: ConfigValues;
  /** The one in force, if the function has accepted any. */
  readonly lastGoodConfig?: ConfigValues | undefined;
}

/** The store's Secrets, by the name of a module or `global`. */
export async function listRecords(kube: Kube, place: StorePlace): Promise<Map<string, StoredSecret>> {
  const { namespace } = place;
  const secrets = await kube.list({ apiVersion: 'v1', kind: 'Secret', namespace, labels: MODULE_STATE_LABEL });
  const byScope = secrets.map((secret) => [secret.metadata.labels![MODULE_STATE_LABEL]!, secret] as const);
  return new Map(byScope.filter(([scope, { metadata }]) => metadata.name === recordName(place, scope)));
}

/** Needs `get` on the ConfigMap, and `list` on the Secrets of its namespace. */
export async function readStore(kube: Kube, place: StorePlace): Promise<StoreContents> {
  const [configMap, secrets] = await Promise.all([kube.get(configMapRef(place)), listRecords(kube, place)]);
  const global = decodeRecord(globalRecordSchema, secrets.get(GLOBAL));
  const recordOf = (scope: string): ScopeRecord =>
    scope === GLOBAL ? global : decodeRecord(moduleRecordSchema, secrets.get(scope));
  return {
    ...configInForce(configMap?.data, global.config),
    lastGoodConfig: global.config,
    patches: Object.fromEntries([GLOBAL, ...secrets.keys()].map((scope) => [scope, recordOf(scope).patches])),
    flags: global.flags,
    facts: global.facts ?? NO_FACTS,
    enabled: global.enabled,
    reasons: global.reasons,
  };
}

export function configInForce(
  data: Readonly<Record<string, string>> | undefined,
  lastGood: ConfigValues = EMPTY_CONFIG,
): Pick<StoreContents, 'config' | 'configError'> {
  try {
    return { config: parseConfigMap(data) };
  } catch (error) {
    if (!(error instanceof ValuesError)) throw error;
    return { config: lastGood, configError: error.message };
  }
}
