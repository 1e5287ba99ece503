import { RETENTION_SECONDS } from '../../core/contract/delivery-settings.ts';
import type { FunctionSpec, Manifest } from '../../core/contract/manifest.ts';
import { choices } from '../../core/lib/choices.ts';
import { UserError } from '../../core/lib/user-error.ts';
import { freePort, isPortFree } from '../free-port.ts';

export const INSPECTOR_HOST = '127.0.0.1';
/** Where debuggers look first. */
const USUAL_PORT = 9229;
/** As long as an event is kept. A timer cannot be set for much longer. */
export const NO_TIME_LIMIT_SECONDS = RETENTION_SECONDS;

export interface Inspection {
  /** The name of a function, or of one of its hooks. */
  readonly name: string;
  /** The same after every reload, so that a debugger can attach again. */
  readonly port: number;
}

export async function openInspection({ name, port }: { name: string; port?: number | undefined }): Promise<Inspection> {
  if (await isPortFree(INSPECTOR_HOST, port ?? USUAL_PORT)) return { name, port: port ?? USUAL_PORT };
  if (port === undefined) return { name, port: await freePort(INSPECTOR_HOST) };
  throw new UserError(`The inspector cannot listen on port ${port}. Name another with --inspect-port`);
}

const namesOf = ({ name, hooks }: FunctionSpec): string[] => [name, ...hooks.map((hook) => hook.name)];

export function isInspected(spec: FunctionSpec, inspection: Inspection | undefined): inspection is Inspection {
  return inspection !== undefined && namesOf(spec).includes(inspection.name);
}

export function checkInspection({ functions }: Manifest, { name }: Inspection): void {
  const names = [...new Set(functions.flatMap(namesOf))];
  if (names.includes(name)) return;
  throw new UserError(`--inspect: the project has no function or hook "${name}". ${choices(name, names)}`);
}

/**
 * Runs it as a function in the cluster is run. Its host then keeps the event hidden, which a process that is paused
 * could not do. No revision depends on these settings.
 */
export function inspectedSpec(spec: FunctionSpec): FunctionSpec {
  const hooks = spec.hooks.map((hook) => ({ ...hook, timeoutSeconds: NO_TIME_LIMIT_SECONDS }));
  return { ...spec, hooks, maxConcurrency: 1, pod: { replicas: 1 } };
}
