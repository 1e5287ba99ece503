import { setTimeout as sleep } from 'node:timers/promises';
import { ChangeMessageVisibilityCommand, ReceiveMessageCommand, type SQSClient } from '@aws-sdk/client-sqs';

const PAUSE_MS = 100;

/**
 * The SQS client of the pollers that play Lambda's event source mapping. While the functions are `throttled`, it
 * receives messages and runs nothing, so that each comes back with a higher receive count. Lambda would keep a message
 * for its visibility timeout first. While they are `idle`, it receives nothing, and a backlog builds up.
 */
export function lambdaService(sqs: SQSClient) {
  const service = {
    mode: 'running' as 'running' | 'throttled' | 'idle',
    /** By message: how often it was received in vain. */
    throttles: new Map<string, number>(),
    sqs: { send: (command) => (command instanceof ReceiveMessageCommand ? receive(command) : sqs.send(command)) },
  };

  async function receive(command: ReceiveMessageCommand) {
    if (service.mode === 'idle') return sleep(PAUSE_MS, {});
    const answer = await sqs.send(command);
    const [message] = answer.Messages ?? [];
    if (!message || service.mode !== 'throttled') return answer;
    const { MessageId, ReceiptHandle } = message;
    service.throttles.set(MessageId!, (service.throttles.get(MessageId!) ?? 0) + 1);
    await sleep(PAUSE_MS);
    const { QueueUrl } = command.input;
    await sqs.send(new ChangeMessageVisibilityCommand({ QueueUrl, ReceiptHandle, VisibilityTimeout: 0 }));
    return {};
  }
  return service;
}
