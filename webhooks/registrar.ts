import { setTimeout as sleep } from 'node:timers/promises';
import {
  PLAN_KEY,
  planRevision,
  STATUS_KEY,
  WEBHOOK_PLAN_VERSION,
  webhookPlanSchema,
  type PlannedFunction,
  type WebhookPlan,
  type WebhookStatus,
} from '../core/contract/webhook-plan.ts';
import { createKube } from '../core/kube/client.ts';
import { Discovery } from '../core/kube/discovery.ts';
import { hasStatus } from '../core/kube/errors.ts';
import type { KubeTransport } from '../core/kube/transport.ts';
import { messageOf } from '../core/lib/errors.ts';
import type { Logger } from '../core/lib/log.ts';
import { wasRetired } from './retirement.ts';
import { ensureCertificates, isRotationRequested, rotateIfDue, type Secret } from './certificate-store.ts';
import type { Clients, Registered } from './register-admission.ts';
import { crdVersions } from './register-conversion.ts';
import { registerFunction, retireFunction } from './register-function.ts';
import { withoutPaths } from './routes.ts';

const POLL_MS = 2000;
/** With nothing new and nothing wrong, it checks this often. That also keeps one instance of each function warm. */
const RECHECK_MS = 30_000;
const RETRY_MS = 4000;

export interface RegistrarOptions {
  readonly transport: KubeTransport;
  /** The ConfigMap that holds the plan. */
  readonly plan: { readonly namespace: string; readonly name: string };
  readonly log: Logger;
  readonly signal: AbortSignal;
  /** After each pass. */
  readonly onStatus?: (status: WebhookStatus) => Promise<void> | void;
  /** Awaited once a server's certificates are in its Secret, and before the API server is pointed at it. */
  readonly onCertificates?: () => Promise<void>;
  /** Whether a stack that cannot reach the cluster has asked for a function's webhooks to go. */
  readonly isRetired?: (planned: PlannedFunction) => Promise<boolean>;
}

interface Inputs {
  readonly text: string;
  readonly plan: WebhookPlan;
  readonly savedStatus: string | undefined;
  readonly secrets: readonly (Secret | undefined)[];
}

/**
 * Makes the cluster's webhook registrations match the plan. Every replica runs one, with no leader: they read the
 * same plan, and each write names the version that it replaces.
 */
export class Registrar {
  readonly #options: RegistrarOptions;
  readonly #clients: Clients;
  readonly #planRef;
  #passes: Promise<unknown> = Promise.resolve();
  #last: { readonly seen: string; readonly dueAt: number; readonly status: WebhookStatus } | undefined;

  constructor(options: RegistrarOptions) {
    const { transport, signal, plan } = (this.#options = options);
    const settings = { fieldManager: 'hookline-registrar', signal, discovery: new Discovery(transport) };
    this.#clients = {
      kube: createKube(transport, settings),
      dryRunKube: createKube(transport, { ...settings, dryRun: true }),
    };
    this.#planRef = { apiVersion: 'v1', kind: 'ConfigMap', ...plan } as const;
  }

  /** Until the signal fires. It never rejects. */
  async run(): Promise<void> {
    const { signal, log } = this.#options;
    let lastFailure: string | undefined;
    do {
      const failure = await this.#inTurn(false).then(() => undefined, messageOf);
      if (failure && failure !== lastFailure && !signal.aborted) {
        log.warn('cannot register webhooks; still trying', { reason: failure });
      }
      lastFailure = failure;
    } while (await sleep(POLL_MS, true, { signal }).catch(() => false));
  }

  /** One pass, now. Undefined if the cluster has no plan. */
  reconcile(): Promise<WebhookStatus | undefined> {
    return this.#inTurn(true);
  }

