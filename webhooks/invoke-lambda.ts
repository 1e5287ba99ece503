import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { clientSettings } from '../core/aws/settings.ts';
import { keepAliveAgents } from '../core/lib/agents.ts';
import { parseJson } from '../core/lib/json.ts';
import type { Invoke } from './forward.ts';

/** One more try covers a brief throttle, and a connection that Lambda closed as it was used. */
const MAX_ATTEMPTS = 2;

export function lambdaInvoker(): Invoke {
  // Each review has a deadline of its own, and each function's concurrency bounds the connections.
  const requestHandler = { ...clientSettings().requestHandler, ...keepAliveAgents(), socketTimeout: 0 };
  const lambda = new LambdaClient({ requestHandler, maxAttempts: MAX_ATTEMPTS });
  return async ({ lambda: FunctionName }, event, abortSignal) => {
    if (FunctionName === undefined) throw new Error('It has no Lambda');
    const command = new InvokeCommand({ FunctionName, Payload: Buffer.from(JSON.stringify(event)) });
    const { Payload, FunctionError } = await lambda.send(command, { abortSignal });
    const answer = parseJson(Payload?.transformToString() ?? '');
    if (!FunctionError) return answer;
    // The message has not been through the function's mask for secrets.
    const { errorType = FunctionError } = (answer ?? {}) as { errorType?: string };
    throw new Error(`Its Lambda failed with ${errorType}, and its log says why`);
  };
}
