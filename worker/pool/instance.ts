import { randomUUID } from 'node:crypto';
import { mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Child } from '../../core/process/child.ts';

const BOOTSTRAP = fileURLToPath(new URL('bootstrap.js', import.meta.url));
const LOAD_SECONDS = 60;

/** What Lambda calls a function's configuration. */
export interface FunctionConfig {
  /** Holds `index.mjs`. */
  readonly dir: string;
  readonly env: NodeJS.ProcessEnv;
  readonly memoryMb: number;
  readonly timeoutSeconds: number;
  /** Each instance gets a TMPDIR in this folder, which is deleted when the instance ends, as /tmp is on Lambda. */
  readonly tempDir?: string;
  /** `HOST:PORT` for Node's inspector. The function then has one instance, which stays up for the debugger. */
  readonly inspectAt?: string | undefined;
}

interface Reply {
  readonly response?: unknown;
  readonly error?: string;
}

/** One process that runs one invocation at a time, as a Lambda execution environment does. */
export class Instance {
  readonly config: FunctionConfig;
  readonly child: Child;
  /** As on Lambda, loading the code is not charged to the timeout. */
  readonly loaded: Promise<unknown>;
  #onReply: ((reply: Reply) => void) | undefined;

  constructor(config: FunctionConfig, onLine: (line: string) => void) {
    const { dir, memoryMb, tempDir, inspectAt } = config;
    const ownTemp = tempDir && mkdtempSync(join(tempDir, 'i'));
    const env = { ...config.env, ...(ownTemp && { TMPDIR: ownTemp }) };
    this.config = config;
    // DEP0040 is about punycode, which a dependency of client-node loads at every start.
    const args = [`--max-old-space-size=${memoryMb}`, '--disable-warning=DEP0040', BOOTSTRAP];
    if (inspectAt) args.unshift(`--inspect=${inspectAt}`);
    this.child = new Child(process.execPath, args, { cwd: dir, env, ipc: true, onLine });
    this.child.process.on('message', (reply: Reply) => this.#onReply?.(reply));
    void this.child.exited.then(({ description }) => this.#onReply?.({ error: `the process ${description}` }));
    if (ownTemp) void this.child.exited.then(() => rm(ownTemp, { recursive: true, force: true })).catch(() => {});
    this.loaded = this.#nextReply(inspectAt ? config.timeoutSeconds : LOAD_SECONDS);
  }

  invoke(event: unknown): Promise<unknown> {
    if (!this.child.running) return Promise.reject(new Error('the process has ended'));
    const { timeoutSeconds } = this.config;
    this.child.process.send({ event, awsRequestId: randomUUID(), deadline: Date.now() + timeoutSeconds * 1000 });
    return this.#nextReply(timeoutSeconds);
  }

  #nextReply(seconds: number): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        this.#onReply = undefined;
        void this.child.stop().then(() => reject(new Error(`the process was killed after ${seconds} s`)));
      }, seconds * 1000);
      this.#onReply = ({ response, error }) => {
        this.#onReply = undefined;
        clearTimeout(timer);
        if (error === undefined) resolve(response);
        else reject(new Error(error));
      };
    });
  }
}
