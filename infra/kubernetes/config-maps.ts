// The watcher and the workers run in a plain Node image, and get their code from ConfigMaps.
import type { PlainObject } from '../../core/cluster-objects/objects.ts';
import type { Manifest } from '../../core/contract/manifest.ts';
import { hashOf } from '../../core/lib/hash.ts';

export const LAUNCHER_FILE = 'start.mjs';
export const MANIFEST_FILE = 'manifest.json';
export const WATCHER_MODULE = 'watcher.mjs';
export const LISTENER_MODULE = 'listener.mjs';
export const WORKER_ENTRY = 'worker.mjs';

/** A ConfigMap holds 1 MiB. A longer bundle is spread over several. */
const PART_BYTES = 1_000_000;

interface Place {
  readonly prefix: string;
  readonly namespace: string;
}

/** The watcher's code and manifest, to be mounted in one folder. */
export function watcherConfigMaps(manifest: Manifest, compressed: Buffer, place: Place): PlainObject[] {
  const parts = split('watcher', compressed);
  const data = { [LAUNCHER_FILE]: launcher(parts, WATCHER_MODULE), [MANIFEST_FILE]: JSON.stringify(manifest) };
  return [
    ...parts.map((binaryData) => configMap(place, 'code', { binaryData })),
    configMap(place, 'manifest', { data }),
  ];
}

/** The program that all workers of a deployment share. Each fetches its own function's code from S3. */
export function workerConfigMaps(compressed: Buffer, place: Place): PlainObject[] {
  return programConfigMaps('worker', compressed, WORKER_ENTRY, place);
}

export function listenerConfigMaps(compressed: Buffer, place: Place): PlainObject[] {
  return programConfigMaps('listener', compressed, LISTENER_MODULE, place);
}

function programConfigMaps(program: string, compressed: Buffer, entry: string, place: Place): PlainObject[] {
  const parts = split(program, compressed);
  const data = { [LAUNCHER_FILE]: launcher(parts, entry) };
  return [...parts.map((binaryData) => configMap(place, program, { binaryData })), configMap(place, program, { data })];
}

/** The name holds a hash of the content, so a change replaces the pod and no pod sees half of an update. */
function configMap({ prefix, namespace }: Place, role: string, content: object): PlainObject {
  const name = `${prefix}-${role}-${hashOf(JSON.stringify(content)).slice(0, 10)}`;
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace }, immutable: true, ...content };
}

/** The `binaryData` of as many ConfigMaps as the bundle needs. */
function split(program: string, compressed: Buffer): Record<string, string>[] {
  return Array.from({ length: Math.ceil(compressed.length / PART_BYTES) }, (_, index) => ({
    [`${program}.br.${index}`]: compressed.toString('base64', index * PART_BYTES, (index + 1) * PART_BYTES),
  }));
}

/** A script that unpacks the parts' files into the folder that is its argument, and then runs `entry`. */
function launcher(parts: readonly object[], entry: string): string {
  // In a function, since the module's own variables would be kept for as long as the program runs.
  return `import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { brotliDecompressSync } from 'node:zlib';

function unpack(target) {
  const parts = ${JSON.stringify(parts.flatMap(Object.keys))}.map((name) => readFileSync(new URL(name, import.meta.url)));
  const files = JSON.parse(brotliDecompressSync(Buffer.concat(parts)));
  mkdirSync(target, { recursive: true });
  for (const [name, text] of Object.entries(files)) writeFileSync(target + '/' + name, text);
}

const [target] = process.argv.splice(2);
unpack(target);
await import(target + '/${entry}');
`;
}
