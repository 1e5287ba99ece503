import { setTimeout as sleep } from 'node:timers/promises';
import { createKube } from '../core/kube/client.ts';
import type { Kube } from '../core/kube/kube.ts';
import type { KubeTransport } from '../core/kube/transport.ts';
import { messageOf } from '../core/lib/errors.ts';
import type { Logger } from '../core/lib/log.ts';
import { certificatesIn } from './certificate-set.ts';
import { Listener, type ListenerOptions } from './listener.ts';

const POLL_MS = 2000;
/** While a function keeps failing in one way, the log says so this often. */
const REPEAT_MS = 60_000;

export interface ServerOptions extends Omit<ListenerOptions, 'onFailure'> {
  readonly transport: KubeTransport;
  /** Holds the certificates. */
  readonly secret: { readonly namespace: string; readonly name: string };
  readonly log: Logger;
}

/** A listener that follows the certificates in its Secret. */
export class WebhookServer {
  readonly #options: ServerOptions;
  readonly #kube: Kube;
  readonly #listener: Listener;
  readonly #stopping = new AbortController();
  readonly #logged = new Map<string, { reason: string; at: number }>();
  #secretVersion: string | undefined;

  constructor(options: ServerOptions) {
    this.#options = options;
    this.#kube = createKube(options.transport, { fieldManager: 'hookline-listener', signal: this.#stopping.signal });
    const onFailure: ListenerOptions['onFailure'] = (route, reason) =>
      this.#warn('a review got no verdict', reason, route.function);
    this.#listener = new Listener({ ...options, onFailure });
  }

  /** Resolves to the port. Until it has a certificate, no handshake succeeds. */
  listen(port: number, host?: string): Promise<number> {
    return this.#listener.listen(port, host);
  }

  /** Reads the Secret now and every few seconds. Resolves once it has had certificates, or the server is closed. */
  followCertificates(): Promise<void> {
    const { signal } = this.#stopping;
    return new Promise((resolve) => {
      const follow = async (): Promise<void> => {
        do {
          await this.refresh().catch((error: unknown) => {
            if (!signal.aborted) this.#warn('cannot read the certificates; still trying', messageOf(error));
          });
          if (this.#secretVersion !== undefined) resolve();
        } while (await sleep(POLL_MS, true, { signal }).catch(() => false));
      };
      void follow().then(resolve);
    });
  }

  /** Without a Secret, or with an empty one, it keeps the certificates that it has. */
  async refresh(): Promise<void> {
    const secret = await this.#kube.get({ apiVersion: 'v1', kind: 'Secret', ...this.#options.secret });
    const set = secret && secret.metadata.resourceVersion !== this.#secretVersion && certificatesIn(secret);
    if (!set) return;
    this.#listener.useCertificates(set);
    this.#secretVersion = secret.metadata.resourceVersion;
  }

  async close(drainMs: number): Promise<void> {
    this.#stopping.abort();
    await this.#listener.close(drainMs);
  }

  #warn(message: string, reason: string, functionName?: string): void {
    const key = `${message}/${functionName}`;
    const last = this.#logged.get(key);
    if (last?.reason === reason && Date.now() < last.at + REPEAT_MS) return;
    this.#logged.set(key, { reason, at: Date.now() });
    this.#options.log.warn(message, { function: functionName, reason });
  }
}
