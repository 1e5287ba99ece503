// What the listener sends to the API server.

/** The denial by which the registrar knows that its check reached the function. */
export const CHECK_PASSED = 'Hookline reached the function';

export interface HttpAnswer {
  readonly status: number;
  readonly body: readonly (string | Buffer)[];
}

/** Thrown to answer with an HTTP error. The client that wrote the object sees the message. */
export class HttpError extends Error {
  readonly status: number;

  constructor(status: number, message: string, options?: ErrorOptions) {
    super(message, options);
    this.status = status;
  }
}

/** No verdict, so the API server applies the webhook's failure policy. */
export function errorAnswer({ status, message }: HttpError): HttpAnswer {
  const content = { apiVersion: 'v1', kind: 'Status', status: 'Failure', code: status, message };
  return { status, body: [JSON.stringify(content)] };
}

export function admissionAnswer(uid: string, response: object): HttpAnswer {
  const content = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response: { ...response, uid } };
  return { status: 200, body: [JSON.stringify(content)] };
}

export function denialAnswer(uid: string, code: number, message: string): HttpAnswer {
  return admissionAnswer(uid, { allowed: false, status: { code, message } });
}

const CONVERSION_REVIEW = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'ConversionReview' };

/** Each of `lists` is a JSON array with at least one object. They are joined as text, which changes no number. */
export function conversionAnswer(uid: string, lists: readonly Buffer[]): HttpAnswer {
  const response = { uid, result: { status: 'Success' }, convertedObjects: [] };
  const [head, tail] = [JSON.stringify({ ...CONVERSION_REVIEW, response }).slice(0, -']}}'.length), ']}}'];
  const items = lists.flatMap((list, index) => [index === 0 ? '' : ',', list.subarray(1, -1)]);
  return { status: 200, body: [head, ...items, tail] };
}

export function conversionRefusal(uid: string, message: string): HttpAnswer {
  const response = { uid, result: { status: 'Failure', message } };
  return { status: 200, body: [JSON.stringify({ ...CONVERSION_REVIEW, response })] };
}
