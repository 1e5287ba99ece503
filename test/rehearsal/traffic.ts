import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Kube } from '../../core/kube/kube.ts';
import { until } from './until.ts';

const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap' } as const;
const PAUSE_MS = 1000;

/** As project/functions/lib/receipts.ts and project/hooks/receipt.sh write it. */
export type Receipt = Readonly<Record<string, string>>;
/** The name of a handler that is to fail on the item, or to wait with it for seconds or for an hour. */
export type Orders = { readonly fail?: string; readonly wait?: string; readonly sleep?: string };

/** Items are ConfigMaps, and each function that has handled one leaves another as its receipt. */
export class Traffic {
  readonly namespace: string;
  /** In the order of their creation. */
  readonly items: string[] = [];
  readonly #kube: Kube;

  constructor(kube: Kube, namespace: string) {
    this.#kube = kube;
    this.namespace = namespace;
  }

  /** Only the handlers watch plain items. */
  async add(name: string, data: Orders = {}, kind: 'plain' | 'sample' = 'plain'): Promise<void> {
    await this.#kube.create({
      ...CONFIG_MAP,
      metadata: { namespace: this.namespace, name, labels: { item: kind } },
      data,
    });
    this.items.push(name);
  }

  /** This sends no event, since the functions take only additions. */
  async withdrawOrders(name: string): Promise<void> {
    await this.#kube.patch({ ...CONFIG_MAP, namespace: this.namespace, name }, { data: null });
  }

  /** Adds an item each second during the work, and one after it. */
  async during<Result>(work: () => Promise<Result>): Promise<Result> {
    let isOver = false;
    const flow = async (): Promise<void> => {
      for (let wasOver = false; !wasOver; await sleep(PAUSE_MS)) {
        wasOver = isOver;
        await this.add(`item-${this.items.length}`);
      }
    };
    const [result] = await Promise.all([work().finally(() => (isOver = true)), flow()]);
    return result;
  }

  /** By item. */
  async receipts(by: string, binding = 'items'): Promise<Map<string, Receipt>> {
    const found = await this.#kube.list({ ...CONFIG_MAP, namespace: this.namespace, labels: { by, binding } });
    return new Map(found.map(({ data }) => [data!.item!, data!]));
  }

  /** Waits until the function has handled the items, and returns its receipt for the last. */
  handled(by: string, { items = this.items, binding = 'items' } = {}): Promise<Receipt> {
    assert.notEqual(items.length, 0);
    return until(`${by} has handled ${items.length} items`, async () => {
      const receipts = await this.receipts(by, binding);
      const missing = items.filter((item) => !receipts.has(item));
      assert.ok(missing.length === 0, `${missing.length} have no receipt: ${missing.slice(0, 10).join(', ')}`);
      return receipts.get(items.at(-1)!)!;
    });
  }
}
