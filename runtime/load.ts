import { rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { secretReferences } from '../core/contract/secret-variables.ts';
import { maskedValues } from '../core/contract/user-variables.ts';
import { createLogger } from '../core/lib/log.ts';
import { captureProcess } from './run-scope.ts';
import type { Runner } from './runner.ts';
import type { Services } from './services/services.ts';
import { withTimeLimit } from './time-limit.ts';

/** Lambda starts the process again if its start-up takes 10 s. */
const MAX_PRELOAD_MS = 7000;

/** A function that loads the secrets and the engine's runner once. After a failure, the next call tries again. */
export function loader(
  services: Services,
  createRunner: (services: Services) => Promise<Runner>,
): () => Promise<Runner> {
  let loading: Promise<Runner> | undefined;
  async function load(): Promise<Runner> {
    await loadSecretVariables(services);
    captureProcess(createLogger({ context: { function: services.functionName }, mask: services.mask.apply }));
    return createRunner(services);
  }
  return () =>
    (loading ??= load().catch((error: unknown) => {
      loading = undefined;
      throw error;
    }));
}

/** Puts the secrets that the stack gave this function in its environment, and keeps them out of its log. */
async function loadSecretVariables({ mask }: Services): Promise<void> {
  mask.learnTexts(maskedValues(process.env));
  const references = secretReferences(process.env);
  if (references.length === 0) return;
  const { readSecretValues } = await import('./services/secret-values.ts');
  const values = await readSecretValues(references);
  mask.learnTexts(Object.values(values));
  Object.assign(process.env, values);
}

/**
 * Loads during Lambda's start-up, which takes none of a hook's time. It never throws: each invocation tries again.
 * Lambda keeps /tmp when it replaces a process, so a file that is left there shows that the last one died loading.
 * This one then leaves the load to an invocation, which counts an attempt first.
 */
export async function preload(functionName: string, load: () => Promise<unknown>): Promise<void> {
  const file = join(tmpdir(), `hookline-loading-${functionName}`);
  try {
    writeFileSync(file, '', { flag: 'wx' });
  } catch {
    return;
  }
  const loadAndClear = (): Promise<unknown> => load().finally(() => rmSync(file, { force: true }));
  await withTimeLimit(MAX_PRELOAD_MS, loadAndClear).catch(() => undefined);
}
