import { exactJson } from '../../../core/lib/exact-json.ts';
import type { AdmissionRequest } from '../../../core/contract/review-requests.ts';
import { createKube } from '../../../core/kube/client.ts';
import type { Reviewer } from '../../../runtime/reviewer.ts';
import type { Launch } from '../../shell/run/review-run.ts';
import { executableReviewer, type Prepared } from '../../shell/run/reviewer.ts';
import { grantedScopes, hookNameIn, launchOf, type ModuleCatalog } from '../common/catalog.ts';
import { GLOBAL, isModule, type ModuleHook, type Scope } from '../common/definition.ts';
import {
  decodeRecord,
  globalRecordSchema,
  laneMessagesName,
  moduleRecordSchema,
  OWNER_ANNOTATION,
  recordName,
  recordRef,
} from '../common/store-format.ts';
import { hookView } from '../common/views.ts';
import { PATCH_FILES, VALUES_FILES } from './executable-hook.ts';
import { valuesInputs } from './inputs.ts';
import { learnSecrets } from './scope-state.ts';
import { FIELD_MANAGER, type Host } from './session.ts';

/** A review only reads the store. It takes no lease, since the converge that holds one may be waiting for it. */
export function modulesReviewer(host: Host): Reviewer {
  const { catalog, services } = host;
  const hooks = grantedScopes(catalog).flatMap((scope) =>
    scope.hooks.map((hook) => ({
      name: hookNameIn(scope, hook),
      file: hook.file,
      config: catalog.hooks[hook.file]!,
      prepare: (signal: AbortSignal) => prepare(host, scope, hook, signal),
    })),
  );
  return executableReviewer(hooks, services);
}

async function prepare(host: Host, scope: Scope, hook: ModuleHook, signal: AbortSignal): Promise<Prepared> {
  const { catalog, services } = host;
  const { settings, namespace } = catalog;
  const kube = createKube(services.transport, { fieldManager: FIELD_MANAGER, signal, discovery: services.discovery });
  const [globalSecret, moduleSecret] = await Promise.all([
    kube.get(recordRef(settings, GLOBAL)),
    isModule(scope) ? kube.get(recordRef(settings, scope.name)) : undefined,
  ]);
  const global = decodeRecord(globalRecordSchema, globalSecret);
  const record = isModule(scope) ? decodeRecord(moduleRecordSchema, moduleSecret) : global;

  function whyAdmitted(request: AdmissionRequest): string | undefined {
    const owner = globalSecret?.metadata.annotations?.[OWNER_ANNOTATION] ?? host.owner;
    if (isForStore(request, catalog)) return "The object is the modules' own state";
    if (owner !== host.owner) return `The modules belong to ${owner}`;
    if (isModule(scope) && !global.enabled.includes(scope.name)) return 'The module is off';
    // The hook may need what its start-up or its chart makes, and would then refuse the very writes that make it.
    return record.hasConverged ? undefined : `The first converge of ${scope.name} is not over`;
  }

  async function launch(): Promise<Launch> {
    const workspace = await host.workspace();
    const inputs = valuesInputs(host, global, scope.name, record.patches);
    learnSecrets(host, inputs, scope);
    const { values, configValues } = hookView(inputs, scope, global.enabled);
    const { file, args, env } = launchOf(hook, settings, workspace);
    return {
      file,
      args,
      cwd: workspace.root,
      site: { env, awsCredentials: settings.awsCredentials, workspace, namespace },
      files: { ...VALUES_FILES, ...PATCH_FILES },
      inputs: { VALUES_PATH: exactJson(values), CONFIG_VALUES_PATH: exactJson(configValues) },
      ignored: Object.keys(PATCH_FILES),
    };
  }
  return { whyAdmitted, launch };
}

/** A hook that could refuse these writes could keep its own module from being switched off. */
function isForStore({ resource, namespace, name }: AdmissionRequest, { set, settings }: ModuleCatalog): boolean {
  if (resource.group !== '' || namespace !== settings.namespace) return false;
  if (resource.resource === 'configmaps') return name === laneMessagesName(settings);
  const isRecord = [set.global, ...set.modules].some((scope) => name === recordName(settings, scope.name));
  return resource.resource === 'secrets' && isRecord;
}
