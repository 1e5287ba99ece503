import { defineHandler, permanentFailure, retryAfter } from 'hookline';

const namespace = 'TRAFFIC_NAMESPACE';
const configMap = { apiVersion: 'v1', kind: 'ConfigMap' } as const;

export interface Options {
  readonly version?: string;
  readonly runOn?: 'lambda' | 'cluster';
  /** Names of bindings, which all watch the items. Each leaves receipts of its own. */
  readonly bindings?: readonly string[];
}

/** A handler that leaves a receipt for each item. An item can ask it to fail, or to wait. */
export function receiptHandler(name: string, { version = '1', runOn = 'lambda', bindings = ['items'] }: Options) {
  const binding = { watch: configMap, namespaces: [namespace], labels: 'item', events: ['added' as const] };
  return defineHandler({
    on: Object.fromEntries(bindings.map((each) => [each, binding])),
    rules: [{ apiGroups: [''], resources: ['configmaps'], verbs: ['get', 'create', 'patch'], namespaces: [namespace] }],
    runOn,
    retry: { attempts: 200, maxDelay: 5 },
    async run(event, { kube }) {
      const item = event.data.ref.name;
      const { data: orders = {} } = (await kube.get({ ...configMap, namespace, name: item }))!;
      if (orders.fail === name) return permanentFailure(`${item} is told to fail`);
      if (orders.wait === name) return retryAfter(10, `${item} is told to wait`);
      if (orders.sleep === name) return retryAfter(3600, `${item} is told to sleep`);
      await kube.apply({
        ...configMap,
        metadata: { namespace, name: `${name}.${event.binding}.${item}`, labels: { by: name, binding: event.binding } },
        data: {
          item,
          version,
          eventId: event.id,
          user: String(process.getuid?.()),
          program: process.argv[1] ?? '',
          pod: process.env.KUBERNETES_SERVICE_HOST ? (process.env.HOSTNAME ?? '') : '',
        },
      });
    },
  });
}
