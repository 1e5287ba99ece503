import { EventType } from '../../../core/contract/event.ts';
import { hookNameIn, laneOf } from '../common/catalog.ts';
import { canonify } from '../common/classes.ts';
import { isModule, type ModuleHook, type Scope } from '../common/definition.ts';
import { RequeueError } from '../../../runtime/revision-check.ts';
import { createPacer } from '../../shell/run/pacing.ts';
import type { Runner, RunResult } from '../../../runtime/runner.ts';
import { NotStartedError } from './early-events.ts';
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
      return serveEvent(session, scope, () => serveHook(session, scope, hook, paced));
    });
}

/** An event that fails or waits holds up its lane, and so does the work of the wake-ups that are behind it. */
async function serveEvent(session: Session, scope: Scope, serve: () => Promise<RunResult>): Promise<RunResult> {
  const { run, signal, deadline, log } = session;
  const halfTime = (Date.now() + deadline) / 2;
  const catchUp = (onlyIfDue: boolean): Promise<unknown> =>
    (isModule(scope) ? serveModule(session, scope, { onlyIfDue }) : serveGlobal(session)).catch((other: unknown) =>
      log.warn(`${scope.name} has failed too`, { reason: errorText(session, other) }),
    );
  try {
    return await serve();
  } catch (error) {
    if (run.binding.queue !== laneOf(scope) || signal.aborted) throw error;
    if (error instanceof NotStartedError) {
      await catchUp(false);
      if (Date.now() < halfTime) return serve();
    } else if (!run.binding.allowFailure && !(error instanceof RequeueError)) {
      await catchUp(true);
    }
    throw error;
  }
}

function serveScope(session: Session, scope: Scope): Promise<RunResult> {
  const { event } = session.run;
  const classes = event.type === EventType.runRequested ? (event.data.classes ?? []).map(canonify) : undefined;
  if (isModule(scope)) return serveModule(session, scope, { classes });
  const isCheck = classes !== undefined || event.type === EventType.tick || event.type === EventType.synchronized;
  return serveGlobal(session, { isCheck, classes });
}
