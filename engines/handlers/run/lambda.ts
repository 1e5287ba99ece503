import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { USER_CODE_FILE } from '../../../core/contract/file-names.ts';
import type { FunctionSpec } from '../../../core/contract/manifest.ts';
import { serve, type LambdaHandler } from '../../../runtime/serve.ts';
import { handlerRunner, type HandlerLoader } from './runner.ts';

/** The entry point of a handler's bundle. */
export function createLambdaHandler(spec: FunctionSpec, bundleDir: string): Promise<LambdaHandler> {
  const url = pathToFileURL(join(bundleDir, USER_CODE_FILE)).href;
  return serveHandler(spec, () => import(url) as ReturnType<HandlerLoader>);
}

export function serveHandler(spec: FunctionSpec, load: HandlerLoader): Promise<LambdaHandler> {
  return serve(spec, ({ mask }) => handlerRunner(load, mask), load);
}
