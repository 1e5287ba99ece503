// What the build checks of webhooks, whichever engine declared them.
import type { Fault } from '../compiler/faults.ts';
import type { FunctionSpec } from '../core/contract/manifest.ts';
import {
  CONTROL_PLANE_NAMESPACES,
  EXEMPT_GROUPS,
  OWN_CONDITION_PREFIX,
  OWN_CONDITIONS,
} from '../core/contract/webhook-exemptions.ts';
import { isAdmission, type AdmissionWebhook, type Webhook } from '../core/contract/webhook.ts';

const MAX_CONDITIONS = 64 - OWN_CONDITIONS;
const CONDITION_NAME = /^([a-z0-9]([-a-z0-9.]*[a-z0-9])?\/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/;
/** The API server never sends these. */
const UNREVIEWED_GROUP = 'admissionregistration.k8s.io';

interface Declared {
  readonly functionName: string;
  readonly file: string;
  readonly webhook: Webhook;
}

function declaredIn(functions: readonly FunctionSpec[]): Declared[] {
  return functions.flatMap(({ name: functionName, hooks }) =>
    hooks.flatMap(({ file, webhooks = [] }) => webhooks.map((webhook) => ({ functionName, file, webhook }))),
  );
}

export function webhookFaults(functions: readonly FunctionSpec[]): Fault[] {
  const all = declaredIn(functions);
  return all.flatMap(({ functionName, file, webhook }): Fault[] => {
    if (isAdmission(webhook)) return conditionFaults(webhook).map((fault) => ({ file, ...fault }));
    const first = all.find((other) => other.webhook.type === 'conversion' && other.webhook.name === webhook.name)!;
    if (first.functionName === functionName) return [];
    return [
      { file, message: `converts ${webhook.name}, and so does ${first.file}: a CRD has one converter, so keep one` },
    ];
  });
}

/** Webhooks that ask for what is never reviewed. */
export function webhookWarnings(functions: readonly FunctionSpec[], exempt: readonly string[] = []): Fault[] {
  const warnings = declaredIn(functions).flatMap(({ file, webhook }) => {
    if (!isAdmission(webhook)) return [];
    const namespaces = webhook.namespaces?.filter((name) => [...CONTROL_PLANE_NAMESPACES, ...exempt].includes(name));
    const groups = webhook.rules
      .flatMap(({ apiGroups }) => apiGroups)
      .filter((group) => [...EXEMPT_GROUPS, UNREVIEWED_GROUP].includes(group));
    const unreviewed = [...(namespaces ?? []).map((name) => `the namespace ${name}`), ...groups];
    return unreviewed.map((what) => ({
      file,
      message: `nothing in ${what} is reviewed, so that no webhook can lock the cluster`,
    }));
  });
  return [...new Map(warnings.map((warning) => [JSON.stringify(warning), warning])).values()];
}

function conditionFaults({ matchConditions = [] }: AdmissionWebhook): Omit<Fault, 'file'>[] {
  if (matchConditions.length > MAX_CONDITIONS) {
    return [{ field: 'matchConditions', message: `has more than ${MAX_CONDITIONS} items: join some with &&` }];
  }
  return matchConditions.flatMap(({ name, expression }, index) => {
    const fault = (field: string, message: string): Omit<Fault, 'file'>[] => [
      { field: `matchConditions[${index}].${field}`, message },
    ];
    if (!CONDITION_NAME.test(name))
      return fault('name', 'must be up to 63 letters, digits, "-", "_" and ".", such as "not-system"');
    if (name.startsWith(OWN_CONDITION_PREFIX))
      return fault('name', `starts with "${OWN_CONDITION_PREFIX}": choose another`);
    if (matchConditions.findIndex((other) => other.name === name) < index)
      return fault('name', 'is used twice: choose another');
    return expression.trim() ? [] : fault('expression', 'is empty: write CEL, such as object.spec.replicas > 1');
  });
}
