import { dirname, join } from 'node:path';
import type { FunctionSpec } from '../../../core/contract/manifest.ts';
import { withReviews } from '../../../runtime/review.ts';
import type { Runner } from '../../../runtime/runner.ts';
import { serve, type LambdaHandler } from '../../../runtime/serve.ts';
import { HOOKS, type Catalog } from '../common/catalog.ts';
import { bindingContext } from './binding-context.ts';
import { openBundle, unpackBundle } from './bundle.ts';
import { invokeHook } from './invoke.ts';
import { createPacer } from './pacing.ts';
import { executableReviewer, type ReviewingHook } from './reviewer.ts';
import { snapshotReader } from './snapshots.ts';

/** The entry point of the bundle that `hooks/` becomes. Each event is one run of a hook, with one binding context. */
export function createLambdaHandler(spec: FunctionSpec, bundleDir: string): Promise<LambdaHandler> {
  return serve(spec, async (services) => {
    const catalog = await openBundle<Catalog>(bundleDir);
    const workspace = await unpackBundle(bundleDir, catalog);
    const paced = createPacer(services);
    const runner: Runner = (run) => {
      const { log, signal } = run.context;
      const details = catalog.hooks[run.hook.name]!;
      const binding = details.bindings.find(({ key }) => key === run.binding.name);
      return paced(run, details, binding, async () => {
        const snapshot = snapshotReader(services, signal, log);
        const context = await bindingContext(run.event, binding, details, { snapshot, log });
        const { env, awsCredentials } = details;
        const site = { env, awsCredentials, workspace, namespace: catalog.namespace, services, log };
        await run.asHook(() => invokeHook(run, context, site));
      });
    };
    const reviewing = spec.hooks.map(({ name, file }): ReviewingHook => {
      const config = catalog.hooks[name]!;
      const path = join(workspace.root, HOOKS, name);
      const site = { env: config.env, awsCredentials: config.awsCredentials, workspace, namespace: catalog.namespace };
      const launch = { file: path, args: [], cwd: dirname(path), site };
      return { name, file, config, prepare: () => ({ launch: () => launch }) };
    });
    return withReviews(spec, services, runner, executableReviewer(reviewing, services));
  });
}
