import { once } from 'node:events';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { CONFIGURATION_KINDS } from '../../core/cluster-objects/webhooks.ts';
import type { Kube } from '../../core/kube/kube.ts';

export const configMap = (namespace: string, name: string, data: Record<string, string> = {}, labels = {}) =>
  ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name, labels }, data }) as const;

export const namespace = (name: string, labels = {}) =>
  ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } }) as const;

/** The URL and the certificates with which the API server calls a webhook of `dev`. */
export async function registered(kube: Kube, name: string) {
  const configurations = await kube.list(CONFIGURATION_KINDS.validating);
  const { clientConfig } = configurations.flatMap(({ webhooks = [] }) => webhooks).find((each) => each.name === name)!;
  return { url: clientConfig.url!, ca: Buffer.from(clientConfig.caBundle!, 'base64').toString() };
}

export async function post({ url, ca }: { url: string; ca: string }, body: string, headers = {}) {
  const request = https.request(url, { method: 'POST', ca, headers, agent: false });
  // The listener may close the connection on a body that it refuses.
  request.on('error', () => {}).end(body);
  const [response] = await once(request, 'response');
  return { status: response.statusCode as number, body: JSON.parse(await text(response)) };
}

export function admissionReview(object: { kind: string }) {
  const kind = { group: '', version: 'v1', kind: object.kind };
  const request = { uid: 'u1', operation: 'CREATE', kind, userInfo: { username: 'someone' }, object, oldObject: null };
  return JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request });
}
