// The watcher and the workers run in a plain Node image, and get their code from ConfigMaps.
import type { PlainObject } from '../../core/cluster-objects/objects.ts';
import type { Manifest } from '../../core/contract/manifest.ts';
import { hashOf } from '../../core/lib/hash.ts';

export const LAUNCHER_FILE = 'start.mjs';
export const MANIFEST_FILE = 'manifest.json';
export const WORKER_ENTRY = 'worker.mjs';

/** A ConfigMap holds 1 MiB. A longer bundle is spread over several. */
const PART_BYTES = 1_000_000;

const START_MODULE = `writeFileSync(target, code);
await import(target);`;

const START_WORKER = `mkdirSync(target, { recursive: true });
for (const [name, text] of Object.entries(JSON.parse(code))) writeFileSync(target + '/' + name, text);
await import(target + '/${WORKER_ENTRY}');`;

interface Place {
  readonly prefix: string;
  readonly namespace: string;
}

/** The watcher's code and manifest, to be mounted in one folder. */
export function watcherConfigMaps(manifest: Manifest, compressed: Buffer, place: Place): PlainObject[] {
  const parts = split('watcher', compressed);
  const data = { [LAUNCHER_FILE]: launcher(parts, START_MODULE), [MANIFEST_FILE]: JSON.stringify(manifest) };
  return [
    ...parts.map((binaryData) => configMap(place, 'code', { binaryData })),
    configMap(place, 'manifest', { data }),
  ];
}

/** The program that all workers of a deployment share. Each fetches its own function's code from S3. */
export function workerConfigMaps(compressed: Buffer, place: Place): PlainObject[] {
  return programConfigMaps('worker', compressed, START_WORKER, place);
}

export function listenerConfigMaps(compressed: Buffer, place: Place): PlainObject[] {
  return programConfigMaps('listener', compressed, START_MODULE, place);
}

function programConfigMaps(program: string, compressed: Buffer, start: string, place: Place): PlainObject[] {
  const parts = split(program, compressed);
  const data = { [LAUNCHER_FILE]: launcher(parts, start) };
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

/** A script that joins and decompresses the parts into `code`, takes its argument as `target`, and ends with `start`. */
function launcher(parts: readonly object[], start: string): string {
  return `import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { brotliDecompressSync } from 'node:zlib';

const parts = ${JSON.stringify(parts.flatMap(Object.keys))}.map((name) => readFileSync(new URL(name, import.meta.url)));
const code = brotliDecompressSync(Buffer.concat(parts));
const [target] = process.argv.splice(2);
${start}
`;
}