  #inTurn(isForced: boolean): Promise<WebhookStatus | undefined> {
    const pass = this.#passes.then(() => this.#pass(isForced));
    this.#passes = pass.catch(() => undefined);
    return pass;
  }

  async #pass(isForced: boolean): Promise<WebhookStatus | undefined> {
    const inputs = await this.#read();
    if (!inputs) return undefined;
    const { text, plan, secrets, savedStatus } = inputs;
    // A CRD that is made again has no conversion, and would serve unconverted objects until the next full pass.
    const crds = await crdVersions(this.#options.transport, plan, this.#options.signal);
    const seen = JSON.stringify([text, crds, secrets.map((secret) => secret?.metadata.resourceVersion)]);
    if (!isForced && this.#last?.seen === seen && Date.now() < this.#last.dueAt) return this.#last.status;

    const servers = Object.keys(plan.servers).map((name, index) => this.#registerServer(name, secrets[index], inputs));
    const functions = (await Promise.all(servers)).flat();
    this.#options.signal.throwIfAborted();
    const status: WebhookStatus = { version: WEBHOOK_PLAN_VERSION, plan: planRevision(text), functions };
    this.#logChanges(status);
    const isSettled =
      functions.every(({ health }) => health === 'serving') &&
      !secrets.some((each) => each && isRotationRequested(each));
    this.#last = { seen, status, dueAt: Date.now() + (isSettled ? RECHECK_MS : RETRY_MS) };
    const json = JSON.stringify(status);
    if (json !== savedStatus) await this.#clients.kube.patch(this.#planRef, { data: { [STATUS_KEY]: json } });
    await this.#options.onStatus?.(status);
    return status;
  }

  async #read(): Promise<Inputs | undefined> {
    const { kube } = this.#clients;
    const { [PLAN_KEY]: text, [STATUS_KEY]: savedStatus } = (await kube.get(this.#planRef))?.data ?? {};
    if (text === undefined) return undefined;
    const plan = webhookPlanSchema.parse(JSON.parse(text));
    const { namespace } = plan;
    const secrets = Object.keys(plan.servers).map((name) =>
      kube.get({ apiVersion: 'v1', kind: 'Secret', namespace, name }),
    );
    return { text, plan, savedStatus, secrets: await Promise.all(secrets) };
  }

  async #registerServer(name: string, secret: Secret | undefined, inputs: Inputs): Promise<WebhookStatus['functions']> {
    const { plan, text } = inputs;
    const { kube } = this.#clients;
    const { onCertificates, isRetired, log } = this.#options;
    const functions = plan.functions.filter(({ server }) => server === name);
    const isStillPlanned = async (): Promise<boolean> => (await kube.get(this.#planRef))?.data?.[PLAN_KEY] === text;
    let results: Registered[];
    try {
      if (!secret) throw new Error(`The Secret ${name} has been deleted: deploy again`);
      const stored = await ensureCertificates(kube, plan, secret);
      await onCertificates?.();
      const register = async (planned: PlannedFunction): Promise<Registered> =>
        (await isRetired?.(planned).catch(() => wasRetired(planned, inputs)))
          ? retireFunction(kube, plan, planned)
          : registerFunction(this.#clients, { plan, planned, certificates: stored.set }, isStillPlanned);
      results = await Promise.all(functions.map((planned) => register(planned).catch(failureOf)));
      const mayRotate = results.every(({ wasCurrent }) => wasCurrent);
      if (mayRotate && (await rotateIfDue(kube, stored))) log.info('rotated the certificate', { server: name });
    } catch (error) {
      results = functions.map(() => failureOf(error));
    }
    return results.map(({ health, reason }, index) => ({ name: functions[index]!.name, health, reason }));
  }

  #logChanges({ functions }: WebhookStatus): void {
    const { log } = this.#options;
    for (const { name, health, reason } of functions) {
      const before = this.#last?.status.functions.find((each) => each.name === name);
      if (health === 'starting' || (before?.health === health && before.reason === reason)) continue;
      log[health === 'serving' ? 'info' : 'warn'](`webhooks ${health}`, { function: name, reason });
    }
  }
}

/** A conflict means that the other replica is doing the same work. */
function failureOf(error: unknown): Registered {
  const health = hasStatus(error, 409) ? 'starting' : 'broken';
  return { health, reason: withoutPaths(messageOf(error)), wasCurrent: false };
}
