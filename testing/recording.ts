import { DeleteMessageCommand, ReceiveMessageCommand, type Message } from '@aws-sdk/client-sqs';
import { reviewReportOf, type LogLine } from '../core/process/log-lines.ts';
import { startPipeline, type Pipeline, type PipelineOptions } from '../local/pipeline.ts';
import { ERROR_ATTRIBUTE, FAILURE_ATTRIBUTE, failureSchema, type Failure } from '../core/contract/dead-letter.ts';
import type { QueuedEvent } from '../core/contract/event.ts';
import type { RunReport } from '../core/contract/log-messages.ts';
import type { ReviewReport } from '../core/contract/review.ts';
import type { LogRecord } from '../core/lib/log.ts';

/** A message of the dead-letter queue. One that the queue's own redrive policy moved has no `error` or `failure`. */
export interface ReceivedDeadLetter {
  readonly body: string;
  /** The body, parsed. */
  readonly event: QueuedEvent;
  readonly group: string | undefined;
  readonly error: string | undefined;
  readonly failure: Failure | undefined;
}

/** The pipeline of `dev`, with everything that it has logged. The lists grow as things happen. */
export interface Recording {
  readonly pipeline: Pipeline;
  readonly runs: RunReport[];
  readonly reviews: ReviewReport[];
  /** The records of the watcher, the functions and the pipeline. */
  readonly logs: LogRecord[];
  /** The same with their origin, and the metrics too. */
  readonly lines: LogLine[];
  /** Every dead letter so far. It takes them off the queue, since a FIFO group shows only its first. */
  readonly deadLetters: () => Promise<ReceivedDeadLetter[]>;
}

export async function startRecording(options: PipelineOptions): Promise<Recording> {
  const runs: RunReport[] = [];
  const reviews: ReviewReport[] = [];
  const logs: LogRecord[] = [];
  const lines: LogLine[] = [];
  const letters: ReceivedDeadLetter[] = [];
  const pipeline = await startPipeline({
    controllers: false,
    ...options,
    onRun(report) {
      runs.push(report);
      options.onRun?.(report);
    },
    onLog(line) {
      lines.push(line);
      if (line.record) logs.push(line.record);
      const review = reviewReportOf(line);
      if (review) reviews.push(review);
      options.onLog?.(line);
    },
  });

  async function deadLetters(): Promise<ReceivedDeadLetter[]> {
    const QueueUrl = pipeline.state.deadLetterQueueUrl;
    const receive = { QueueUrl, MessageAttributeNames: ['All'], MessageSystemAttributeNames: ['All' as const] };
    for (;;) {
      const [message] = (await pipeline.aws.sqs.send(new ReceiveMessageCommand(receive))).Messages ?? [];
      if (!message) return [...letters];
      letters.push(letterOf(message));
      await pipeline.aws.sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle: message.ReceiptHandle }));
    }
  }
  return { pipeline, runs, reviews, logs, lines, deadLetters };
}

function letterOf({ Body = '', Attributes, MessageAttributes = {} }: Message): ReceivedDeadLetter {
  const failure = MessageAttributes[FAILURE_ATTRIBUTE]?.StringValue;
  return {
    body: Body,
    get event() {
      return JSON.parse(Body) as QueuedEvent;
    },
    group: Attributes?.MessageGroupId,
    error: MessageAttributes[ERROR_ATTRIBUTE]?.StringValue,
    failure: failure === undefined ? undefined : failureSchema.parse(JSON.parse(failure)),
  };
}
