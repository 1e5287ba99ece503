// The plan of the webhooks holds users' text, of any length, so it travels as an asset and not in a template, where
// CloudFormation would limit and interpret it. Only the Lambdas' names come from the stack.
import type { PlainObject } from '../../core/cluster-objects/objects.ts';
import { PLAN_KEY, type WebhookPlan } from '../../core/contract/webhook-plan.ts';

/** By function. */
export type LambdaNames = Readonly<Record<string, string>>;

const planText = ({ kind, data }: PlainObject): string | undefined =>
  kind === 'ConfigMap' ? (data as Record<string, string> | undefined)?.[PLAN_KEY] : undefined;

export const isWebhookPlan = (object: PlainObject): boolean => planText(object) !== undefined;

export const planIn = (configMap: PlainObject): WebhookPlan => JSON.parse(planText(configMap)!) as WebhookPlan;

export function withLambdas(objects: readonly PlainObject[], lambdas: LambdaNames): PlainObject[] {
  const names = new Map(Object.entries(lambdas));
  return objects.map((object) => {
    if (!isWebhookPlan(object)) return object;
    const plan = planIn(object);
    const functions = plan.functions.map((planned) => ({ ...planned, lambda: names.get(planned.name) }));
    return { ...object, data: { [PLAN_KEY]: JSON.stringify({ ...plan, functions }) } };
  });
}
