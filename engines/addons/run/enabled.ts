import { exactJson } from '../../../core/lib/exact-json.ts';
import { messageOf } from '../../../core/lib/errors.ts';
import { GLOBAL, type ModuleDefinition } from '../common/definition.ts';
import { moduleFlags, parseEnabledResult, SCRIPT_FAILED, SCRIPT_SAID_NO, type ModuleFlag } from '../common/flags.ts';
import type { GlobalRecord } from '../common/store-format.ts';
import { hookView } from '../common/views.ts';
import { VALUES_FILES } from './executable-hook.ts';
import { valuesInputs, type Deploy } from './inputs.ts';
import { StoredRecord } from './records.ts';
import { learnSecrets } from './scope-state.ts';
import { runScript } from './scripts.ts';
import { errorText, type Session } from './session.ts';

const FILES = { ...VALUES_FILES, MODULE_ENABLED_RESULT: 'enabled-result', MODULE_ENABLED_REASON: 'enabled-reason' };
/** They run in the global lane, where one that hangs would hold up every module. */
export const SCRIPT_SECONDS = 30;
const MAX_REASON_LENGTH = 300;

type Decision = Pick<GlobalRecord, 'enabled' | 'reasons' | 'scriptErrors'>;

/**
 * The enabled set. A module whose script fails stays as it was: an error never means disabled. So does one whose
 * script is not asked, because it may need the values of a global hook that has failed.
 */
export async function decideEnabled(session: Session, global: GlobalRecord, isUnprepared = false): Promise<Decision> {
  const { modules } = session.catalog.set;
  /** By module: why its script keeps it off. */
  const vetoes = new Map<string, string>();
  const scriptErrors: Record<string, string> = {};
  const flags = flagsOf(session, global, []);
  const earlier: string[] = [];
  for (const module of modules.filter(({ name }) => flags.get(name)!.enabled)) {
    const { name, enabledScript } = module;
    if (enabledScript !== undefined && isUnprepared && !session.catalog.independent.includes(name)) {
      if (!global.enabled.includes(name))
        vetoes.set(name, 'its enabled script waits for a global hook that has failed');
    } else if (enabledScript !== undefined && !session.catalog.dormant.includes(name)) {
      const verdict = await askEnabledScript(session, global, module, earlier).catch((error: unknown) => {
        session.signal.throwIfAborted();
        scriptErrors[name] = errorText(session, error);
        return { enabled: global.enabled.includes(name), reason: SCRIPT_FAILED };
      });
      if (!verdict.enabled) vetoes.set(name, verdict.reason);
    }
    if (!vetoes.has(name)) earlier.push(name);
  }

  const final = flagsOf(session, global, [...vetoes.keys()]);
  const off = [...final].filter(([, { enabled }]) => !enabled);
  return {
    enabled: modules.map(({ name }) => name).filter((name) => final.get(name)!.enabled),
    reasons: Object.fromEntries(off.map(([name, flag]) => [name, vetoes.get(name) ?? flag.reason])),
    scriptErrors,
  };
}

export async function askEnabledScript(
  session: Session,
  global: GlobalRecord,
  module: ModuleDefinition,
  earlier: readonly string[],
): Promise<ModuleFlag> {
  const file = module.enabledScript!;
  const { patches } = (await StoredRecord.module(session, module.name)).value;
  const known = valuesInputs(session, global, module.name, patches);
  learnSecrets(session, known, module);
  const { values, configValues } = hookView(known, module, earlier);
  const inputs = { VALUES_PATH: exactJson(values), CONFIG_VALUES_PATH: exactJson(configValues) };
  const script = { source: { file }, files: FILES, inputs, limitSeconds: SCRIPT_SECONDS };
  return runScript<keyof typeof FILES, ModuleFlag>(session, script, (read) => {
    try {
      const said = session.services.mask.apply(read('MODULE_ENABLED_REASON').trim()).slice(0, MAX_REASON_LENGTH);
      return {
        enabled: parseEnabledResult(read('MODULE_ENABLED_RESULT')),
        reason: `${SCRIPT_SAID_NO}${said && `: ${said}`}`,
      };
    } catch (error) {
      throw new Error(`${file} ${messageOf(error)}`, { cause: error });
    }
  });
}

/** Classes that were defined for one module's run decide that module, and turn on what it requires. */
function flagsOf(deploy: Deploy, global: GlobalRecord, vetoed: readonly string[]): Map<string, ModuleFlag> {
  const flags = moduleFlags(valuesInputs(deploy, global), vetoed);
  for (const scope of Object.keys(global.defined).filter((name) => name !== GLOBAL)) {
    const withClasses = moduleFlags(valuesInputs(deploy, global, scope), vetoed);
    const affected = new Set([scope]);
    for (const { name, requires } of deploy.catalog.set.modules.toReversed()) {
      const flag = withClasses.get(name)!;
      if (!affected.has(name) || (name !== scope && !flag.enabled)) continue;
      flags.set(name, flag);
      if (flag.enabled) for (const required of requires) affected.add(required);
    }
  }
  return flags;
}
