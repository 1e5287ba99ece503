import { dirname, join } from 'node:path';
import type { FunctionSpec } from '../../../core/contract/manifest.ts';
import { withReviews } from '../../../runtime/review.ts';
import { serve, type LambdaHandler } from '../../../runtime/serve.ts';
import { HOOKS, type Catalog } from '../common/catalog.ts';
import { openBundle, unpackBundle } from './bundle.ts';
import { executableReviewer, type ReviewingHook } from './reviewer.ts';
import { hookRunner } from './runner.ts';

/** The entry point of the bundle that `hooks/` becomes. */
export function createLambdaHandler(spec: FunctionSpec, bundleDir: string): Promise<LambdaHandler> {
  return serve(spec, async (services) => {
    const catalog = await openBundle<Catalog>(bundleDir);
    const workspace = await unpackBundle(bundleDir, catalog);
    const runner = hookRunner(catalog, workspace, services);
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
