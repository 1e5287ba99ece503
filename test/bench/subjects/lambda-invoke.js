// Lambda's Invoke for one bundle, which it keeps warm. It reports how long it held each review.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';

const { handler } = await import(pathToFileURL(`${process.env.BUNDLE}/index.mjs`).href);
const context = { getRemainingTimeInMillis: () => 15_000 };
createServer({ keepAliveTimeout: 120_000 }, async (request, response) => {
  const began = performance.now();
  const event = await json(request);
  const answer = JSON.stringify(await handler(event, context));
  const heldMs = performance.now() - began;
  response.end(answer);
  if (event.review.webhook) process.send({ heldMs });
}).listen(Number(process.env.PORT), '127.0.0.1', () => process.stdout.write('ready\n'));
