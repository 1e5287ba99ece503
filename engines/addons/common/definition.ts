import type { Values } from './json.ts';

export const MODULES_FOLDER = 'modules';
export const GLOBAL_HOOKS_FOLDER = 'modules/global-hooks';
export const FACTS_FOLDER = 'modules/facts';
export const HIERARCHY_FOLDER = 'modules/hierarchy';
/** The name and the key of the scope that is no module. */
export const GLOBAL = 'global';

/** JSON Schema draft 4, with references expanded and `x-extend` applied. */
export type Schema = Values;

export interface Schemas {
  readonly config?: Schema;
  readonly values?: Schema;
}

export interface ModuleHook {
  /** `hooks/discover` in a module; for a global hook, its path under the folder that is searched. */
  readonly name: string;
  readonly file: string;
  readonly kind: 'executable' | 'handler';
  /** The module's `hooks/venv`, if this hook runs through its `bin/python3` with PYTHONHOME set to it. */
  readonly venv?: string;
  /** For one of the hooks in a module-sdk program. `file` then only names it, and `config` stands for `--config`. */
  readonly sdk?: { readonly program: string; readonly index: number; readonly module: string; readonly config: string };
}

export interface FileValues {
  readonly file: string;
  readonly values: Values;
}

/** What has hooks and values. Every path here and below is from the project folder, and is a `RootFile`'s `path`. */
export interface Scope {
  /** Also the name of a module's release. An instance's is `TEMPLATE-TITLE`. */
  readonly name: string;
  /** Its key in the ConfigMap, and the stem of its flag. */
  readonly key: string;
  /** The key under which hooks and the chart see its values: `key`, but the template's for an instance. */
  readonly valuesKey: string;
  readonly dir: string;
  /** By name. */
  readonly hooks: readonly ModuleHook[];
  /** Its sections in the `values.yaml` files, lowest first. */
  readonly staticValues: readonly FileValues[];
  readonly schemas: Schemas;
}

export interface Condition {
  readonly file: string;
  readonly expression: string;
}

/** A singleton, or one instance of a template. Instances share their template's `dir`, hooks and chart. */
export interface ModuleDefinition extends Scope {
  /** From the folder's name, raised to that of anything it requires. */
  readonly order: number;
  /** Names of modules, each earlier in the set. */
  readonly requires: readonly string[];
  readonly instance?: {
    readonly template: string;
    readonly title: string;
    /** Whether the template's own `hookline.yaml` lists it, so that it is on when the template is. */
    readonly followsTemplate: boolean;
    readonly templateCondition?: Condition;
  };
  /** `by` is the module that declared them for a singleton: they count while that one is on. */
  readonly parameters?: FileValues & { readonly by?: string };
  /** Class expressions that turn it on where all of them hold. */
  readonly conditions: readonly Condition[];
  readonly enabledScript?: string;
  readonly hasChart: boolean;
  readonly hasChartYaml: boolean;
  readonly crds: readonly string[];
  // Each of these is absent unless `hookline.yaml` sets it, so that other projects keep their revision.
  /** The folder of a plain chart: one that knows nothing of modules, and gets the module's values as its top level. */
  readonly plainChartDir?: string;
  /** Where its release goes, in place of the modules' namespace. */
  readonly namespace?: string;
  /** Its converge is over only when its workloads are ready. */
  readonly wait?: true;
}

export const chartDirOf = ({ dir, plainChartDir }: ModuleDefinition): string => plainChartDir ?? dir;

export interface MergeOptions {
  readonly strategy: 'first' | 'unique' | 'hash' | 'deep';
  readonly knockoutPrefix?: string;
  readonly sortMergedArrays?: boolean;
  readonly mergeHashArrays?: boolean;
}

export interface FileFlags {
  readonly file: string;
  /** By a module's key. */
  readonly flags: Readonly<Record<string, boolean>>;
}

export interface HierarchyFile extends FileFlags {
  readonly level: 'common' | 'provider' | 'stage' | 'cluster';
  /** The provider, stage or cluster that it is for. */
  readonly name: string;
  readonly sections: Readonly<Record<string, Values>>;
  /** By `section`, `section.parameter`, or a regular expression that starts with `^`. */
  readonly lookupOptions: Readonly<Record<string, MergeOptions>>;
}

/** All of `modules/`, as plain JSON. */
export interface ModuleSet {
  /** In run order: by `order`, requirements first, then by name. */
  readonly modules: readonly ModuleDefinition[];
  readonly global: Scope;
  /** The keys of the templates, with or without instances. */
  readonly templateKeys: readonly string[];
  /** From the `values.yaml` files, lowest first. */
  readonly staticFlags: readonly FileFlags[];
  /** The executables in `modules/facts/`, in the order to run them. */
  readonly facts: readonly string[];
  readonly hierarchy: readonly HierarchyFile[];
  /** Whether it has facts, a hierarchy or a `hookline.yaml`, none of which addon-operator knows. */
  readonly usesExtensions: boolean;
}

export function isModule(scope: Scope): scope is ModuleDefinition {
  return scope.name !== GLOBAL;
}
