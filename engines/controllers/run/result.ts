// The checks on what goes into `reconcile` and what comes out. They all run before anything is written.
import * as z from 'zod';
import { PermanentFailure } from '../../../core/contract/outcomes.ts';
import type { Condition, Resource, ResourceDefinition } from '../../../core/contract/resource.ts';
import { describeObject, type KindRef, type Metadata, type StoredObject } from '../../../core/kube/objects.ts';
import { durationSeconds } from '../../../core/lib/duration.ts';
import { describeIssues } from '../../../runtime/check-schema.ts';
import type { Controller } from '../common/types.ts';

export interface Child extends KindRef {
  readonly metadata: Metadata & { readonly name: string };
  readonly [field: string]: unknown;
}

export interface CheckedResult {
  readonly children?: readonly Child[] | undefined;
  readonly status?: Readonly<Record<string, unknown>> | undefined;
  readonly conditions?: readonly Condition[] | undefined;
  readonly requeueAfterSeconds?: number | undefined;
}

const YEAR_SECONDS = 366 * 24 * 60 * 60;
const TIMER_RANGE = 'must be from 1 s to a year, as a number of seconds or as text such as "90s", "1h" or "7d"';

const resultSchema = z.strictObject(
  {
    children: z
      .array(
        z.looseObject({
          apiVersion: z.string(),
          kind: z.string(),
          metadata: z.looseObject({ name: z.string('is missing: give each child a name') }),
        }),
      )
      .optional(),
    status: z.record(z.string(), z.unknown()).optional(),
    conditions: z
      .array(
        z.strictObject({
          type: z.string(),
          status: z.enum(['True', 'False', 'Unknown']),
          reason: z.string().optional(),
          message: z.string().optional(),
        }),
      )
      .optional(),
    requeueAfter: z
      .union([z.number(), z.string()], TIMER_RANGE)
      .transform(secondsOrNaN)
      .pipe(z.number(TIMER_RANGE).min(1, TIMER_RANGE).max(YEAR_SECONDS, TIMER_RANGE))
      .optional(),
  },
  'return nothing, or an object with only children, status, conditions and requeueAfter',
);

function secondsOrNaN(duration: number | string): number {
  try {
    return durationSeconds(duration);
  } catch {
    return NaN;
  }
}

/** Undefined unless the controller's kind is from `defineResource`. */
export const definitionOf = (controller: Controller): ResourceDefinition | undefined =>
  (controller.for as Partial<Resource>)['~definition'];

/** The object with its `spec` as the resource's schema gives it. That also applies what a CRD cannot, such as `refine`. */
export async function withCheckedSpec<Given extends StoredObject>(
  controller: Controller,
  object: Given,
): Promise<Given> {
  const checked = await definitionOf(controller)?.spec['~standard'].validate((object as { spec?: unknown }).spec ?? {});
  if (!checked) return object;
  if (!checked.issues) return { ...object, spec: checked.value };
  const faults = describeIssues(checked.issues, (steps) => ['spec', ...steps].join('.'));
  throw new PermanentFailure(`${describeObject(object)} is invalid: ${faults}`);
}

/** Throws what `reconcile` returned as a failure, and a `PermanentFailure` for a result that cannot be carried out. */
export async function checkedResult(
  controller: Controller,
  owner: StoredObject,
  result: unknown,
): Promise<CheckedResult> {
  if (result instanceof Error) throw result;
  const { data, error } = resultSchema.safeParse(result ?? {});
  if (error) throw wrong(describeIssues(error.issues));
  const { children, conditions, requeueAfter } = data;
  children?.forEach((child, index) => checkChild(controller, owner, child, `children.${index}`));

  const status = data.status && (await definitionOf(controller)?.status?.['~standard'].validate(data.status));
  if (status?.issues) throw wrong(describeIssues(status.issues, (steps) => ['status', ...steps].join('.')));
  // A field that the schema lacks stays in, for the API server to refuse by name.
  return {
    children,
    status: data.status && { ...data.status, ...(status?.value as object) },
    conditions,
    requeueAfterSeconds: requeueAfter,
  };
}

export const wrong = (fault: string): PermanentFailure =>
  new PermanentFailure(`The result of reconcile is wrong: ${fault}`);

/** Undefined if the controller owns the kind. */
export function notOwned({ owns = [] }: Controller, { apiVersion, kind }: KindRef): string | undefined {
  if (owns.some((each) => each.apiVersion === apiVersion && each.kind === kind)) return undefined;
  return `${kind} is not in owns: add { apiVersion: '${apiVersion}', kind: '${kind}' } to it`;
}

function checkChild(controller: Controller, owner: StoredObject, child: Child, field: string): void {
  const fault = notOwned(controller, child);
  if (fault) throw wrong(`${field}.kind: ${fault}`);
  const home = owner.metadata.namespace;
  const { namespace = home } = child.metadata;
  if (home === undefined || namespace === home) return;
  const fix = `leave the namespace out, or give ${owner.kind} the scope Cluster`;
  throw wrong(`${field}.metadata.namespace: an owner in ${home} cannot have a child in ${namespace}: ${fix}`);
}
