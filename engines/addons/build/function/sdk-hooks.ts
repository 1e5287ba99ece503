import type { Fault, FaultList } from '../../../../compiler/faults.ts';
import type { FileTree } from '../../../shell/build/file-tree.ts';
import { launchOf } from '../../common/catalog.ts';
import type { ModuleHook, ModuleSet, Scope } from '../../common/definition.ts';
import { isSdkProgram, parseSdkConfig, SDK_CONFIG_ARGS, type SdkProgram } from '../sdk-config.ts';
import type { Loaders } from './load-hook.ts';

/** Replaces each module-sdk program with the hooks that it holds, named `PROGRAM:NAME:INDEX` as in addon-operator. */
export async function withSdkHooks(
  set: ModuleSet,
  tree: FileTree,
  { reader, settings }: Loaders,
  faults: FaultList,
): Promise<{ set: ModuleSet; warnings: Fault[] }> {
  const files = new Set([set.global, ...set.modules].flatMap(({ hooks }) => hooks.map(({ file }) => file)));
  const programs = new Map<string, SdkProgram>();
  await faults.collectEach(
    [...files].filter((file) => isSdkProgram(tree.files.get(file)!)),
    async (file) => {
      programs.set(file, { hooks: [], warnings: [] });
      const printed = await reader.read(file, (workspace) => ({
        ...launchOf({ file }, settings, workspace),
        configArgs: SDK_CONFIG_ARGS,
      }));
      const isGlobal = set.global.hooks.some((hook) => hook.file === file);
      programs.set(file, parseSdkConfig(file, printed, isGlobal));
    },
  );

  function hooksIn(program: ModuleHook, module: string): ModuleHook[] {
    const held = programs.get(program.file)?.hooks.map(({ index, name, config }) => ({
      ...program,
      name: `${program.name}:${name}:${index}`,
      file: `${program.file}:${name}:${index}`,
      sdk: { program: program.file, index, module, config: JSON.stringify(config) },
    }));
    return held?.sort((a, b) => (a.name < b.name ? -1 : 1)) ?? [program];
  }
  const expanded = <Own extends Scope>(scope: Own): Own => ({
    ...scope,
    hooks: scope.hooks.flatMap((hook) => hooksIn(hook, scope.name)),
  });
  return {
    set: { ...set, global: expanded(set.global), modules: set.modules.map(expanded) },
    warnings: [...programs].flatMap(([file, { warnings }]) => warnings.map((message) => ({ file, message }))),
  };
}
