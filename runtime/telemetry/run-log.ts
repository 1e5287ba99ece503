import { createLogger, shorten, writeToStdout, type LogFields, type Logger } from '../../core/lib/log.ts';
import type { RunReport } from '../../core/contract/log-messages.ts';
import type { Invocation } from '../invocation.ts';

const TAIL_LINES = 20;
const TAIL_LINE_LENGTH = 1000;

export interface RunLog {
  readonly log: Logger;
  /** The latest lines, for a dead letter. */
  readonly tail: readonly string[];
}

type LogContext = Pick<RunReport, 'function' | 'hook' | 'binding' | 'eventId' | 'attempt'> & LogFields;
type Subject = Pick<Invocation, 'spec' | 'services' | 'route' | 'attempts'>;

/** The fields that every line of an invocation has. */
export function logContext({ spec, route, attempts }: Subject): LogContext {
  const { hook, binding, id: eventId, traceparent } = route.event ?? {};
  return {
    function: spec.name,
    hook,
    binding,
    eventId,
    eventSubject: route.event?.subject,
    traceparent,
    // The number changes when the attempt is counted.
    get attempt() {
      return attempts.number;
    },
  };
}

export function openRunLog(subject: Subject): RunLog {
  const tail: string[] = [];
  const write = (line: string): void => {
    writeToStdout(line);
    if (tail.push(shorten(line, TAIL_LINE_LENGTH)) > TAIL_LINES) tail.shift();
  };
  return { log: createLogger({ context: logContext(subject), mask: subject.services.mask.apply, write }), tail };
}
