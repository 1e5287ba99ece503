import { join } from 'node:path';
import type { HookConfig, Layout } from '../../shell/common/catalog.ts';
import type { Workspace } from '../../shell/common/workspace.ts';
import { GLOBAL_HOOKS_FOLDER, MODULES_FOLDER, type ModuleHook, type ModuleSet, type Scope } from './definition.ts';
import type { Phase } from './handler.ts';
import type { ModuleSettings } from './settings.ts';

/** The bindings that the function has for itself. A module has only `outbox`, which watches the lane messages. */
export const OWN_BINDINGS = { outbox: 'outbox', config: 'config', converge: 'converge' } as const;
/** Time after `modules.timeout` in which Helm is told to stop, the lease is released and the failure reported. */
export const WIND_DOWN_SECONDS = 10;

/** What the `modules` function needs beyond the manifest. It is read only by the runtime of the same bundle. */
export interface ModuleCatalog extends Layout {
  readonly revision: string;
  readonly set: ModuleSet;
  readonly settings: ModuleSettings;
  /** Modules whose own `rbac.yaml` is not granted, and whose hooks are not watched for. They cannot run. */
  readonly dormant: readonly string[];
  /** Modules that depend on no global hook, and so go on while one fails. */
  readonly independent: readonly string[];
  /** By file. A template's instances share theirs. */
  readonly hooks: Readonly<Record<string, ModuleHookConfig>>;
}

export interface PhaseBinding {
  readonly phase: Phase;
  readonly order: number;
  /** The name that the hook sees. */
  readonly name: string;
}

export interface ModuleHookConfig extends HookConfig {
  readonly phases: readonly PhaseBinding[];
  /** For a TypeScript hook, its code's path in the bundle. */
  readonly code?: string;
}

/** The scopes whose hooks can run. */
export const grantedScopes = ({ set, dormant }: Pick<ModuleCatalog, 'set' | 'dormant'>): Scope[] =>
  [set.global, ...set.modules].filter(({ name }) => !dormant.includes(name));

/** A hook's name in the manifest, in logs and in metrics. */
export const hookNameIn = (scope: Scope, hook: Pick<ModuleHook, 'name'>): string => `${scope.name}/${hook.name}`;

/** Each scope's `main` queue is the lane in which it converges. */
export const laneOf = (scope: Scope, queue = 'main'): string =>
  queue === 'main' ? scope.name : `${scope.name}/${queue}`;

/** The command that starts a hook, and the variables that addon-operator gives every program. */
export function launchOf(
  { file, venv, sdk }: Pick<ModuleHook, 'file' | 'venv' | 'sdk'>,
  settings: ModuleSettings,
  { root }: Workspace,
): { file: string; args: string[]; env: Record<string, string> } {
  const env = {
    ADDON_OPERATOR_NAMESPACE: settings.namespace,
    ADDON_OPERATOR_CONFIG_MAP: settings.configMap,
    MODULES_DIR: join(root, MODULES_FOLDER),
    GLOBAL_HOOKS_DIR: join(root, GLOBAL_HOOKS_FOLDER),
    ...(venv && { PYTHONHOME: join(root, venv) }),
    ...settings.env,
    ...(sdk && { MODULE_NAME: sdk.module }),
  };
  if (sdk) return { file: join(root, sdk.program), args: ['hook', 'run', String(sdk.index)], env };
  return venv
    ? { file: join(root, venv, 'bin/python3'), args: [join(root, file)], env }
    : { file: join(root, file), args: [], env };
}
