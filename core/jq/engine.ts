import { createContext, Script } from 'node:vm';
import type { Jq } from 'jq-wasm/inline';
import { messageOf } from '../lib/errors.ts';
import { exactJson } from '../lib/exact-json.ts';

/** The filter failed on this input. The message may quote the input. */
export class JqFailure extends Error {}
/** The filter ran out of time or memory. */
export class JqRunaway extends Error {}

export const JQ_TIME_LIMIT_MS = 2000;

// Only a script can be given a time limit, and the limit covers the WebAssembly that it calls.
const callWithLimit = new Script('call()');
const sandbox = createContext({});

let instance: Promise<Jq> | undefined;

/** Runs jq 1.8 on one input. Each output is a line of compact JSON with sorted keys. */
export async function runJq(filter: string, input: unknown): Promise<string> {
  const { stdout, stderr, exitCode } = await call(filter, exactJson(input));
  if (exitCode !== 0) throw new JqFailure(firstLine(stderr));
  return stdout;
}

/** Why jq cannot compile the filter, or undefined if it can. */
export async function jqCompileFault(filter: string): Promise<string | undefined> {
  const { stderr, exitCode } = await call(filter, '');
  return exitCode === 0 ? undefined : firstLine(stderr);
}

async function call(filter: string, text: string): Promise<ReturnType<Jq['raw']>> {
  const loading = (instance ??= import('jq-wasm/inline').then(({ loadJq }) => loadJq()));
  const jq = await loading;
  if (loading !== instance) return call(filter, text);
  // The space keeps a filter that starts with a minus from being read as a flag.
  sandbox.call = () => jq.raw(text, ` ${filter}`, ['--compact-output', '--sort-keys']);
  try {
    return callWithLimit.runInContext(sandbox, { timeout: JQ_TIME_LIMIT_MS }) as ReturnType<Jq['raw']>;
  } catch (error) {
    // An instance that was stopped midway has a damaged heap.
    instance = undefined;
    const timedOut = (error as { code?: string }).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT';
    throw new JqRunaway(
      timedOut ? `jq ran for over ${JQ_TIME_LIMIT_MS / 1000} s` : `jq ran out of memory: ${messageOf(error)}`,
    );
  } finally {
    sandbox.call = undefined;
  }
}

function firstLine(stderr: string): string {
  return stderr
    .split('\n')[0]!
    .replace(/^jq: error( \(at [^)]*\))?:? ?/, '')
    .replace(/ at <top-level>, line \d+, column \d+:$/, '');
}
