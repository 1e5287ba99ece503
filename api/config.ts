import type { FleetConfig } from '../core/contract/fleet.ts';
import type { Duration, FunctionSettings, Placement, RuleDefinition } from '../core/contract/function-settings.ts';
import type { UserVariables } from '../core/contract/user-variables.ts';
import type { ModulesConfig } from '../engines/addons/common/settings.ts';

/** What one executable hook may have of its own. */
export interface HookSettings {
  /** How long one run may take. Default: 60 s. */
  readonly timeout?: Duration;
  readonly retry?: Omit<NonNullable<FunctionSettings['retry']>, 'attempts'> & {
    /** Runs before an event is dead-lettered. `'forever'` goes on for as long as SQS keeps it. Default: 12. */
    readonly attempts?: number | 'forever';
  };
  /** Variables for every run and for `--config`. They are stored in the bundle as plain text. */
  readonly env?: Readonly<Record<string, string>>;
  /** Passes the function's AWS credentials on. Default: false. */
  readonly awsCredentials?: boolean;
  /** `'object'` runs the events of different objects in parallel. Default: `'single'`, one event at a time. */
  readonly lane?: 'object' | 'single';
  /** Gives a run the contexts of several waiting events. The hook must loop over them all. Default: false. */
  readonly combineContexts?: boolean;
}

/** What shell-operator takes from its image, its Deployment and its roles. All of `hooks/` is one function. */
export interface HooksConfig extends HookSettings, Placement, Pick<FunctionSettings, 'memory' | 'concurrency'> {
  /** Added to those in `hooks/*rbac*.yaml`, and to the right to read what the bindings select. */
  readonly rules?: readonly RuleDefinition[];
  /** The default namespace of `kubectl`, and that of a Role which names none. Default: `default`. */
  readonly namespace?: string;
  /** More files or folders: the absolute path at which hooks expect each, and its path in the project. */
  readonly files?: Readonly<Record<string, string>>;
  /** A folder in the project with a Dockerfile, for programs that Lambda's Node runtime lacks. */
  readonly image?: string;
  /** By a hook's path under `hooks/`. */
  readonly overrides?: Readonly<Record<string, HookSettings>>;
}

export interface Config extends FleetConfig {
  /** Settings for every handler and hook that does not give its own. */
  readonly defaults?: FunctionSettings;
  /** Each function's own environment variables, by its name. Those of `hooks/` and `modules/` have these names. */
  readonly environment?: Readonly<Record<string, UserVariables>>;
  readonly hooks?: HooksConfig;
  readonly modules?: ModulesConfig;
  readonly webhooks?: {
    /** Namespaces that no webhook reviews, such as a network plugin's. Hookline's own and `kube-system` never are. */
    readonly exemptNamespaces?: readonly string[];
  };
}

/** The default export of `hookline.config.ts`. The build validates it. */
export function defineConfig(config: Config): Config {
  return config;
}
