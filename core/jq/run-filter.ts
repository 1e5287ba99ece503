import { JqFailure, runJq } from './engine.ts';
import { parseOutputs } from './outputs.ts';
import { shortcutOf } from './shortcut.ts';

/** What a filter gives for one input. Undefined where jq fails on it. */
export async function outputsOf(filter: string, input: unknown): Promise<unknown[] | undefined> {
  try {
    return parseOutputs(shortcutOf(filter)?.(input) ?? (await runJq(filter, input)));
  } catch (error) {
    if (error instanceof JqFailure) return undefined;
    throw error;
  }
}
