import * as z from 'zod';
import type { LoadedFile } from '../../../compiler/code-loader.ts';
import { crdNameOf } from '../../../compiler/crds/name.ts';
import type { BuildContext, EngineOutput } from '../../../compiler/engine.ts';
import { ProjectError, type Fault } from '../../../compiler/faults.ts';
import { functionOf } from '../../../compiler/file-function.ts';
import { declarationShape } from '../../../compiler/schemas/declaration.ts';
import { fields, opaque, seconds } from '../../../compiler/schemas/parts.ts';
import { checkingPlacement } from '../../../compiler/schemas/placement.ts';
import { validate } from '../../../compiler/schemas/validate.ts';
import type { DefinitionWithVersions } from '../../../core/contract/resource.ts';
import { MAX_WEBHOOK_SECONDS } from '../../../core/contract/webhook.ts';

const CRD_RULE = `must be a CRD's name, such as "websites.example.com", or a kind from defineResource that has versions`;
const ADD_CONVERT = 'add convert(object, toApiVersion, context) { … }';

const conversionSchema = checkingPlacement(
  fields({
    crd: z.union(
      [
        z.string().regex(/^[a-z][-a-z0-9]*(\.[a-z0-9][-a-z0-9]*){2,}$/, CRD_RULE),
        z.object({ apiVersion: z.string(), kind: z.string(), plural: z.string().optional() }),
      ],
      CRD_RULE,
    ),
    convert: opaque('function', `must be a function: ${ADD_CONVERT}`).optional(),
    ...z.object(declarationShape).omit({ retry: true }).shape,
    timeout: seconds(1, MAX_WEBHOOK_SECONDS).optional(),
  }),
);

export async function compileConversion(
  loaded: LoadedFile,
  name: string,
  { defaults }: BuildContext<unknown>,
): Promise<EngineOutput> {
  const declaration = await validate(loaded.file, conversionSchema, loaded.exported);
  const fault = pairingFault(declaration, loaded);
  if (fault) throw new ProjectError([{ file: loaded.file, ...fault }]);
  const { crd, timeout = Math.min(defaults.timeout ?? Infinity, MAX_WEBHOOK_SECONDS) } = declaration;
  const webhook = { type: 'conversion', name: typeof crd === 'string' ? crd : crdNameOf(crd) } as const;
  const compiled = functionOf(
    loaded,
    { ...declaration, kind: 'conversion', name, timeout, bindings: [], webhooks: [webhook], rights: [] },
    defaults,
  );
  return { functions: [compiled], inputs: loaded.inputs, warnings: [] };
}

/** A CRD's name needs `convert`, and a kind from `defineResource` brings its own. */
function pairingFault(
  { crd, convert }: z.output<typeof conversionSchema>,
  { resources }: LoadedFile,
): Omit<Fault, 'file'> | undefined {
  if (typeof crd === 'string') return convert ? undefined : { field: 'convert', message: `is missing: ${ADD_CONVERT}` };
  const [defined] = resources as DefinitionWithVersions[];
  const fault = (message: string): Omit<Fault, 'file'> => ({ field: 'crd', message });
  if (!defined) return fault(CRD_RULE);
  if (defined.apiVersion !== crd.apiVersion) return fault(`is one version of ${crd.kind}: give the kind itself`);
  if (Object.keys(defined.versions ?? {}).length === 0) {
    return fault(`${crd.kind} has only one version: add versions to its defineResource, or remove this file`);
  }
  if (!convert) return undefined;
  return { field: 'convert', message: `the toStored and fromStored of ${crd.kind} convert it: remove the field` };
}
