// A webhook's path says all that a listener needs, so that old and new Pods both serve it during a deploy.
import { createHmac, timingSafeEqual } from 'node:crypto';
import type { Webhook } from '../core/contract/webhook.ts';

export interface Route {
  readonly function: string;
  /** The name of its Lambda, if it has one. */
  readonly lambda?: string | undefined;
  readonly concurrency: number;
  /** Absent for the registrar's check. */
  readonly webhook?: Pick<Webhook, 'type' | 'name'> | undefined;
}

const CHECK = 'check';
const SIGNATURE_LENGTH = 32;

/** The API server takes only lower-case DNS names as segments, so the Lambda's name is in hexadecimal. */
export function pathOf(route: Route, key: string): string {
  const { function: name, webhook = { type: CHECK, name: CHECK }, concurrency, lambda = '' } = route;
  const path = `/${name}/${webhook.type}/${webhook.name}/${concurrency}/x${Buffer.from(lambda).toString('hex')}`;
  return `${path}/${signatureOf(path, key)}`;
}

/** Undefined unless one of the keys has signed the path. The API server is anonymous, so nothing else shows a forgery. */
export function routeOf(signedPath: string, keys: readonly string[]): Route | undefined {
  const cut = signedPath.lastIndexOf('/');
  const [path, signature] = [signedPath.slice(0, cut), Buffer.from(signedPath.slice(cut + 1))];
  if (signature.length !== SIGNATURE_LENGTH) return undefined;
  if (!keys.some((key) => timingSafeEqual(signature, Buffer.from(signatureOf(path, key))))) return undefined;
  const [, functionName = '', type, name = '', concurrency, lambda = ''] = path.split('/');
  return {
    function: functionName,
    lambda: Buffer.from(lambda.slice(1), 'hex').toString() || undefined,
    concurrency: Number(concurrency),
    webhook: type === CHECK ? undefined : { type: type as Webhook['type'], name },
  };
}

/** The API server quotes the path when a call fails. */
export function withoutPaths(message: string): string {
  return message.replace(/(https:\/\/[^/\s"]+)\/[^\s"]*/g, '$1');
}

function signatureOf(path: string, key: string): string {
  return createHmac('sha256', key).update(path).digest('hex').slice(0, SIGNATURE_LENGTH);
}
