import { EventType } from '../../../core/contract/event.ts';
import { hookNameIn, laneOf } from '../common/catalog.ts';
import { canonify } from '../common/classes.ts';
import { isModule, type ModuleHook, type Scope } from '../common/definition.ts';
import { ReplacedCodeError } from '../../../runtime/revision-check.ts';
import { createPacer } from '../../shell/run/pacing.ts';
import type { Runner, RunResult } from '../../../runtime/runner.ts';
import { serveGlobal } from './global-lane.ts';
import { serveHook } from './hook-events.ts';
import { serveModule } from './module-lane.ts';
import { errorText, withSession, type Host, type Session } from './session.ts';

/** Sends each event to the scope, or to the hook, that it is for. */
export function modulesRunner(host: Host): Runner {
  const { set } = host.catalog;
  const paced = createPacer(host.services);
  const targets = new Map<string, { scope: Scope; hook?: ModuleHook }>();
  for (const scope of [set.global, ...set.modules]) {
    targets.set(scope.name, { scope });
    for (const hook of scope.hooks) targets.set(hookNameIn(scope, hook), { scope, hook });
  }

  return (run) =>
    withSession(host, run, async (session) => {
      const { scope, hook } = targets.get(run.hook.name)!;
      if (!hook) return serveScope(session, scope);
      if (run.hook.bindings.length === 0) return { skipped: 'The hook has only webhooks, which the API server calls' };
      try {
        return await serveHook(session, scope, hook, paced);
      } catch (error) {
        // This event's retries hold up the lane, and behind it may wait the edit that cures them.
        const blocksLane = run.binding.queue === laneOf(scope) && !run.binding.allowFailure && !session.signal.aborted;
        if (blocksLane && !(error instanceof ReplacedCodeError)) {
          await (isModule(scope) ? serveModule(session, scope, { onlyIfDue: true }) : serveGlobal(session)).catch(
            (other: unknown) => session.log.warn(`${scope.name} has failed too`, { reason: errorText(host, other) }),
          );
        }
        throw error;
      }
    });
}

function serveScope(session: Session, scope: Scope): Promise<RunResult> {
  const { event } = session.run;
  const classes = event.type === EventType.runRequested ? (event.data.classes ?? []).map(canonify) : undefined;
  if (isModule(scope)) return serveModule(session, scope, { classes });
  const isCheck = classes !== undefined || event.type === EventType.tick || event.type === EventType.synchronized;
  return serveGlobal(session, { isCheck, classes });
}
