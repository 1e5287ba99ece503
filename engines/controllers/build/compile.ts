import type { LoadedFile } from '../../../compiler/code-loader.ts';
import type { BuildContext, EngineOutput } from '../../../compiler/engine.ts';
import { ProjectError, type Fault } from '../../../compiler/faults.ts';
import { functionOf } from '../../../compiler/file-function.ts';
import { validate } from '../../../compiler/schemas/validate.ts';
import type { ResourceDefinition } from '../../../core/contract/resource.ts';
import { findBuiltInKind } from '../../../core/kube/built-in-kinds.ts';
import { groupOf, type KindRef } from '../../../core/kube/objects.ts';
import { bindingsOf, rightsOf } from './bindings.ts';
import { controllerSchema, type Declaration } from './schema.ts';

export async function compileController(
  loaded: LoadedFile,
  name: string,
  { defaults }: BuildContext<unknown>,
): Promise<EngineOutput> {
  const declaration = await validate(loaded.file, controllerSchema, loaded.exported);
  const faults = scopeFaults(declaration, loaded);
  if (faults.length > 0) throw new ProjectError(faults);
  const bindings = bindingsOf(declaration);
  const compiled = functionOf(
    loaded,
    { ...declaration, kind: 'controller', name, bindings, rights: rightsOf(bindings) },
    defaults,
  );
  return { functions: [compiled], inputs: loaded.inputs, warnings: [] };
}

/** Kubernetes does not let an object in a namespace own one that is in none. */
function scopeFaults({ for: owner, owns, namespaces }: Declaration, { file, resources }: LoadedFile): Fault[] {
  function isNamespaced({ apiVersion, kind }: KindRef): boolean | undefined {
    const defined = (resources as ResourceDefinition[]).find(
      (each) => groupOf(each.apiVersion) === groupOf(apiVersion) && each.kind === kind,
    );
    return defined ? defined.scope !== 'Cluster' : findBuiltInKind({ apiVersion, kind })?.namespaced;
  }
  if (namespaces && isNamespaced(owner) === false) {
    return [{ file, field: 'namespaces', message: `a ${owner.kind} is not in a namespace: use names` }];
  }
  return owns.flatMap((child, index) => {
    if (!isNamespaced(owner) || isNamespaced(child) !== false) return [];
    const fix = 'write it with kube.apply, and delete it in finalize';
    return {
      file,
      field: `owns[${index}]`,
      message: `a ${child.kind} is not in a namespace, so a ${owner.kind} cannot own it: ${fix}`,
    };
  });
}
