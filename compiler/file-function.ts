import { bindingType } from '../core/contract/binding-types.ts';
import { USER_CODE_FILE } from '../core/contract/file-names.ts';
import type { Binding, FunctionSpec, HookSpec, Rule } from '../core/contract/manifest.ts';
import type { Webhook } from '../core/contract/webhook.ts';
import { hashOf } from '../core/lib/hash.ts';
import type { LoadedFile } from './code-loader.ts';
import type { CompiledFunction } from './engine.ts';
import { placementOf, sizeOf } from './schemas/placement.ts';
import { DEFAULT_SETTINGS, retryPolicyOf, type Settings } from './schemas/settings.ts';
import { codeFiles } from './user-code.ts';

/** A validated declaration, with what its engine has derived from it. */
export type Declared = Parameters<typeof placementOf>[0] &
  Settings & {
    readonly kind: string;
    readonly name: string;
    readonly bindings: Binding[];
    readonly webhooks?: Webhook[];
    readonly lane?: HookSpec['lane'] | undefined;
    readonly rules?: readonly Rule[] | undefined;
    /** What the runtime needs on the function's behalf. */
    readonly rights: readonly Rule[];
  };

/** The function for a file in `functions/`, whose default export is its only hook. */
export function functionOf(loaded: LoadedFile, declared: Declared, defaults: Settings): CompiledFunction {
  const { kind, name, bindings, webhooks, lane = 'object', rules = [], rights, timeout, retry } = declared;
  const hook: HookSpec = {
    name,
    file: loaded.file,
    // The bindings may depend on the build's environment, so the code alone does not fix them.
    revision: hashOf(loaded.code, JSON.stringify(bindings)).slice(0, 16),
    lane,
    timeoutSeconds: timeout ?? defaults.timeout ?? DEFAULT_SETTINGS.timeout,
    retry: retryPolicyOf([retry, defaults.retry]),
    bindings,
    ...(webhooks && { webhooks }),
  };
  const spec: FunctionSpec = {
    name,
    kind,
    ...sizeOf(declared, defaults, [hook]),
    ...placementOf(declared, [hook]),
    ...(bindings.some((binding) => bindingType(binding).hasMarker) && { readsMarkers: true }),
    rules: [...rules, ...rights],
    hooks: [hook],
  };
  return { spec, files: codeFiles(loaded, USER_CODE_FILE) };
}
