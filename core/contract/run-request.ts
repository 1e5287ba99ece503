import { bindingsOfType } from './binding-types.ts';
import type { Binding, HookSpec } from './manifest.ts';

/** No binding of a user's can have this name. */
export const NO_BINDING: Binding = { type: 'startup', name: '@run' };

/** The binding that `hookline run` uses: the hook's first schedule, or else its first startup binding. */
export function bindingForRunRequest({ bindings }: HookSpec): Binding {
  // In the queue of the hook's other events, so that a module's requested converge does not overlap another.
  const queue = bindings[0]?.queue;
  const none = queue === undefined ? NO_BINDING : { ...NO_BINDING, queue };
  return bindingsOfType('schedule', bindings)[0] ?? bindingsOfType('startup', bindings)[0] ?? none;
}
