import type { CompiledFunction, ListEntry } from '../../compiler/engine.ts';
import { bindingType } from '../../core/contract/binding-types.ts';
import type { Binding, HookSpec, Manifest } from '../../core/contract/manifest.ts';
import { describeWebhook, webhooksOf } from '../../core/contract/webhook.ts';
import { oneLine, type Paint } from '../terminal.ts';

export const count = (number: number, noun: string): string => `${number} ${noun}${number === 1 ? '' : 's'}`;

export function summarize({ functions }: Manifest): string {
  const bindings = functions.flatMap(({ hooks }) => hooks).flatMap((hook) => hook.bindings);
  const { length: webhooks } = functions.flatMap(webhooksOf);
  const counts = [count(functions.length, 'function'), count(bindings.length, 'binding')];
  return [...counts, ...(webhooks > 0 ? [count(webhooks, 'webhook')] : [])].join(', ');
}

/** Each hook with its file and a line per binding, and then the functions that have a listing of their own. */
export function listFunctions(functions: readonly CompiledFunction[], paint: Paint): string[] {
  const entries = [
    ...functions.flatMap(({ spec, listing }) => (listing ? [] : spec.hooks.map(entryOf))),
    ...functions.flatMap(({ listing = [] }) => listing),
  ];
  return entries.flatMap(({ name, file, note, rows }) => {
    const width = Math.max(...rows.map(([label]) => label.length));
    return [
      `${paint('bold', oneLine(name))} ${paint('dim', oneLine(file))}${note ? `  ${note}` : ''}`,
      ...rows.map(([label, text]) => oneLine(`  ${label.padEnd(width)}  ${text}`.trimEnd())),
    ];
  });
}

function entryOf({ name, file, bindings, webhooks = [] }: HookSpec): ListEntry {
  const describe = (binding: Binding): string =>
    bindingType(binding).describe(binding) + (binding.queue ? `, in queue ${binding.queue}` : '');
  const rows = [
    ...bindings.map((binding) => [binding.name, describe(binding)] as const),
    ...webhooks.map((webhook) => [webhook.name, describeWebhook(webhook)] as const),
  ];
  return { name, file, rows };
}
