import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { EventType, type HooklineEvent } from '../../../core/contract/event.ts';
import { fieldManagerOf } from '../../../core/contract/field-manager.ts';
import type { Bindings, ObjectSchema } from '../../../core/contract/binding-definitions.ts';
import { createKube } from '../../../core/kube/client.ts';
import { describeRef, type StoredObject } from '../../../core/kube/objects.ts';
import { asExactJson } from '../../../core/lib/exact-json.ts';
import { approximated, rounded, unrounded } from '../../../core/lib/rounded-numbers.ts';
import type { Logger, LogLevel } from '../../../core/lib/log.ts';
import { untilAborted } from '../../../runtime/time-limit.ts';
import { hookNameIn } from '../common/catalog.ts';
import { LIFECYCLE_EVENT } from '../common/handler.ts';
import { isMap, own, pathText, sameJson, type Values } from '../common/json.ts';
import { flagOf, keyOf } from '../common/names.ts';
import { pointerTo, type PatchOperation } from '../common/patch.ts';
import { hookView } from '../common/views.ts';
import { applySchema, describeIssues } from '../../../runtime/check-schema.ts';
import { snapshotReader } from '../../shell/run/snapshots.ts';
import { withinScope } from '../../../runtime/run-scope.ts';
import { cappedLog } from '../../../runtime/telemetry/capped-log.ts';
import { learnPatches, type HookCall, type HookResult } from './hook-call.ts';
import type { ScopeState } from './scope-state.ts';

/** The default export of a module hook or a plain handler. The build has validated it. */
interface Exported {
  readonly isModuleHook?: true;
  readonly on: Bindings;
  readonly values?: ObjectSchema;
  run(event: object, context: object): unknown;
}

type Snapshot = (binding: string) => Promise<StoredObject[]>;

/** Runs a TypeScript hook on drafts of its values, and turns what it changed in them into patches. */
export async function callHandler(state: ScopeState, call: HookCall): Promise<HookResult> {
  const { session, scope } = state;
  const { services, signal, catalog } = session;
  const url = pathToFileURL(join(session.bundleDir, call.config.code!)).href;
  const { default: handler } = (await import(url)) as { default: Exported };
  const view = hookView(state.inputs, scope, state.global.enabled);
  const shown = view.values[scope.valuesKey] as Values;
  await checkValues(handler.values, approximated(shown), 'before');
  const shownConfig = view.configValues[scope.valuesKey] as Values;
  const flags: PatchOperation[] = [];
  const { log, release } = heldLog(session.log);
  const snapshot = snapshotter(state, call, handler);
  const context = {
    ...session.run.context,
    log: cappedLog(log),
    signal,
    kube: createKube(services.transport, {
      fieldManager: fieldManagerOf(hookNameIn(scope, call.hook)),
      signal,
      discovery: services.discovery,
      inspect: services.mask.learn,
    }),
    module: scope.name,
    namespace: catalog.namespace,
    values: rounded(structuredClone(shown), `${scope.name} values`),
    config: rounded(structuredClone(shownConfig), `${scope.name} config`),
    global: rounded(structuredClone(view.values.global), 'global'),
    env: catalog.settings.env,
    snapshot,
    enable(module: string, value: boolean | undefined): void {
      const path = `/${flagOf(keyOf(module))}`;
      flags.push(value === undefined ? { op: 'remove', path } : { op: 'add', path, value });
    },
  };
  const written = (draft: unknown, part: string): unknown => asExactJson(unrounded(draft, `${scope.name} ${part}`));
  const patches = (): Omit<HookResult, 'operations'> => ({
    config: changes(shownConfig, written(context.config, 'config'), `/${scope.valuesKey}`),
    values: [...changes(shown, written(context.values, 'values'), `/${scope.valuesKey}`), ...flags],
  });

  try {
    for (const event of await eventsOf(state, call, handler, snapshot)) {
      // A hook that ignores the signal must not keep the lease from being released.
      const result = await untilAborted(signal, () => withinScope({ log }, () => handler.run(event, context)));
      if (result instanceof Error) throw result;
    }
    await checkValues(handler.values, context.values, 'after');
    return { operations: '', ...patches() };
  } finally {
    try {
      learnPatches(state, patches());
    } finally {
      release();
    }
  }
}

/** The operations that turn one value into another. A list is replaced whole, as it would be stored. */
export function changes(before: unknown, after: unknown, path: string): PatchOperation[] {
  if (after === undefined) return before === undefined ? [] : [{ op: 'remove', path }];
  if (!isMap(before) || !isMap(after)) {
    return before !== undefined && sameJson(before, after) ? [] : [{ op: 'add', path, value: after }];
  }
  return Object.keys({ ...before, ...after }).flatMap((key) =>
    changes(own(before, key), own(after, key), path + pointerTo([key])),
  );
}

/** The schema's output is not used: the hook would see its defaults, and the chart would not. */
async function checkValues(schema: ObjectSchema | undefined, values: Values, when: string): Promise<void> {
  const issues = (await schema?.['~standard'].validate(values))?.issues;
  if (issues) throw new Error(`the values do not fit its schema ${when} the run: ${describeIssues(issues, pathText)}`);
}

function addedEvent({ session }: ScopeState, binding: string, object: StoredObject): HooklineEvent {
  const { name, namespace, uid } = object.metadata;
  const ref = { apiVersion: object.apiVersion, kind: object.kind, name, namespace, uid };
  return { ...session.run.event, binding, subject: describeRef(ref), type: EventType.added, data: { ref, object } };
}

function snapshotter(state: ScopeState, { config }: HookCall, handler: Exported): Snapshot {
  const read = snapshotReader(state.session.services, state.session.signal);
  return async (name) => {
    const binding = config.bindings.find((each) => each.name === name);
    if (binding?.type !== 'watch') throw new Error(`snapshot: on.${name} is not a watch binding`);
    const entries = await read({ ...binding, watch: { ...binding.watch, changes: undefined } });
    const objects: StoredObject[] = [];
    for (const { object } of entries) {
      const { data } = await applySchema(
        addedEvent(state, name, rounded(object!)),
        handler.on,
        state.session.services.mask,
      );
      objects.push((data as { object: StoredObject }).object);
    }
    return objects;
  };
}

async function eventsOf(
  state: ScopeState,
  { cause }: HookCall,
  handler: Exported,
  snapshot: Snapshot,
): Promise<object[]> {
  const { run, catalog } = state.session;
  if ('phase' in cause) {
    const body = handler.isModuleHook
      ? { type: LIFECYCLE_EVENT, data: { phase: cause.phase } }
      : { type: EventType.startup, data: { revision: catalog.revision } };
    return [{ ...run.event, subject: undefined, binding: cause.name, ...body }];
  }
  const { name } = cause.binding;
  // A plain handler is promised an `added` for each object that is already there.
  if (cause.event.type === EventType.synchronized && !handler.isModuleHook) {
    return (await snapshot(name)).map((object) => addedEvent(state, name, object));
  }
  return [await applySchema({ ...cause.event, binding: name }, handler.on, state.session.services.mask)];
}

/** Holds the lines back until the mask knows what the hook has made. */
function heldLog(log: Logger): { log: Logger; release: () => void } {
  let held: (() => void)[] | undefined = [];
  const at =
    (level: LogLevel): Logger[LogLevel] =>
    (message, fields) => {
      if (!held) log[level](message, fields);
      else held.push(() => log[level](message, fields));
    };
  return {
    log: { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') },
    release() {
      for (const write of held ?? []) write();
      held = undefined;
    },
  };
}
