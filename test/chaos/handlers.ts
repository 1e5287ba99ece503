/** Each handler watches the namespace of its own name. `scoped` watches every namespace that has its label. */
export const HOOKS = ['plain', 'filtered', 'held', 'scoped'] as const;
export type Hook = (typeof HOOKS)[number];

/** Few, so that a short outage or throttle would use them all up, if it counted. */
export const ATTEMPTS = 4;

const BINDINGS: Record<Hook, string> = {
  plain: "namespaces: ['plain']",
  filtered: "namespaces: ['filtered'], labels: 'selected', changes: '.data.value'",
  held: "namespaces: ['held'], finalizer: true, changes: '.data'",
  scoped: "namespaceLabels: 'scoped'",
};

const handler = (hook: Hook) => `
  import { defineHandler } from 'hookline';
  export default defineHandler({
    on: { maps: { watch: { apiVersion: 'v1', kind: 'ConfigMap' }, ${BINDINGS[hook]} } },
    timeout: 5,
    retry: { attempts: ${ATTEMPTS}, firstDelay: 0, maxDelay: 0 },
    concurrency: 3,
    lane: '${hook === 'filtered' ? 'single' : 'object'}',
    async run({ type, data: { ref, object } }, { kube, log, attempt }) {
      // So that an outage fails a handler's own request, as it fails the runtime's for a finalizer.
      if (${hook === 'plain'}) await kube.get(ref);
      const isDeletion = type.endsWith('deleted');
      const failure = isDeletion ? undefined : object.data.failure;
      log.info('saw', { name: ref.name, uid: ref.uid, isDeletion, step: object && Number(object.data.step), failure });
      if (failure === 'crash' && attempt === 1) process.kill(process.pid, 'SIGKILL');
      if (failure === 'poison' || (failure === 'flaky' && attempt === 1)) throw new Error(failure);
    },
  });`;

export const HANDLER_FILES = Object.fromEntries(HOOKS.map((hook) => [`functions/${hook}.ts`, handler(hook)]));
