import { randomUUID } from 'node:crypto';
import type { WatchBindingDefinition } from '../core/contract/binding-definitions.ts';
import type { AdmissionRequest } from '../core/contract/review-requests.ts';
import { findBuiltInKind } from '../core/kube/built-in-kinds.ts';
import { groupOf, type Metadata } from '../core/kube/objects.ts';
import { regularPlural } from '../compiler/schemas/watched-kind.ts';
import { decide } from '../engines/webhooks/common/admission-rules.ts';
import type { Admission, ReviewedObject } from '../engines/webhooks/common/admission.ts';
import { plainContext, type HandlerRun, type RunHandlerOptions } from './plain-context.ts';

type Kind = WatchBindingDefinition['watch'];
type MadeUpObject = { readonly metadata: Metadata; readonly [field: string]: unknown };

export interface RunAdmissionOptions extends Omit<RunHandlerOptions, 'attempt'> {
  /** Default: `update` with an `oldObject`, and `create` without. For `delete`, pass the object that is deleted. */
  readonly operation?: 'create' | 'update' | 'delete';
  readonly oldObject?: MadeUpObject;
  /** Default: the user `test`. */
  readonly userInfo?: AdmissionRequest['userInfo'];
  readonly dryRun?: boolean;
}

export interface AdmissionRun<For extends Kind = Kind> extends HandlerRun {
  readonly allowed: boolean;
  /** The message given to `deny`, also if `enforce: false` has let the object through. */
  readonly denial: string | undefined;
  readonly warnings: readonly string[];
  /** After `mutate`. */
  readonly object: ReviewedObject<For>;
}

/**
 * Calls a policy's `mutate` and then its `validate` in this process, with no cluster. It applies no selector and no
 * defaults of the API server. It rejects if the code throws.
 */
export async function runAdmission<For extends Kind>(
  admission: Admission<For>,
  given: MadeUpObject,
  options: RunAdmissionOptions = {},
): Promise<AdmissionRun<For>> {
  if (!admission?.mutate && !admission?.validate)
    throw new TypeError("runAdmission takes a policy file's default export");
  const { operation = options.oldObject ? 'update' : 'create' } = options;
  const { operations = ['create', 'update'], enforce = true } = admission;
  if (!operations.includes(operation))
    throw new TypeError(`The policy does not review ${operation}: see its operations`);
  const { context, recorded } = plainContext(admission.name ?? 'policy', 'runAdmission', options);
  const warnings: string[] = [];
  let object: MadeUpObject = { apiVersion: admission.for.apiVersion, kind: admission.for.kind, ...given };
  let denial: string | undefined;
  for (const type of operation === 'delete' ? (['validating'] as const) : (['mutating', 'validating'] as const)) {
    const request = requestFor(admission.for, object, { ...options, operation });
    const decision = await decide(admission, type, request, context);
    warnings.push(...decision.warnings);
    denial ??= decision.denial;
    if (type === 'mutating' && decision.denial === undefined) object = decision.object;
    if (denial !== undefined && enforce) break;
  }
  const allowed = denial === undefined || !enforce;
  return { allowed, denial, warnings, object: object as unknown as ReviewedObject<For>, ...recorded() };
}

function requestFor(of: Kind, object: MadeUpObject, options: RunAdmissionOptions): AdmissionRequest {
  const { operation, oldObject, userInfo = { username: 'test' }, dryRun = false } = options;
  const { apiVersion, kind, plural = findBuiltInKind(of)?.plural ?? regularPlural(kind) } = of;
  const version = { group: groupOf(apiVersion), version: apiVersion.split('/').at(-1)! };
  const earlier = operation === 'update' && oldObject ? { apiVersion, kind, ...oldObject } : object;
  return {
    uid: randomUUID(),
    operation: operation!.toUpperCase() as AdmissionRequest['operation'],
    kind: { ...version, kind },
    resource: { ...version, resource: plural },
    name: object.metadata.name,
    namespace: object.metadata.namespace,
    userInfo,
    object: operation === 'delete' ? null : object,
    oldObject: operation === 'create' ? null : earlier,
    dryRun,
  };
}
