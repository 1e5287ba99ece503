import { mkdir, readdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Options } from './project/functions/lib/receipts.ts';
import type { PolicyOptions } from './project/webhooks/functions/lib/policy.ts';

const TEMPLATE = join(import.meta.dirname, 'project');

/** A user's project, made from project/. Only its owner can read the files, as after `umask 077`. */
export class Project {
  readonly dir: string;
  readonly #values: Readonly<Record<string, string>>;

  /** Each key of `values` is replaced wherever the template's files have it. */
  constructor(dir: string, values: Readonly<Record<string, string>>) {
    this.dir = dir;
    this.#values = values;
  }

  async setHandler(name: string, options: Options = {}): Promise<void> {
    const call = `receiptHandler(${JSON.stringify(name)}, ${JSON.stringify(options)})`;
    await this.#copy('functions');
    await this.#write(
      `functions/${name}.ts`,
      `import { receiptHandler } from './lib/receipts.ts';\nexport default ${call};\n`,
    );
  }

  async setPolicy(name: string, options: PolicyOptions = {}): Promise<void> {
    const call = `markingPolicy(${JSON.stringify(name)}, ${JSON.stringify(options)})`;
    await this.#copy('webhooks/functions/lib', 'functions/lib');
    await this.#write(
      `functions/${name}.ts`,
      `import { markingPolicy } from './lib/policy.ts';\nexport default ${call};\n`,
    );
  }

  addConversion(): Promise<void> {
    return this.#copy('webhooks/conversion', '.');
  }

  /** A Bash hook that reviews every write to the cluster. */
  async setCatchAll(verdict: 'allow' | 'deny'): Promise<void> {
    const text = await readFile(join(TEMPLATE, 'webhooks/catch-all.sh'), 'utf8');
    await this.#write('hooks/catch-all.sh', text.replace('VERDICT', verdict), 0o700);
  }

  removeHandler(name: string): Promise<void> {
    return rm(join(this.dir, `functions/${name}.ts`));
  }

  async addController(runOn: 'lambda' | 'cluster' = 'lambda'): Promise<void> {
    const path = 'functions/alarms.ts';
    await this.#copy('controller', '.');
    const text = await readFile(join(this.dir, path), 'utf8');
    await this.#write(path, text.replace("runOn: 'lambda'", `runOn: '${runOn}'`));
  }

  async addHookAndModule(): Promise<void> {
    await this.#copy('hooks');
    await this.#copy('modules');
    await this.#copy('config', '.');
  }

  async addWaitingModules(): Promise<void> {
    await this.#copy('waiting', 'modules');
    await this.#copy('config', '.');
  }

  async #copy(from: string, to = from): Promise<void> {
    for (const path of await readdir(join(TEMPLATE, from), { recursive: true })) {
      const found = await stat(join(TEMPLATE, from, path));
      if (found.isDirectory()) continue;
      let text = await readFile(join(TEMPLATE, from, path), 'utf8');
      for (const [key, value] of Object.entries(this.#values)) text = text.replaceAll(key, value);
      await this.#write(join(to, path), text, found.mode & 0o700);
    }
  }

  async #write(path: string, text: string, mode = 0o600): Promise<void> {
    await mkdir(dirname(join(this.dir, path)), { recursive: true, mode: 0o700 });
    await writeFile(join(this.dir, path), text, { mode });
  }
}
