import type { FunctionSpec } from '../../core/contract/manifest.ts';
import type { AdmissionWebhook, Webhook } from '../../core/contract/webhook.ts';

export const webhook = (own: Partial<AdmissionWebhook> = {}): AdmissionWebhook => ({
  type: 'validating',
  name: 'policy.example.com',
  rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['pods'], operations: ['CREATE'] }],
  failurePolicy: 'Fail',
  sideEffects: 'None',
  timeoutSeconds: 10,
  ...own,
});

export function functionWith(name: string, webhooks: Webhook[]): FunctionSpec {
  const retry = { attempts: 1, firstDelaySeconds: 1, maxDelaySeconds: 1 };
  const hook = {
    name,
    file: `functions/${name}.ts`,
    revision: 'r',
    lane: 'object',
    timeoutSeconds: 10,
    retry,
  } as const;
  return {
    name,
    kind: 'admission',
    memoryMb: 512,
    maxConcurrency: 10,
    rules: [],
    hooks: [{ ...hook, bindings: [], webhooks }],
  };
}
