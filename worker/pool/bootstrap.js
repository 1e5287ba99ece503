// The process of one function instance: loads the bundle in its working folder, and runs what the parent sends.
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';

// On Lambda a function has no parent to talk to, and some libraries behave differently when there is one.
const send = process.send.bind(process);
delete process.send;
process.on('disconnect', () => process.exit());

const { handler } = await import(pathToFileURL(resolve('index.mjs')).href).catch((error) => {
  // By now the runtime may have taken over uncaught errors, and would log this one without ending the process.
  console.error(error);
  process.exit(1);
});

process.on('message', async ({ event, awsRequestId, deadline }) => {
  const context = {
    awsRequestId,
    functionName: process.env.AWS_LAMBDA_FUNCTION_NAME,
    getRemainingTimeInMillis: () => Math.max(0, deadline - Date.now()),
  };
  try {
    send({ response: await handler(event, context) });
  } catch (error) {
    send({ error: String(error?.stack ?? error) });
  }
});
send({});
