import { openBundle } from '../../shell/run/bundle.ts';
import type { FunctionSpec } from '../../../core/contract/manifest.ts';
import type { ModuleCatalog } from '../common/catalog.ts';
import { serve, type LambdaHandler } from '../../../runtime/serve.ts';
import { withReviews } from '../../../runtime/review.ts';
import { modulesReviewer } from './reviews.ts';
import { modulesRunner } from './runner.ts';
import { openHost } from './session.ts';

/** The entry point of the bundle that `modules/` becomes. */
export function createLambdaHandler(spec: FunctionSpec, bundleDir: string): Promise<LambdaHandler> {
  return serve(spec, async (services) => {
    const catalog = await openBundle<ModuleCatalog>(bundleDir);
    const host = openHost(catalog, bundleDir, services);
    return withReviews(spec, services, modulesRunner(host), modulesReviewer(host));
  });
}
