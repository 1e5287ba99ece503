import { mkdtemp, realpath, rm } from 'node:fs/promises';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Worker } from 'node:worker_threads';
import pLimit from 'p-limit';
import { messageOf } from '../core/lib/errors.ts';
import { writeFiles } from '../core/lib/files.ts';
import { FaultList, ProjectError, type Fault } from './faults.ts';
import { API_ENTRY, bundleRuntime } from './programs.ts';
import { RebuildCache } from './rebuild-cache.ts';
import { isRecord } from './schemas/parts.ts';
import { Stamper } from './stamps.ts';
import { bundleUserCode, codeFiles, type UserCode } from './user-code.ts';

/** Lambda gives a function's start-up 10 s as well. */
const IMPORT_LIMIT_SECONDS = 10;
const MOVE_IT = 'the build imports this file, so keep work inside run()';

type Answer = { exported: unknown; resources: object[] } | { error: string; stack: string };

/** One of the user's TypeScript files. */
export interface LoadedFile extends UserCode {
  /** Its path in the project. */
  readonly file: string;
  /** The default export as plain data, with `{ $opaque: 'function' | 'schema' | 'other' }` for what is no data. */
  readonly exported: Record<string, unknown>;
  /** What it passed to `defineResource` for each kind that it names, with JSON Schemas for the zod ones. */
  readonly resources: readonly object[];
}

/** Bundles users' files and imports each in a thread of its own, so that none can hang, exit or print into the build. */
export interface CodeLoader {
  /** `expected` tells the author of a file that exports no object what to write. */
  load(file: string, expected: string): Promise<LoadedFile>;
  /** Those of all the files that it has loaded. */
  warnings(): Fault[];
}

/** The loader works until `work` ends. */
export async function withCodeLoader<Result>(
  projectDir: string,
  work: (loader: CodeLoader) => Promise<Result>,
  { loads }: RebuildCache = new RebuildCache(),
): Promise<Result> {
  const folder = await realpath(await mkdtemp(join(tmpdir(), 'hookline-build-')));
  const limit = pLimit(availableParallelism());
  const warnings = new FaultList();
  const stamper = new Stamper();
  const asked = new Set<string>();
  let count = 0;

  const apiWrites = new Map<string, Promise<void>>();

  function writeApi(home: string): Promise<void> {
    if (!apiWrites.has(home))
      apiWrites.set(
        home,
        bundleRuntime({ api: API_ENTRY }).then((api) => writeFiles(home, api)),
      );
    return apiWrites.get(home)!;
  }

  async function importCode(userCode: UserCode): Promise<Answer> {
    // Two files may lay out their packages differently.
    const home = userCode.shipped.packages.length > 0 ? join(folder, `with-packages-${count}`) : folder;
    const name = `${count++}.mjs`;
    await writeApi(home);
    await writeFiles(home, codeFiles(userCode, name));
    return importInThread(join(home, name));
  }

  async function load(file: string, expected: string): Promise<LoadedFile> {
    asked.add(file);
    const last = loads.get(file);
    if (last?.stamps && stamper.areCurrent(last.stamps)) {
      warnings.add(last.loaded.warnings);
      return last.loaded;
    }
    const userCode = await bundleUserCode(projectDir, file);
    warnings.add(userCode.warnings);
    const { sources, code } = userCode;
    const stamps = sources && stamper.take(sources);
    // The same code has the same exports, and an import costs far more than a bundle.
    const isSameCode = sources && last?.loaded.sources && last.loaded.code === code;
    const loaded = isSameCode ? { ...last.loaded, ...userCode } : await importFile(file, userCode, expected);
    loads.set(file, { loaded, stamps });
    return loaded;
  }

  async function importFile(file: string, userCode: UserCode, expected: string): Promise<LoadedFile> {
    let answer = await importCode(userCode);
    // Only loading shows some of what needs a bundler, such as an import by name that Node cannot find in CommonJS.
    if ('error' in answer && userCode.fallback) {
      const bundled = { ...userCode, shipped: userCode.fallback };
      const second = await importCode(bundled);
      if (!('error' in second)) [userCode, answer] = [bundled, second];
    }
    if ('error' in answer) {
      const line = answer.stack.split(`${file}:`)[1]?.match(/^\d+/)?.[0];
      throw new ProjectError([{ file, ...(line && { field: `line ${line}` }), message: answer.error }]);
    }
    const { exported, resources } = answer;
    if (isRecord(exported) && !('$opaque' in exported)) return { file, exported, resources, ...userCode };
    throw new ProjectError([{ file, field: 'export default', message: `must be ${expected}` }]);
  }

  try {
    const result = await work({
      load: (file, expected) => limit(load, file, expected),
      warnings: () => warnings.sorted(),
    });
    for (const file of loads.keys()) if (!asked.has(file)) loads.delete(file);
    return result;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function importInThread(path: string): Promise<Answer> {
  const worker = new Worker(new URL('./import-worker.js', import.meta.url), {
    workerData: pathToFileURL(path).href,
    execArgv: [],
    stdout: true,
    stderr: true,
  });
  worker.stdout.resume();
  worker.stderr.resume();
  let timer: NodeJS.Timeout | undefined;
  try {
    return await new Promise<Answer>((resolve) => {
      const fail = (error: string): void => resolve({ error, stack: '' });
      timer = setTimeout(
        () => fail(`is still loading after ${IMPORT_LIMIT_SECONDS} s: ${MOVE_IT}`),
        IMPORT_LIMIT_SECONDS * 1000,
      );
      worker.on('message', (answer: Answer) =>
        resolve('error' in answer ? { ...answer, error: importFault(answer.error) } : answer),
      );
      worker.on('error', (error) => fail(importFault(messageOf(error))));
      worker.on('exit', () => fail(`exits, or waits for ever, when imported: ${MOVE_IT}`));
    });
  } finally {
    clearTimeout(timer);
    await worker.terminate();
  }
}

function importFault(message: string): string {
  const missing = /api\.mjs' does not provide an export named '(.+)'/.exec(message)?.[1];
  return missing
    ? `"hookline" has no export named ${missing}: check the spelling`
    : `throws when imported (${message}): ${MOVE_IT}`;
}
