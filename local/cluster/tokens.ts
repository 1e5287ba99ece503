import { join } from 'node:path';
import { messageOf } from '../../core/lib/errors.ts';
import type { Logger } from '../../core/lib/log.ts';
import { writePrivateFile } from '../files.ts';
import type { ClusterConnection } from './connection.ts';
import { kubeconfigText } from './kubeconfig.ts';

const TOKEN_SECONDS = 3600;
/** Checks go by the wall clock, since a long timer stands still while a laptop sleeps. */
const CHECK_EVERY_MS = 5000;

export interface TokenOptions {
  readonly cluster: Pick<ClusterConnection, 'access' | 'transport'>;
  readonly namespace: string;
  /** Where the kubeconfigs go. */
  readonly dir: string;
  readonly log: Logger;
}

interface TokenRequest {
  readonly status: { readonly token: string; readonly expirationTimestamp: string };
}

/** A kubeconfig for each ServiceAccount, whose token is replaced halfway through its life. */
export class TokenFiles {
  readonly #options: TokenOptions;
  readonly #timer: NodeJS.Timeout;
  /** By ServiceAccount, in epoch milliseconds. */
  #renewAt = new Map<string, number>();

  constructor(options: TokenOptions) {
    this.#options = options;
    this.#timer = setInterval(() => this.#renewDue(), CHECK_EVERY_MS);
  }

  pathOf(account: string): string {
    return join(this.#options.dir, `${account}.kubeconfig`);
  }

  /** Issues a token for each of these accounts that has none, and forgets any other. */
  async issue(accounts: readonly string[]): Promise<void> {
    const fresh = accounts.filter((account) => (this.#renewAt.get(account) ?? Infinity) === Infinity);
    this.#renewAt = new Map(accounts.map((account) => [account, this.#renewAt.get(account) ?? Infinity]));
    for (const account of fresh) await this.#issueOne(account);
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#renewAt.clear();
  }

  #renewDue(): void {
    for (const [account, time] of this.#renewAt) {
      if (time > Date.now()) continue;
      this.#renewAt.set(account, Date.now() + 6 * CHECK_EVERY_MS);
      this.#issueOne(account).catch((error: unknown) => {
        if (!this.#renewAt.has(account)) return;
        this.#options.log.warn(`cannot renew the token of ${account}`, { reason: messageOf(error) });
      });
    }
  }

  async #issueOne(account: string): Promise<void> {
    const { cluster, namespace } = this.#options;
    const { status } = await cluster.transport.json<TokenRequest>({
      method: 'POST',
      path: `/api/v1/namespaces/${namespace}/serviceaccounts/${account}/token`,
      body: { spec: { expirationSeconds: TOKEN_SECONDS } },
    });
    await writePrivateFile(this.pathOf(account), kubeconfigText({ ...cluster.access, user: { token: status.token } }));
    // The cluster may grant less time than was asked for.
    const halfway = (Date.now() + Date.parse(status.expirationTimestamp)) / 2;
    if (this.#renewAt.has(account)) this.#renewAt.set(account, halfway);
  }
}
