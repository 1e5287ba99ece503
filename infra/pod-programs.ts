import { readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import { brotliCompress, constants } from 'node:zlib';
import type { Manifest } from '../core/contract/manifest.ts';
import { hasWebhooks } from '../core/contract/webhook.ts';
import { programChunks, programText, WATCHER_ENTRY } from '../project/index.ts';
import { LISTENER_MODULE, WATCHER_MODULE, WORKER_ENTRY } from './kubernetes/config-maps.ts';
import type { PodPrograms } from './kubernetes/workloads.ts';

const WORKER_MAIN = join(import.meta.dirname, '../worker/main.ts');
const WORKER_WITH_LISTENER = join(import.meta.dirname, '../worker/main-with-webhooks.ts');
const LISTENER_MAIN = join(import.meta.dirname, '../webhooks/main.ts');
/** The worker starts this script as a process of its own, from the folder of its bundle. */
const BOOTSTRAP = join(import.meta.dirname, '../worker/pool/bootstrap.js');
/** The highest quality would add many seconds to every synth, and save little. */
const BROTLI_QUALITY = 6;

/** Bundles and compresses the programs that run in the cluster, so that they fit in ConfigMaps. */
export async function packPodPrograms({ functions }: Manifest): Promise<PodPrograms> {
  const inCluster = functions.filter(({ pod }) => pod);
  const workerMain = inCluster.some(hasWebhooks) ? WORKER_WITH_LISTENER : WORKER_MAIN;
  const [watcher, worker, listener] = await Promise.all([
    watcherFiles().then(compress),
    inCluster.length > 0 ? workerFiles(workerMain).then(compress) : undefined,
    functions.some(hasWebhooks) ? listenerFiles().then(compress) : undefined,
  ]);
  return { watcher, worker, listener };
}

/** jq and client-node are two thirds of the code, and most watchers load neither. */
async function watcherFiles(): Promise<string> {
  const files = await programChunks(WATCHER_ENTRY, basename(WATCHER_MODULE, '.mjs'));
  return JSON.stringify(Object.fromEntries(files.map(({ path, content }) => [path, content.toString()])));
}

async function workerFiles(main: string): Promise<string> {
  return JSON.stringify({
    'package.json': JSON.stringify({ type: 'module' }),
    [WORKER_ENTRY]: await programText(main),
    [basename(BOOTSTRAP)]: await readFile(BOOTSTRAP, 'utf8'),
  });
}

async function listenerFiles(): Promise<string> {
  return JSON.stringify({ [LISTENER_MODULE]: await programText(LISTENER_MAIN) });
}

function compress(text: string): Promise<Buffer> {
  return promisify(brotliCompress)(text, { params: { [constants.BROTLI_PARAM_QUALITY]: BROTLI_QUALITY } });
}
