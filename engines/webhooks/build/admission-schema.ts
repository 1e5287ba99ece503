import * as z from 'zod';
import { refuseNamespacesOf, selectorShape } from '../../../compiler/schemas/bindings.ts';
import { declarationShape } from '../../../compiler/schemas/declaration.ts';
import { fields, listOf, opaque, parsedAt, refuse, seconds } from '../../../compiler/schemas/parts.ts';
import { checkingPlacement } from '../../../compiler/schemas/placement.ts';
import { watchedKindSchema } from '../../../compiler/schemas/watched-kind.ts';
import { MAX_WEBHOOK_SECONDS } from '../../../core/contract/webhook.ts';
import { labelExpressions } from '../../../core/kube/selectors.ts';

const { namespaces, namespaceLabels, labels } = selectorShape;

export const admissionSchema = checkingPlacement(
  fields({
    for: watchedKindSchema,
    namespaces,
    namespaceLabels,
    labels,
    matchConditions: z.array(fields({ name: z.string(), expression: z.string() })).optional(),
    operations: listOf(z.enum(['create', 'update', 'delete']), 'name an operation').default(['create', 'update']),
    failurePolicy: z.enum(['fail', 'ignore']).default('fail'),
    enforce: z.boolean().optional(),
    ...z.object(declarationShape).omit({ retry: true }).shape,
    timeout: seconds(1, MAX_WEBHOOK_SECONDS).optional(),
    mutate: opaque('function', 'must be a function: write mutate(object, context) { … }').optional(),
    validate: opaque('function', 'must be a function: write validate(object, context) { … }').optional(),
  }),
).superRefine((declaration, context) => {
  const { mutate, validate, operations } = declaration;
  if (!mutate && !validate) refuse(context, ['validate'], 'is missing: add validate(object, context) { … }, or mutate');
  if (mutate && operations.every((operation) => operation === 'delete')) {
    refuse(context, ['mutate'], 'is never called for a deletion: add "create" or "update" to operations');
  }
  refuseNamespacesOf(declaration.for, declaration, context);
  for (const field of ['labels', 'namespaceLabels'] as const) {
    parsedAt(context, [field], () => labelExpressions(declaration[field]));
  }
});

export type AdmissionDeclaration = z.output<typeof admissionSchema>;
