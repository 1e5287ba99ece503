import type { LoadedFile } from '../../../compiler/code-loader.ts';
import type { BuildContext, EngineOutput } from '../../../compiler/engine.ts';
import { functionOf } from '../../../compiler/file-function.ts';
import { validate } from '../../../compiler/schemas/validate.ts';
import { DEFAULT_WEBHOOK_SECONDS, type AdmissionWebhook } from '../../../core/contract/webhook.ts';
import { groupOf } from '../../../core/kube/objects.ts';
import { admissionSchema, type AdmissionDeclaration } from './admission-schema.ts';

export async function compileAdmission(
  loaded: LoadedFile,
  name: string,
  { defaults }: BuildContext<unknown>,
): Promise<EngineOutput> {
  const declaration = await validate(loaded.file, admissionSchema, loaded.exported);
  // The project's default timeout is for events, which nobody waits for.
  const { timeout = DEFAULT_WEBHOOK_SECONDS } = declaration;
  const types = [
    ...(declaration.mutate ? ['mutating' as const] : []),
    ...(declaration.validate ? ['validating' as const] : []),
  ];
  const webhooks = types.map((type) =>
    webhookOf(declaration, { type, name: `${name}.hookline.dev`, timeoutSeconds: timeout }),
  );
  const declared = { ...declaration, kind: 'admission', name, timeout, bindings: [], webhooks, rights: [] };
  return { functions: [functionOf(loaded, declared, defaults)], inputs: loaded.inputs, warnings: [] };
}

function webhookOf(
  declaration: AdmissionDeclaration,
  own: Pick<AdmissionWebhook, 'type' | 'name' | 'timeoutSeconds'>,
): AdmissionWebhook {
  const { for: resource, labels, namespaceLabels, namespaces, matchConditions, failurePolicy } = declaration;
  const isMutating = own.type === 'mutating';
  const operations = declaration.operations.filter((operation) => !(isMutating && operation === 'delete'));
  const rule = {
    apiGroups: [groupOf(resource.apiVersion)],
    apiVersions: [resource.apiVersion.split('/').at(-1)!],
    resources: [resource.plural],
    operations: operations.map((operation) => operation.toUpperCase()),
  };
  return {
    ...own,
    rules: [rule],
    labels,
    namespaceLabels,
    namespaces,
    matchConditions,
    failurePolicy: failurePolicy === 'fail' ? 'Fail' : 'Ignore',
    sideEffects: 'NoneOnDryRun',
    // So that it also sees what a later webhook adds, such as a sidecar.
    ...(isMutating && { reinvocationPolicy: 'IfNeeded' }),
  };
}
