import { vi } from 'vitest';
import type { Kube } from '../../api/index.ts';

export const namespace = (name: string, labels: Record<string, string> = {}) =>
  ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } }) as const;

export const configMap = (namespace: string, name: string, data = {}, labels: Record<string, string> = {}) =>
  ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name, labels }, data }) as const;

/** Installs a namespaced kind in `example.com/v1` that takes any fields and has a status subresource. */
export async function installCrd(kube: Kube, kind: string, plural = `${kind.toLowerCase()}s`, scope = 'Namespaced') {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  await kube.apply({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.example.com` },
    spec: {
      group: 'example.com',
      scope,
      names: { kind, plural },
      versions: [{ name: 'v1', served: true, storage: true, schema, subresources: { status: {} } }],
    },
  });
  await vi.waitFor(() => kube.list({ apiVersion: 'example.com/v1', kind }), { timeout: 30_000 });
}
