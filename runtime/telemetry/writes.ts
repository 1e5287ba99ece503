// What a run writes to the cluster goes into its last log line, so that `hookline history` costs the run no request.
import { AsyncLocalStorage } from 'node:async_hooks';
import type { ClusterWrite } from '../../core/contract/cluster-write.ts';
import { MORE_WRITES } from '../../core/contract/log-messages.ts';
import { inChunks } from '../../core/lib/chunks.ts';
import { createLogger, type LogFields, type LogLevel } from '../../core/lib/log.ts';

/** With every field at its longest, a line stays under CloudWatch's limit. */
const WRITES_PER_LINE = 50;

const currentWrites = new AsyncLocalStorage<ClusterWrite[]>();

export function recordingWrites<Result>(writes: ClusterWrite[], work: () => Result): Result {
  return currentWrites.run(writes, work);
}

/** For an engine whose program writes by itself, as Helm does. Requests through the transport are recorded anyway. */
export function recordWrite(write: ClusterWrite): void {
  currentWrites.getStore()?.push(write);
}

/** Writes a run's or a review's last line, and as many more as its writes need. */
export function logWithWrites(
  level: LogLevel,
  message: string,
  fields: LogFields,
  writes: readonly ClusterWrite[],
  mask: (text: string) => string,
): void {
  const masked = writes.map((write) => ({ ...write, fields: write.fields?.map((path) => mask(path)) }));
  const [first, ...others] = inChunks(masked, WRITES_PER_LINE);
  // As the context, which the logger does not cut short.
  createLogger({ context: { ...fields, writes: first } })[level](message);
  for (const more of others) createLogger({ context: { ...fields, writes: more } }).debug(MORE_WRITES);
}
