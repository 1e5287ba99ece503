// The least that a validating webhook can do: parse the review, and allow it.
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';

const { CERT: cert, KEY: key, PORT } = process.env;
createServer({ cert, key, keepAliveTimeout: 120_000 }, async (request, response) => {
  const { apiVersion, kind, request: review } = await json(request);
  response.setHeader('Content-Type', 'application/json');
  response.end(JSON.stringify({ apiVersion, kind, response: { uid: review.uid, allowed: true } }));
}).listen(Number(PORT), '127.0.0.1', () => console.log('ready'));
