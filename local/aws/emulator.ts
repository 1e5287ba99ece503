import type { IncomingMessage } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { buildApp } from 'fauxqs';

export interface Emulator {
  readonly endpoint: string;
  readonly stop: () => Promise<void>;
}

type Stores = NonNullable<NonNullable<Parameters<typeof buildApp>[0]>['stores']>;

const internal = (path: string): string => new URL(path, import.meta.resolve('fauxqs')).href;

/** SQS and S3 in this process's memory. fauxqs's own `startFauxqs` would listen on every interface. */
export async function startEmulator(): Promise<Emulator> {
  await acceptEmoji();
  const { S3Store } = (await import(internal('s3/s3Store.js'))) as { S3Store: new () => Stores['s3Store'] };
  const s3Store = new S3Store();
  const { SqsStore } = (await import(internal('sqs/sqsStore.js'))) as { SqsStore: new () => Stores['sqsStore'] };
  // Without a host, a queue's URL has the emulator's own address. The default is a name that few machines resolve.
  const sqsStore = new SqsStore();
  sqsStore.host = '';
  const app = buildApp({ logger: false, stores: { s3Store, sqsStore } as Stores });
  // This replaces the parser of S3's bodies, which refuses a checkpoint of over 11 MiB.
  app.addContentTypeParser('*', (_request: unknown, body: IncomingMessage) => buffer(body));
  // S3 has conditional writes, which `context.store` needs. The pinned fauxqs ignores their headers.
  app.addHook('preHandler', ({ method, headers, params }, reply, next) => {
    const { 'if-match': wanted, 'if-none-match': none } = headers;
    if (method !== 'PUT' || (wanted ?? none) === undefined) return next();
    const { bucket, '*': key } = params as Record<'bucket' | '*', string>;
    if (etagOf(s3Store, bucket, key) === wanted) return next();
    void reply.code(412).type('application/xml').send('<Error><Code>PreconditionFailed</Code></Error>');
  });
  const endpoint = await app.listen({ host: '127.0.0.1', port: 0 });
  return { endpoint, stop: () => app.close() };
}

function etagOf(store: Stores['s3Store'], bucket: string, key: string): string | undefined {
  try {
    return store.getObject(bucket, key).etag;
  } catch {
    return undefined;
  }
}

/** SQS accepts characters past U+FFFF. The pinned fauxqs refuses them, and has no setting for it. */
async function acceptEmoji(): Promise<void> {
  const { INVALID_MESSAGE_BODY_CHAR } = (await import(internal('sqs/sqsTypes.js'))) as {
    INVALID_MESSAGE_BODY_CHAR: RegExp;
  };
  INVALID_MESSAGE_BODY_CHAR.compile('[^\\t\\n\\r\\x20-\\uD7FF\\uE000-\\uFFFD\\u{10000}-\\u{10FFFF}]', 'u');
}
