import { posix } from 'node:path';
import { hookCandidates, missingRunBits } from '../../shell/build/find-hooks.ts';
import type { RootFile } from '../../shell/build/read-files.ts';
import { hasShebang } from '../../shell/build/unix-text.ts';
import { FACTS_FOLDER, GLOBAL_HOOKS_FOLDER, type ModuleHook } from '../common/definition.ts';
import type { ModuleFiles } from './module-files.ts';
import { isSdkProgram } from './sdk-config.ts';

const NEVER_A_HOOK = /\.(ya?ml|json|md|txt)$|(^|\/)(README|LICEN[CS]E|go\.mod|go\.sum)$/i;
const HANDLER_FILE = /^(?!_)(?!.*\.(test|spec|d)\.\w+$).*\.m?[jt]s$/;

export function moduleHooks(files: ModuleFiles, dir: string): ModuleHook[] {
  const venv = `${dir}/hooks/venv`;
  const hasVenv = files.get(`${venv}/bin/python3`)?.executable;
  return hooksIn(files, `${dir}/hooks`).map((hook) => ({
    ...hook,
    name: `hooks/${hook.name}`,
    ...(hasVenv && hook.file.endsWith('.py') && { venv }),
  }));
}

export function globalHooks(files: ModuleFiles): ModuleHook[] {
  const nested = `${GLOBAL_HOOKS_FOLDER}/hooks`;
  if (files.under(nested).length === 0) return hooksIn(files, GLOBAL_HOOKS_FOLDER);
  const beside = candidatesIn(files, GLOBAL_HOOKS_FOLDER).filter(({ path }) => !path.startsWith(`${nested}/`));
  for (const { file } of beside.filter((other) => other.executable || isHandler(other))) {
    files.warn(file, `is not loaded, since ${nested} exists: move it there`);
  }
  return hooksIn(files, nested);
}

export function factPrograms(files: ModuleFiles): string[] {
  const candidates = candidatesIn(files, FACTS_FOLDER);
  for (const { file } of candidates.filter((other) => !other.executable && hasShebang(other.content))) {
    files.warn(file, 'is not executable, so it gives no facts: chmod +x it, or move it to lib/');
  }
  return candidates.filter(({ executable }) => executable).map(({ path }) => path);
}

export function enabledScript(files: ModuleFiles, dir: string): string | undefined {
  const script = files.get(`${dir}/enabled`);
  if (script && !script.executable) {
    files.warn(script.file, 'is not executable, so it is not run: chmod +x it');
  }
  return script?.executable ? script.path : undefined;
}

function hooksIn(files: ModuleFiles, dir: string): ModuleHook[] {
  const candidates = candidatesIn(files, dir);
  const { skipped, warnings } = missingRunBits(candidates);
  files.skipped.push(...skipped);
  files.warnings.push(...warnings);
  const hasSdkProgram = candidates.some(isSdkProgram);
  return candidates.flatMap((candidate): ModuleHook[] => {
    const { path: file, executable } = candidate;
    const name = file.slice(dir.length + 1);
    const refusal = refusalOf(candidate, hasSdkProgram);
    if (refusal) files.refuse(file, refusal);
    else if (isHandler(candidate)) return [{ name, file, kind: 'handler' }];
    else if (executable && !file.endsWith('.go')) return [{ name, file, kind: 'executable' }];
    return [];
  });
}

function candidatesIn(files: ModuleFiles, dir: string): RootFile[] {
  return hookCandidates(files.all, dir, ['venv']).filter(({ path }) => !NEVER_A_HOOK.test(path));
}

function isHandler({ path, content }: RootFile): boolean {
  if (!HANDLER_FILE.test(posix.basename(path)) || hasShebang(content)) return false;
  const code = content.toString();
  const isOurs = path.endsWith('ts') || /from\s*['"]hookline['"]/.test(code);
  return isOurs && /\bexport\s+default\b|\bas\s+default\b/.test(code);
}

/** Go files beside a module-sdk program are its source, unless they are written for addon-operator's own SDK. */
function refusalOf({ path, content }: RootFile, hasSdkProgram: boolean): string | undefined {
  if (!path.endsWith('.go') || path.endsWith('_test.go')) return undefined;
  const isBuiltIn = content.includes('github.com/flant/addon-operator/sdk');
  if (hasSdkProgram && !isBuiltIn) return undefined;
  return !isBuiltIn && content.includes('github.com/deckhouse/module-sdk')
    ? 'is the source of a module-sdk program: build that for Linux on x86-64, and put it in this hooks folder'
    : "is a Go hook, which only addon-operator's own binary can run: port it to module-sdk or TypeScript, and keep other Go source in lib/";
}
