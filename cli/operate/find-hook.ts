import type { FunctionSpec, HookSpec } from '../../core/contract/manifest.ts';
import type { HookScope } from '../../core/contract/pause.ts';
import { choices } from '../../core/lib/choices.ts';
import { UserError } from '../../core/lib/user-error.ts';
import { warn } from './output.ts';
import { requireManifest, type Target } from './target.ts';

export interface Declared {
  readonly spec: FunctionSpec;
  readonly hook: HookSpec;
  readonly queueUrl: string;
}

/** As `findHook`, but a function's name stands for all of its hooks. */
export async function findScope(name: string, target: Target): Promise<HookScope> {
  if (target.queueUrls.has(name)) return { function: name };
  const { spec, hook } = await findHook(name, target);
  return { function: spec.name, hook: hook.name === spec.name ? undefined : hook.name };
}

export async function findHook(name: string, target: Target): Promise<Declared> {
  const manifest = await requireManifest(target);
  if (target.revision !== undefined && target.revision !== manifest.revision) {
    warn(`The watcher of ${target.name} is not on the stack's revision, so its list of hooks may be out of date`);
  }
  const all = manifest.functions.flatMap((spec) => {
    const queueUrl = target.queueUrls.get(spec.name);
    return queueUrl === undefined ? [] : spec.hooks.map((hook) => ({ spec, hook, queueUrl }));
  });
  // A file's path is accepted too. It tells a handler from a hook of the same name, and a shell can complete it.
  const byFile = all.filter(({ hook }) => hook.file === name.replace(/^\.\//, ''));
  const isMeant = ({ spec, hook }: Declared): boolean =>
    hook.name === name || (spec.name === name && spec.converges === true && hook === spec.hooks[0]);
  const [found, other] = byFile.length > 0 ? byFile : all.filter(isMeant);
  if (found && other)
    throw new UserError(`Two hooks are called ${name}: write ${found.hook.file} or ${other.hook.file}`);
  if (found) return found;
  const names = all.map(({ hook }) => hook.name);
  throw new UserError(`${target.name} has no handler, hook or module "${name}". ${choices(name, names)}`);
}
