// Admission and conversion hooks, called by the API servers.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Kube } from '../../api/index.ts';
import { messageOf } from '../../core/lib/errors.ts';
import { createCertificate } from '../support/certificate.ts';
import { configMap, namespace } from '../support/objects.ts';
import { createProject } from '../support/project.ts';
import { CONFIG_MAP, installWidgets, WIDGET } from './changes.ts';
import type { Peer } from './peer.ts';
import { objectsIn, type Scenario, type Step } from './scenario.ts';
import { contextsByBinding, hooksSettings, recorder } from './shell-events.ts';

const CRD = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', name: 'widgets.example.com' };

const admission = (name: string, failurePolicy = 'Fail') => ({
  name: `${name}.shop.test`,
  failurePolicy,
  labelSelector: { matchLabels: { hook: name } },
  rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: ['*'] }],
});
/** The object under review says what to answer. */
const ANSWER = `jq -ej '.[0].review.request | (.object // .oldObject).data.response' "$BINDING_CONTEXT_PATH" >"$VALIDATING_RESPONSE_PATH"`;
const CONVERT = `jq '.[0] | (.toVersion | sub("^(example.com/)?"; "example.com/")) as $to | .review.request.objects
  | {convertedObjects: map(.apiVersion = $to | .spec.steps += [$to])}' "$BINDING_CONTEXT_PATH" >"$CONVERSION_RESPONSE_PATH"`;
const steps = (...pairs: [string, string][]) => pairs.map(([fromVersion, toVersion]) => ({ fromVersion, toVersion }));

const FILES = {
  ...recorder(
    'admit',
    {
      kubernetesValidating: [
        { ...admission('strict'), includeSnapshotsFrom: ['home'] },
        admission('lenient', 'Ignore'),
      ],
      kubernetesMutating: [admission('mutate')],
      kubernetes: [
        { name: 'home', kind: 'ns', labelSelector: { matchLabels: { tier: 'gold' } }, executeHookOnEvent: [] },
      ],
    },
    `[[ $(jq -r '.[0].type' "$BINDING_CONTEXT_PATH") == Synchronization ]] || ${ANSWER}`,
  ),
  // The API server converts for its own caches at times of its own, so only the results are compared.
  ...recorder(
    'convert',
    {
      kubernetesCustomResourceConversion: [
        { name: 'widgets', crdName: CRD.name, conversions: steps(['v1', 'v2'], ['example.com/v2', 'example.com/v3']) },
      ],
    },
    CONVERT,
  ),
};

const ENVELOPE = { words: '`review.apiVersion` and `review.kind`', at: /context > review > (apiVersion|kind)$/ };

/** A request, of which the answer or the refusal is compared. */
const asks = (name: string, request: (kube: Kube) => Promise<unknown>, known?: Step['known']): Step => ({
  name,
  change: (kube) => request(kube).catch((error: unknown) => messageOf(error)),
  known,
});
const reviewed = (hook: string, name: string, response?: object, known: Step['known'] = []): Step =>
  asks(
    `${hook} answers ${JSON.stringify(response)}`,
    (kube) => kube.apply(configMap('one', name, response ? { response: JSON.stringify(response) } : {}, { hook })),
    [ENVELOPE, ...known],
  );
const patch = btoa(JSON.stringify([{ op: 'add', path: '/data/added', value: 'yes' }]));
const CRASH = 'When a hook crashes or leaves no valid response';

export const WEBHOOK_STEPS: readonly Step[] = [
  // An API server does not say when it has taken up a webhook's configuration.
  { name: 'start', change: () => sleep(3000) },
  reviewed('strict', 'a', { allowed: true }),
  reviewed('strict', 'a', { allowed: true, message: 'unused', warnings: ['careful'] }),
  asks('delete', (kube) => kube.delete({ ...CONFIG_MAP, namespace: 'one', name: 'a' }), [ENVELOPE]),
  reviewed('strict', 'b', { allowed: false, message: 'not this one' }),
  reviewed('strict', 'b', {}),
  reviewed('mutate', 'c', { allowed: true, patch }),
  reviewed('mutate', 'd', { allowed: true }),
  reviewed('mutate', 'e', { allowed: false, message: 'no', patch }),
  ...['v2', 'v3'].map((version) =>
    asks(`read in ${version}`, (kube) =>
      kube.get({ ...WIDGET, apiVersion: `example.com/${version}`, namespace: 'one', name: 'w' }),
    ),
  ),
  reviewed('strict', 'f', undefined, [{ words: CRASH, at: /^answer$/ }]),
  reviewed('lenient', 'g', undefined, [{ words: CRASH, at: /^(answer|ConfigMap\/one\/g)$/ }]),
];

/** shell-operator registers a Service, which a cluster without nodes cannot reach. */
async function callOnLoopback(kube: Kube, peer: Peer): Promise<void> {
  const direct = ({ caBundle, service }: { caBundle: string; service: { path: string } }, port: number) => ({
    caBundle,
    url: `https://127.0.0.1:${port}${service.path}`,
  });
  for (const kind of ['ValidatingWebhookConfiguration', 'MutatingWebhookConfiguration']) {
    for (const { apiVersion, metadata, webhooks } of await kube.list({
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind,
    })) {
      const changed = webhooks.map((each) => ({
        ...each,
        clientConfig: direct(each.clientConfig, peer.admissionPort),
      }));
      await kube.patch({ apiVersion, kind, name: metadata.name }, { webhooks: changed });
    }
  }
  const { clientConfig } = (await kube.get(CRD)).spec.conversion.webhook;
  const webhook = { clientConfig: { service: null, ...direct(clientConfig, peer.conversionPort) } };
  await kube.patch(CRD, { spec: { conversion: { webhook } } });
}

export async function shellWebhooks(): Promise<Scenario> {
  const { dir } = await createProject(await createCertificate());
  const files = { SERVER_CERT: 'cert', SERVER_KEY: 'key', CA: 'cert' };
  const variables = ['VALIDATING', 'CONVERSION'].flatMap((type) =>
    Object.entries(files).map(([name, file]) => [`${type}_WEBHOOK_${name}`, join(dir, file)]),
  );
  return {
    files: FILES,
    settings: hooksSettings,
    peerEnv: Object.fromEntries(variables),
    async prepare(kube) {
      await Promise.all([kube.create(namespace('one', { tier: 'gold' })), installWidgets(kube, ['v1', 'v2', 'v3'])]);
      await kube.create({ ...WIDGET, metadata: { namespace: 'one', name: 'w' }, spec: { size: 1 } });
    },
    connect: callOnLoopback,
    steps: WEBHOOK_STEPS,
    objects: (kube) => objectsIn(kube, [CONFIG_MAP], ['one']),
    subjects: (lines) => contextsByBinding(lines.filter(({ hook }) => hook !== 'convert')),
  };
}
