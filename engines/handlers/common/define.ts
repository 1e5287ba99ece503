import type { Bindings } from '../../../core/contract/binding-definitions.ts';
import type { FunctionSettings, Placement, RuleDefinition } from '../../../core/contract/function-settings.ts';
import type { HandlerContext, HandlerResult } from '../../../core/contract/handler-context.ts';
import type { HandlerEvent } from '../../../core/contract/handler-events.ts';

export interface Handler<On extends Bindings = Bindings> extends FunctionSettings, Placement {
  /** Names the queue and the field manager. Default: the file's name. */
  readonly name?: string;
  readonly on: On;
  /** What the handler may do in the cluster, besides reading what it watches. */
  readonly rules?: readonly RuleDefinition[];
  /** `object` (the default) orders events per object. `single` runs all of the handler's events one at a time. */
  readonly lane?: 'object' | 'single';
  /** Files and folders of the project that `run` reads, by these same relative paths. */
  readonly files?: readonly string[];
  run(event: HandlerEvent<On>, context: HandlerContext): HandlerResult | Promise<HandlerResult>;
}

/** The default export of a file in `functions/`. The build validates it. */
export function defineHandler<const On extends Bindings>(handler: Handler<On>): Handler<On> {
  return handler;
}
