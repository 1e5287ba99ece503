// Reads as little of a review as the listener needs. No error quotes the text, which may be a Secret.
import * as z from 'zod';
import { endOfValue, parseText, readDocument, readItems, readMembers } from '../core/kube/json-spans.ts';
import { HttpError } from './answers.ts';

/** Compressed, a batch may grow more than fourfold before it passes Lambda's 6 MB. */
const BATCH_BYTES = 1_000_000;
/** A hook's program may be slow for each object, so small objects are spread over several runs too. */
const BATCH_OBJECTS = 1000;

const admissionSchema = z.object({
  kind: z.literal('AdmissionReview'),
  request: z.object({
    uid: z.string(),
    operation: z.string(),
    kind: z.object({ kind: z.string() }),
    userInfo: z.object({}),
  }),
});
const conversionSchema = z.object({ uid: z.string(), desiredAPIVersion: z.string(), objects: z.array(z.unknown()) });

/** The review's uid. */
export function readAdmission(body: Buffer): string {
  return orBadRequest('an AdmissionReview', () => admissionSchema.parse(parseText(body.toString())).request.uid);
}

export interface Conversion {
  readonly uid: string;
  /** Each makes a ConversionReview with some of the objects, in their order. */
  readonly batches: readonly (() => Buffer)[];
}

/** The objects stay bytes, so a list of any length costs little more than its own size. */
export function readConversion(body: Buffer): Conversion {
  const fields = new Map<string, unknown>();
  const spans: { start: number; end: number; objects: number }[] = [];
  function readObject(start: number): number {
    const end = endOfValue(body, start);
    const last = spans.at(-1);
    if (last && last.objects < BATCH_OBJECTS && end - last.start <= BATCH_BYTES) {
      Object.assign(last, { end, objects: last.objects + 1 });
    } else spans.push({ start, end, objects: 1 });
    return end;
  }
  function readField(name: string, start: number): number {
    const end = name === 'objects' ? readItems(body, start, readObject) : endOfValue(body, start);
    fields.set(name, name === 'objects' ? [] : parseText(body.toString('utf8', start, end)));
    return end;
  }
  const request = orBadRequest('a ConversionReview', () => {
    readDocument(body, (name, at) => (name === 'request' ? readMembers(body, at, readField) : endOfValue(body, at)));
    return conversionSchema.parse(Object.fromEntries(fields));
  });
  const [head, tail] = [Buffer.from(JSON.stringify({ request }).slice(0, -']}}'.length)), Buffer.from(']}}')];
  const batches = spans.map(({ start, end }) => {
    return (): Buffer => Buffer.concat([head, body.subarray(start, end), tail]);
  });
  return { uid: request.uid, batches };
}

function orBadRequest<Result>(expected: string, read: () => Result): Result {
  try {
    return read();
  } catch {
    throw new HttpError(400, `The body is not ${expected}`);
  }
}
