import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { FaultList, ProjectError } from '../compiler/faults.ts';
import { MASKED_VARIABLES, type UserVariables } from '../core/contract/user-variables.ts';
import { codeOf, messageOf } from '../core/lib/errors.ts';
import { decodeText } from '../core/lib/text.ts';
import type { Build } from '../project/index.ts';
import { parseEnvFile } from './env-file.ts';

type Variables = Readonly<Record<string, string>>;

export interface LocalBuild extends Build {
  /** By function name: what it has besides the variables that all functions inherit. */
  readonly environments: Readonly<Record<string, Variables>>;
}

export interface EnvironmentSources {
  readonly inherited: NodeJS.ProcessEnv;
  /** The folder with the `.env.FUNCTION` files. Without it, none is read. */
  readonly filesDir: string | undefined;
}

const envFileOf = (functionName: string): string => `.env.${functionName}`;

/** Gives each function the variables that a deploy would, with local values in place of Secrets Manager's. */
export async function withEnvironments(build: Build, { inherited, filesDir }: EnvironmentSources): Promise<LocalBuild> {
  const declared = new Map<string, UserVariables>(Object.entries(build.config.environment ?? {}));
  const secrets = [...declared.values()].flatMap(secretNames);
  const names = build.manifest.functions.map(({ name }) => name);
  const environments: Record<string, Variables> = {};
  const warnings = [...build.warnings];
  const faults = new FaultList();
  for (const name of names) {
    const file = envFileOf(name);
    const fromFile = (filesDir && (await faults.collect(() => readEnvFile(filesDir, file)))) || {};
    const own = declared.get(name) ?? {};
    environments[name] = variablesOf(own, fromFile, secrets);
    for (const variable of secretNames(own).filter((secret) => (fromFile[secret] ?? inherited[secret]) === undefined))
      warnings.push({ file, message: `has no ${variable}, and dev does not read Secrets Manager: add ${variable}=…` });
  }
  faults.throwIfAny();
  const files = filesDir ? names.map((name) => join(filesDir, envFileOf(name))) : [];
  return { ...build, environments, warnings, inputs: [...build.inputs, ...files] };
}

const secretNames = (variables: UserVariables): string[] =>
  Object.keys(variables).filter((name) => typeof variables[name] !== 'string');

/** An exported secret reaches every function, and the file may hold one that only the CDK app declares. */
function variablesOf(declared: UserVariables, fromFile: Variables, projectSecrets: readonly string[]): Variables {
  const plain = Object.entries(declared).filter((entry): entry is [string, string] => typeof entry[1] === 'string');
  const masked = new Set([...projectSecrets, ...Object.keys(fromFile)]);
  for (const [name] of plain) masked.delete(name);
  return {
    ...Object.fromEntries(plain),
    ...fromFile,
    ...(masked.size > 0 && { [MASKED_VARIABLES]: [...masked].join() }),
  };
}

async function readEnvFile(dir: string, file: string): Promise<Variables> {
  const bytes = await readFile(join(dir, file)).catch((error: unknown) => {
    if (codeOf(error) === 'ENOENT') return Buffer.alloc(0);
    throw new ProjectError([{ file, message: `cannot be read: ${messageOf(error)}` }]);
  });
  return parseEnvFile(file, decodeText(bytes));
}
