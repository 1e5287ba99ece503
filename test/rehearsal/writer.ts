import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../core/lib/errors.ts';
import type { Deployment } from './deployment.ts';
import { postOverTls } from './http.ts';

const PAUSE_MS = 200;
const MAX_SHOWN = 10;

interface Created {
  readonly metadata: { readonly name: string; readonly annotations?: Readonly<Record<string, string>> };
  readonly spec?: unknown;
  readonly warnings: string | undefined;
}

/** Creates the objects that project/webhooks/ reviews. It sends each request once, so that no retry hides a failure. */
export class Writer {
  readonly #deployment: Deployment;

  constructor(deployment: Deployment) {
    this.#deployment = deployment;
  }

  get timerGroup(): string {
    return `${this.#deployment.namespace}.example.com`;
  }

  /** A ConfigMap that the policies select. */
  configMap(data: Record<string, string> = {}, name?: string): Promise<Created> {
    const metadata = { name, generateName: 'write-', labels: { reviewed: 'true' } };
    return this.#create('api/v1', 'configmaps', { metadata, data });
  }

  /** Resolves to what each policy wrote on a new ConfigMap: its version, and where it ran. */
  async marks(): Promise<Readonly<Record<string, string>>> {
    return (await this.configMap()).metadata.annotations ?? {};
  }

  /** In the version that is not stored, so the API server converts it both ways. */
  async timer(): Promise<string> {
    const apiVersion = `${this.timerGroup}/v2`;
    const timer = { apiVersion, kind: 'Timer', metadata: { generateName: 'write-' }, spec: { minutes: 2 } };
    const { metadata, spec } = await this.#create(`apis/${apiVersion}`, 'timers', timer);
    assert.deepEqual(spec, timer.spec);
    return metadata.name;
  }

  /** Fails unless each of the policies has marked the ConfigMap, since a write that bypasses one is no success. */
  async markedBy(...policies: string[]): Promise<void> {
    const marks = await this.marks();
    for (const policy of policies) assert.ok(policy in marks, `${policy} was not asked`);
  }

  async #create(api: string, plural: string, object: object): Promise<Created> {
    const { server, caData, token } = this.#deployment.world.cluster;
    const url = `${server}/${api}/namespaces/${this.#deployment.traffic.namespace}/${plural}`;
    const options = { ca: Buffer.from(caData, 'base64'), headers: { authorization: `Bearer ${token}` } };
    const { status, text, headers } = await postOverTls(url, object, options);
    const answer = JSON.parse(text);
    if (status !== 201) throw new Error(`${status}: ${answer.message}`);
    return { ...answer, warnings: headers.warning };
  }
}

/** Repeats each write, five times a second at most, until the work is over. Prints the counts, and allows no failure. */
export async function withoutFailure<Result>(
  writes: readonly (() => Promise<unknown>)[],
  work: () => Promise<Result>,
): Promise<Result> {
  const failures: string[] = [];
  let [count, slowestMs, isOver] = [0, 0, false];
  async function repeat(write: () => Promise<unknown>): Promise<void> {
    for (let wasOver = false; !wasOver; count++) {
      wasOver = isOver;
      const [startedAt, pause] = [Date.now(), sleep(PAUSE_MS)];
      await write().catch((error) => failures.push(`${new Date().toISOString()} ${messageOf(error)}`));
      slowestMs = Math.max(slowestMs, Date.now() - startedAt);
      await pause;
    }
  }
  const [result] = await Promise.all([work().finally(() => (isOver = true)), ...writes.map(repeat)]);
  console.log(`${' '.repeat(15)}${count} writes, ${failures.length} failed, the slowest in ${slowestMs} ms:`);
  assert.ok(failures.length === 0, failures.slice(0, MAX_SHOWN).join('\n'));
  return result;
}
