import * as z from 'zod';
import { withCodeLoader, type CodeLoader } from '../compiler/code-loader.ts';
import type { Engine } from '../compiler/engine.ts';
import { fields, namespaceName } from '../compiler/schemas/parts.ts';
import { settingsSchema, type Settings } from '../compiler/schemas/settings.ts';
import { validate } from '../compiler/schemas/validate.ts';
import { CONFIG_FILE } from '../core/contract/file-names.ts';
import { discoverProject } from './discover.ts';
import { ENGINES } from './engines.ts';
import { environmentSchema } from './environment.ts';
import { checkFleet, fleetShape } from './fleet-schema.ts';

type EngineSections = {
  readonly [Each in (typeof ENGINES)[number] as Each['kind']]?: z.output<NonNullable<Each['configSchema']>>;
};

const webhooksSchema = fields({ exemptNamespaces: z.array(namespaceName).optional() });

/** `hookline.config.ts`, validated. */
export type ProjectConfig = z.output<z.ZodObject<typeof fleetShape>> &
  EngineSections & {
    readonly defaults?: Settings;
    readonly environment?: z.output<typeof environmentSchema>;
    readonly webhooks?: z.output<typeof webhooksSchema>;
  };

export function configSchema(engines: readonly Engine[] = ENGINES): z.ZodType<ProjectConfig> {
  const sections = engines.flatMap(({ kind, configSchema: schema }) =>
    schema ? [[kind, schema.optional()] as const] : [],
  );
  const shape = {
    defaults: settingsSchema.optional(),
    ...Object.fromEntries(sections),
    webhooks: webhooksSchema.optional(),
    environment: environmentSchema.optional(),
    ...fleetShape,
  };
  return fields(shape).superRefine(checkFleet);
}

export async function loadConfig(
  loader: CodeLoader,
  engines: readonly Engine[],
): Promise<{ config: ProjectConfig; inputs: readonly string[] }> {
  const { exported, inputs } = await loader.load(CONFIG_FILE, 'defineConfig({ … })');
  return { config: await validate(CONFIG_FILE, configSchema(engines), exported), inputs };
}

/** Reads `hookline.config.ts` alone, for a command that must work while the rest of the project is broken. */
export async function readConfig(projectDir: string): Promise<ProjectConfig> {
  if (!(await discoverProject(projectDir)).hasConfig) return {};
  return (await withCodeLoader(projectDir, (loader) => loadConfig(loader, ENGINES))).config;
}
