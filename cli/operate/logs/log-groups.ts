import { CloudWatchLogsClient, paginateFilterLogEvents } from '@aws-sdk/client-cloudwatch-logs';
import { clientSettings } from '../../../core/aws/settings.ts';
import { inChunks } from '../../../core/lib/chunks.ts';
import type { FunctionOutput } from '../../../infra/outputs.ts';
import type { Access } from '../access.ts';
import type { LogEvent, LogQuery } from '../target.ts';

/** CloudWatch Logs allows an account only a few searches a second. */
const GROUPS_AT_ONCE = 4;
/** Lambda's own lines, but for the report of an invocation that died. */
const ROUTINE = /^(INIT_START |START RequestId: |END RequestId: |REPORT RequestId: (?![^]*Status: ))/;
/** What a filter pattern takes between quotes as it is. */
const PLAIN_TERM = /^[\w.:@-]+$/;

export async function* readLogGroups(
  outputs: readonly FunctionOutput[],
  { functions, since, anyOf }: LogQuery,
  access: Access,
): AsyncGenerator<LogEvent> {
  const client = new CloudWatchLogsClient({ ...clientSettings(), maxAttempts: 8, ...access });
  const input = { startTime: Math.max(Math.floor(since), 0), filterPattern: filterPatternFor(anyOf) };
  const wanted = outputs.filter(({ name }) => functions.includes(name));
  try {
    for (const some of inChunks(wanted, GROUPS_AT_ONCE)) {
      let readers = some.map(({ name, logGroup }) => ({
        name,
        pages: paginateFilterLogEvents({ client }, { ...input, logGroupName: logGroup }),
      }));
      while (readers.length > 0) {
        const results = await Promise.all(readers.map(({ pages }) => pages.next()));
        for (const [index, { value: page }] of results.entries()) {
          const functionName = readers[index]!.name;
          for (const { eventId, timestamp = 0, message = '' } of page?.events ?? []) {
            if (ROUTINE.test(message)) continue;
            yield { id: `${functionName} ${eventId}`, functionName, time: timestamp, line: message.trimEnd() };
          }
        }
        readers = readers.filter((_, index) => !results[index]!.done);
      }
    }
  } finally {
    client.destroy();
  }
}

/** Undefined, which matches every line, unless each term is safe in a pattern. */
function filterPatternFor(terms: readonly string[] = []): string | undefined {
  if (terms.length === 0 || !terms.every((term) => PLAIN_TERM.test(term))) return undefined;
  return terms.length === 1 ? `"${terms[0]}"` : terms.map((term) => `?"${term}"`).join(' ');
}
