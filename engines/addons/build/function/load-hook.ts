import * as z from 'zod';
import type { CodeLoader } from '../../../../compiler/code-loader.ts';
import { FaultList, type Fault } from '../../../../compiler/faults.ts';
import { bindingsSchema } from '../../../../compiler/schemas/bindings.ts';
import { runFunction } from '../../../../compiler/schemas/declaration.ts';
import { fields, isRecord, opaque } from '../../../../compiler/schemas/parts.ts';
import { ruleSchema } from '../../../../compiler/schemas/rules.ts';
import { validate } from '../../../../compiler/schemas/validate.ts';
import type { UserCode } from '../../../../compiler/user-code.ts';
import { bindingsOfType, matchBinding } from '../../../../core/contract/binding-types.ts';
import type { Binding, Rule } from '../../../../core/contract/manifest.ts';
import { hashOf } from '../../../../core/lib/hash.ts';
import { closest } from '../../../../core/lib/suggest.ts';
import type { ConfigReader } from '../../../shell/build/config-reader.ts';
import { checkConfig, hasBinding, readDocument } from '../../../shell/build/parse-config.ts';
import type { HookBinding } from '../../../shell/common/catalog.ts';
import { launchOf, type ModuleHookConfig, type PhaseBinding } from '../../common/catalog.ts';
import type { ModuleHook } from '../../common/definition.ts';
import { GLOBAL_PHASES, MODULE_PHASES, type Phase } from '../../common/handler.ts';
import type { ModuleSettings } from '../../common/settings.ts';

export interface LoadedModuleHook {
  readonly file: string;
  readonly config: ModuleHookConfig;
  readonly rules: readonly Rule[];
  readonly warnings: readonly Fault[];
  readonly userCode?: UserCode;
}

export interface Loaders {
  readonly loader: Pick<CodeLoader, 'load'>;
  readonly reader: ConfigReader;
  readonly settings: ModuleSettings;
}

const PHASES: readonly Phase[] = [...new Set([...GLOBAL_PHASES, ...MODULE_PHASES])];
const phasesFor = (isGlobal: boolean): readonly Phase[] => (isGlobal ? GLOBAL_PHASES : MODULE_PHASES);
const isPhase = (key: string): key is Phase => PHASES.includes(key as Phase);

const handlerSchema = fields({
  isModuleHook: z.literal(true).optional(),
  on: z.record(z.string(), z.unknown()).refine((on) => Object.keys(on).length > 0, 'is empty: add a binding'),
  values: opaque('schema', 'must be a zod schema, such as z.object({ replicas: z.number() })').optional(),
  rules: z.array(ruleSchema).optional(),
  run: runFunction,
});

/** Runs an executable with `--config`. */
export async function loadExecutable(
  hook: ModuleHook,
  isGlobal: boolean,
  { reader, settings }: Loaders,
): Promise<LoadedModuleHook> {
  const { file } = hook;
  const printed = hook.sdk?.config ?? (await reader.read(file, (workspace) => launchOf(hook, settings, workspace)));
  const faults = new FaultList();
  const phases: PhaseBinding[] = [];
  const rest: Record<string, unknown> = {};
  const written = readDocument(file, printed);
  if (!hasBinding(written)) {
    const message = `has no binding: add schedule, kubernetes, a webhook, or one of ${phasesFor(isGlobal).join(', ')}`;
    faults.add([{ file, field: '--config', message }]);
  }
  for (const [key, order] of Object.entries(written)) {
    const phase = isPhase(key) ? key : closest(key, PHASES);
    if (phase === undefined) rest[key] = order;
    else if (phase !== key) faults.add([{ file, field: key, message: `is not a field: did you mean ${phase}?` }]);
    else phases.push({ phase: phase as Phase, order: order as number, name: key });
  }
  faults.add(phases.flatMap((binding) => phaseFaults(binding, isGlobal, { file, field: binding.phase })));
  const checked = await faults.collect(() => checkConfig(file, rest));
  faults.throwIfAny();
  return { file, config: { ...checked!.config, phases }, rules: [], warnings: checked!.warnings };
}

/** Imports a TypeScript hook. A plain handler is one too, whose `startup` binding is an `onStartup`. */
export async function loadHandler(
  { file }: ModuleHook,
  isGlobal: boolean,
  { loader }: Loaders,
): Promise<LoadedModuleHook> {
  const userCode = await loader.load(file, 'defineModuleHook({ … }); shared code belongs in hooks/lib/');
  const { on, rules = [] } = await validate(file, handlerSchema, userCode.exported);
  const faults = new FaultList();
  const phases: PhaseBinding[] = [];
  const triggered: Record<string, unknown> = {};
  for (const [name, binding] of Object.entries(on)) {
    const keys = isRecord(binding) ? Object.keys(binding) : [];
    const phase = keys.find(isPhase);
    const meant = keys.length === 1 && keys[0] !== 'startup' && closest(keys[0]!, PHASES);
    const unsupported = keys.find((key) => ['when', 'coalesce', 'eventBridge'].includes(key));
    const fault = (message: string): void => faults.add([{ file, field: `on.${name}`, message }]);
    if (phase && keys.length > 1) fault(`has ${keys.join(' and ')}: give ${phase} a binding of its own`);
    else if (phase) phases.push({ phase, order: (binding as Record<Phase, number>)[phase], name });
    else if (meant) fault(`is not a binding: did you mean { ${meant}: 10 }?`);
    else if (keys.includes('finalizer')) fault('has a finalizer, which a disabled module could not honour: remove it');
    else if (unsupported) fault(`has ${unsupported}, which only a handler in functions/ can have: remove it`);
    else triggered[name] = binding;
  }
  faults.add(phases.flatMap((each) => phaseFaults(each, isGlobal, { file, field: `on.${each.name}.${each.phase}` })));
  const checked =
    Object.keys(triggered).length > 0
      ? await faults.collect(() => validate(file, z.object({ on: bindingsSchema }), { on: triggered }))
      : { on: [] };
  faults.throwIfAny();

  const startups = bindingsOfType('startup', checked!.on);
  const config: ModuleHookConfig = {
    version: 'v1',
    bindings: checked!.on.flatMap(hookBindingsOf),
    phases: [...phases, ...startups.map(({ name }) => ({ phase: 'onStartup' as const, order: 0, name }))],
    code: `hook-${hashOf(file).slice(0, 12)}.mjs`,
  };
  return { file, config, rules, warnings: [], userCode };
}

function hookBindingsOf(binding: Binding): HookBinding[] {
  const common = { key: binding.name, name: binding.name, snapshots: [] };
  return matchBinding<HookBinding[]>(binding, {
    watch: ({ type, name, ...watch }) => [
      { ...common, type, watch: { ...watch, existing: 'synchronized' }, keepObjects: true },
    ],
    schedule: ({ type, schedule, timeZone }) => [
      { ...common, type, schedule: timeZone ? `TZ=${timeZone} ${schedule}` : schedule },
    ],
    // It becomes an `onStartup` phase.
    startup: () => [],
    eventBridge: () => [],
  });
}

function phaseFaults({ phase, order }: PhaseBinding, isGlobal: boolean, place: Omit<Fault, 'message'>): Fault[] {
  const allowed = phasesFor(isGlobal);
  if (!allowed.includes(phase)) {
    const owner = isGlobal ? "a module's hooks" : 'global hooks';
    return [{ ...place, message: `is only for ${owner}: move the hook, or use one of ${allowed.join(', ')}` }];
  }
  return Number.isInteger(order) && order >= 0
    ? []
    : [{ ...place, message: "must be a whole number from 0 up, which is the hook's place in the order" }];
}
