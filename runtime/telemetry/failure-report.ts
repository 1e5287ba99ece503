import type { Failure } from '../../core/contract/dead-letter.ts';
import { causesOf, messageOf } from '../../core/lib/errors.ts';
import { hasStatus } from '../../core/kube/errors.ts';
import { shorten } from '../../core/lib/log.ts';

const MAX_MESSAGE_LENGTH = 4000;
const REFUSAL = /cannot (\w+) resource "([^"]+)" in API group "([^"]*)"(?: in the namespace "([^"]+)")?/;

/** An error as it may be logged and dead-lettered: masked, bounded, and with the fix where there is one. */
export function describeError(
  error: unknown,
  file: string | undefined,
  mask: (text: string) => string,
): Failure['error'] {
  const chain = causesOf(error);
  // A wrapper often repeats its cause's message.
  const message = chain.map(messageOf).reduce((all, next) => (all.includes(next) ? all : `${all}: ${next}`));
  const advice = file && chain.map((link) => missingRuleAdvice(link, file)).find(Boolean);
  const frames = error instanceof Error ? userFrames(mask(error.stack ?? '')) : '';
  return {
    name: error instanceof Error ? shorten(mask(error.name), 100) : 'Error',
    message: shorten(mask(advice ? `${advice} (${message})` : message), MAX_MESSAGE_LENGTH),
    ...(frames && { stack: shorten(frames, MAX_MESSAGE_LENGTH) }),
  };
}

function missingRuleAdvice(error: unknown, file: string): string | undefined {
  const [, verb, resource, group, namespace] = (hasStatus(error, 403) && REFUSAL.exec(error.message)) || [];
  if (!verb) return undefined;
  const rule = `{ apiGroups: ['${group}'], resources: ['${resource}'], verbs: ['${verb}'] }`;
  return `The verb "${verb}" on ${resource}${namespace ? ` in ${namespace}` : ''} is not allowed: add ${rule} to rules in ${file}`;
}

/** Hookline's own frames are minified, and say nothing about the fault. */
function userFrames(stack: string): string {
  return stack
    .split('\n')
    .filter((line) => /^\s+at /.test(line) && !/[\\/]hookline[\\/]\w+\.mjs:|\(node:|at (async )?node:/.test(line))
    .map((line) => line.trim().replace(`${process.cwd()}/`, ''))
    .join('\n');
}
