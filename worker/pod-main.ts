import { readFile, rm } from 'node:fs/promises';
import { messageOf } from '../core/lib/errors.ts';
import { createLogger } from '../core/lib/log.ts';
import { workerConfigSchema, type WorkerEnvironment } from '../core/contract/worker.ts';
import { interruptionSignal } from '../core/process/interruption.ts';
import { runWorker, type WorkerOptions } from './worker.ts';

/** What a worker's pod runs: `hookline worker`, with its configuration in a file rather than in the stack. */
export async function runInPod(startListener?: WorkerOptions['startListener']): Promise<never> {
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  try {
    await start(startListener);
    process.exit(0);
  } catch (error) {
    createLogger().error('the worker cannot start', { reason: messageOf(error) });
    process.exit(1);
  }
}

async function start(startListener: WorkerOptions['startListener']): Promise<void> {
  const signal = interruptionSignal();
  const { HOOKLINE_WORKER_CONFIG: path, HOOKLINE_WORKER_DIR: dir } = process.env as Partial<WorkerEnvironment>;
  if (!path || !dir) throw new Error('HOOKLINE_WORKER_CONFIG and HOOKLINE_WORKER_DIR must be set');
  if (process.env.HOOKLINE_POD_IDENTITY === 'true' && !process.env.AWS_CONTAINER_CREDENTIALS_FULL_URI) {
    throw new Error('This pod started before its EKS Pod Identity association took effect: delete it');
  }
  const config = workerConfigSchema.parse(JSON.parse(await readFile(path, 'utf8')));
  // The volume outlives a container that crashed.
  await rm(dir, { recursive: true, force: true });
  await runWorker(config, { dir, signal, startListener });
}
