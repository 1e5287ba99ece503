import * as z from 'zod';

export const WORKER_VERSION = 1;
export const WORKER_READY = 'worker ready';
/** In the worker's folder, once the function has loaded and its queue has answered. */
export const READY_FILE = 'ready';
/** How long a receive waits for an event, and so how long an idle worker can take to stop. */
export const WORKER_WAIT_SECONDS = 10;

/** In the configuration's `environment`: where the worker sends the function's log, as Lambda would. */
export const LOG_GROUP_VARIABLE = 'HOOKLINE_LOG_GROUP';

const zipSchema = z.object({ bucket: z.string(), key: z.string() });

/** What Lambda calls a function's configuration, for one that runs in the cluster. */
export const workerConfigSchema = z.object({
  version: z.literal(WORKER_VERSION),
  function: z.string(),
  /** Runs at once in one worker. */
  concurrency: z.number(),
  memoryMb: z.number(),
  timeoutSeconds: z.number(),
  drainSeconds: z.number(),
  /** The CDK assets that its Lambda would have. */
  code: zipSchema,
  layers: z.array(zipSchema),
  environment: z.record(z.string(), z.string()),
});

export type WorkerConfig = z.infer<typeof workerConfigSchema>;
export type ZipLocation = z.infer<typeof zipSchema>;

/** What a worker's Deployment tells it. */
export interface WorkerEnvironment {
  /** Path of its configuration. */
  HOOKLINE_WORKER_CONFIG: string;
  /** A folder of its own, which it empties at the start. */
  HOOKLINE_WORKER_DIR: string;
}
