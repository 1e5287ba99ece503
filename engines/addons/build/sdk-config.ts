// A program built with deckhouse/module-sdk holds many hooks. `PROGRAM hook config` describes them, and
// `PROGRAM hook run INDEX` runs one, with the files that any hook gets.
import * as z from 'zod';
import { ProjectError } from '../../../compiler/faults.ts';
import { parseJson } from '../../../core/lib/json.ts';
import type { RootFile } from '../../shell/build/read-files.ts';

export const SDK_CONFIG_ARGS = ['hook', 'config'];
/** Every binding of such a hook is in this group, so each run gets all of the hook's snapshots. */
const GROUP = 'main';

export interface SdkHook {
  readonly index: number;
  readonly name: string;
  /** What an ordinary hook with the same bindings would print for `--config`. */
  readonly config: Readonly<Record<string, unknown>>;
}

export interface SdkProgram {
  readonly hooks: readonly SdkHook[];
  readonly warnings: readonly string[];
}

const names = z.object({ matchNames: z.array(z.string()).nullish() }).transform(({ matchNames }) => matchNames ?? []);
// Go leaves an empty value out.
const term = z.looseObject({ value: z.string().default('') });
const order = z.number().optional();

const hookSchema = z.object({
  metadata: z.object({ name: z.string() }),
  onStartup: order,
  beforeHelm: order,
  afterHelm: order,
  beforeDeleteHelm: order,
  afterDeleteHelm: order,
  schedule: z.array(z.looseObject({})).optional(),
  kubernetes: z
    .array(
      z.looseObject({
        executeHookOnEvent: z.boolean().optional(),
        nameSelector: names.optional(),
        namespace: z.looseObject({ nameSelector: names.optional() }).optional(),
        fieldSelector: z.object({ matchExpressions: z.array(term) }).optional(),
      }),
    )
    .optional(),
  settings: z.object({ executionMinInterval: z.number().default(0), executionBurst: order }).optional(),
});

// The SDK's first versions print only the list.
const programSchema = z.preprocess(
  (printed) => (Array.isArray(printed) ? { version: 'v1', hooks: printed } : printed),
  z.object({ version: z.literal('v1'), hooks: z.array(hookSchema), readiness: z.unknown().optional() }),
);

export function isSdkProgram({ executable, content }: Pick<RootFile, 'executable' | 'content'>): boolean {
  return executable && content.includes(0) && content.includes('github.com/deckhouse/module-sdk');
}

/** Reads what the program `file` prints for `hook config`. */
export function parseSdkConfig(file: string, printed: string, isGlobal: boolean): SdkProgram {
  const parsed = programSchema.safeParse(parseJson(printed));
  if (!parsed.success) {
    const [issue] = parsed.error.issues;
    const problem = issue!.path.length > 0 ? `${issue!.path.join('.')}: ${issue!.message}` : 'it is not JSON';
    const message = `does not print module-sdk's configuration v1 (${problem}): the program must print nothing else on stdout`;
    throw new ProjectError([{ file, field: SDK_CONFIG_ARGS.join(' '), message }]);
  }
  const all = parsed.data.hooks.map((hook, index) => ({
    index,
    name: hook.metadata.name,
    config: configOf(hook, isGlobal),
  }));
  const hooks = all.filter(({ config }) => Object.keys(config).some((key) => !/^(configVersion|settings)$/.test(key)));
  const warnings = all.filter((hook) => !hooks.includes(hook)).map(({ name }) => `its hook ${name} has no binding`);
  if (parsed.data.readiness) warnings.push("its readiness probe is not run, since it reports to Deckhouse's Module");
  return { hooks, warnings };
}

function configOf(hook: z.output<typeof hookSchema>, isGlobal: boolean): Record<string, unknown> {
  const { metadata, onStartup, schedule, kubernetes, settings, ...phases } = hook;
  const config = {
    configVersion: 'v1',
    onStartup,
    ...(isGlobal ? { beforeAll: phases.beforeHelm, afterAll: phases.afterHelm } : phases),
    schedule: schedule?.map((binding) => ({ ...binding, group: GROUP })),
    kubernetes: kubernetes?.map(({ executeHookOnEvent, ...binding }) => ({
      keepFullObjectsInMemory: false,
      ...binding,
      ...(executeHookOnEvent === false && { executeHookOnEvent: [] }),
      group: GROUP,
    })),
    settings: settings && { ...settings, executionMinInterval: `${settings.executionMinInterval}ns` },
  };
  return Object.fromEntries(Object.entries(config).filter(([, value]) => value !== undefined));
}
