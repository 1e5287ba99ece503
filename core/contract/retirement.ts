// Outside EKS a stack cannot reach its cluster. Before it deletes what serves a function's webhooks, it writes a marker
// in the bucket, and the registrar then unregisters them.
import * as z from 'zod';
import { MARKERS_PREFIX } from './bucket-layout.ts';
import type { PlannedFunction, WebhookHealth } from './webhook-plan.ts';

export const RETIREMENT_VERSION = 1;

export const retirementMarkerSchema = z.object({ version: z.literal(RETIREMENT_VERSION), retiredAt: z.string() });

export type RetirementMarker = z.infer<typeof retirementMarkerSchema>;

/** How the registrar confirms a marker. */
export const RETIRED = { health: 'removed', reason: 'The stack has deleted the function' } as const;

export const isRetired = ({ health, reason }: WebhookHealth): boolean =>
  health === RETIRED.health && reason === RETIRED.reason;

/** No function's name has an underscore, so no function may write here. */
export const retirementPrefix = (functionName: string): string => `${MARKERS_PREFIX}_retired/${functionName}/`;

/** It says where the function ran, so the marker stops counting once the plan has the function elsewhere. */
export function retirementKey({ name, lambda }: Pick<PlannedFunction, 'name' | 'lambda'>): string {
  return `${retirementPrefix(name)}${lambda ?? 'cluster'}.json`;
}
