// Changes to a cluster, as data, so that both sides get the same ones.
import fc from 'fast-check';
import type { Kube } from '../../api/index.ts';
import { configMap } from '../support/objects.ts';
import type { Step } from './scenario.ts';

export const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap' } as const;
export const WIDGET = { apiVersion: 'example.com/v1', kind: 'Widget' } as const;

export const oneOf = fc.constantFrom;
export const sample = (steps: fc.Arbitrary<Step>, seed: number, count: number): Step[] =>
  fc.sample(fc.noBias(steps), { seed, numRuns: count });

export async function installWidgets(kube: Kube, versions = ['v1']): Promise<void> {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  await kube.create({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: 'widgets.example.com' },
    spec: {
      group: 'example.com',
      scope: 'Namespaced',
      names: { kind: 'Widget', plural: 'widgets', shortNames: ['wd'] },
      versions: versions.map((name) => ({
        name,
        served: true,
        storage: name === 'v1',
        schema,
        subresources: { status: {} },
      })),
    },
  });
  for (let tries = 0; !(await kube.list(WIDGET).catch(() => tries++ > 100));)
    await new Promise((go) => setTimeout(go, 100));
}

export const put = (object: Parameters<Kube['apply']>[0]): Step => ({
  name: `apply ${JSON.stringify(object)}`,
  change: async (kube) => void (await kube.apply(object, { force: true })),
});

export const remove = (target: Parameters<Kube['delete']>[0]): Step => ({
  name: `delete ${JSON.stringify(target)}`,
  change: async (kube) => void (await kube.delete(target)),
});

/** Few names and few values, so that most changes meet an object that exists, and some change nothing. */
export function configMapChanges(namespaces: readonly string[]): fc.Arbitrary<Step> {
  const place = fc.record({ namespace: oneOf(...namespaces), name: oneOf('a', 'b', 'c') });
  const data = fc.record(
    { size: oneOf('1', '2', '30'), note: oneOf('', 'x', 'é <&> "q"\n') },
    { requiredKeys: ['size'] },
  );
  const labels = oneOf({}, { tier: 'gold' }, { tier: 'tin' }, { tier: 'gold', hidden: 'yes' });
  const puts = fc.tuple(place, data, labels).map(([at, ...rest]) => put(configMap(at.namespace, at.name, ...rest)));
  return fc.oneof(
    { arbitrary: puts, weight: 3 },
    { arbitrary: place.map((at) => remove({ ...CONFIG_MAP, ...at })), weight: 1 },
  );
}
