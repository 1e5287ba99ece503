import { posix } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { Parser } from 'tar';
import { codeOf } from '../../../core/lib/errors.ts';
import type { FileInMemory } from '../../../core/lib/files.ts';

/** By their paths in the chart's folder. */
export type ChartFiles = ReadonlyMap<string, Buffer>;

/** Helm's own limit for a chart that it unpacks. */
const MAX_ARCHIVE_BYTES = 100 * 2 ** 20;
const PACKED_SUBCHART = /^(charts\/[^/]+\/)*charts\/[^/_.][^/]*\.tgz$/;
const MAX_NESTING = 10;

export const listFiles = (files: ChartFiles): FileInMemory[] =>
  [...files].map(([path, content]) => ({ path, content }));

/** The files in what `helm package` made. Throws if it is no chart. */
export function unpackChart(archive: Buffer): Map<string, Buffer> {
  const entries: [string, Buffer[]][] = [];
  const parser = new Parser({
    filter: (_, entry) => 'type' in entry && ['File', 'OldFile'].includes(entry.type),
    onReadEntry(entry) {
      const pieces: Buffer[] = [];
      entries.push([entry.path, pieces]);
      entry.on('data', (piece) => pieces.push(piece));
    },
  });
  parser.end(inflate(archive));

  const files = new Map<string, Buffer>();
  for (const [name, pieces] of entries) {
    // Helm on Windows once wrote backslashes.
    const path = posix.normalize(name.split(/[/\\]/).slice(1).join('/'));
    if (/^(\.\.?(\/|$)|\/)/.test(path)) throw new Error(`it has a file outside the chart's folder, ${name}`);
    files.set(path, Buffer.concat(pieces));
  }
  if (!files.has('Chart.yaml')) throw new Error('it has no Chart.yaml');
  return files;
}

function inflate(archive: Buffer): Buffer {
  try {
    return gunzipSync(archive, { maxOutputLength: MAX_ARCHIVE_BYTES });
  } catch (cause) {
    const isTooLarge = codeOf(cause) === 'ERR_BUFFER_TOO_LARGE';
    throw new Error(isTooLarge ? 'it unpacks to more than 100 MB' : 'it is not a gzipped archive', { cause });
  }
}

/** With the files of each `charts/NAME.tgz` under `charts/NAME.tgz/`. A damaged one stays, for Helm to report. */
export function withSubcharts(files: ChartFiles, nesting = 0): Map<string, Buffer> {
  const expanded = [...files].flatMap(([path, content]): [string, Buffer][] => {
    if (!PACKED_SUBCHART.test(path) || nesting === MAX_NESTING) return [[path, content]];
    try {
      return [...withSubcharts(unpackChart(content), nesting + 1)].map(([inner, bytes]) => [`${path}/${inner}`, bytes]);
    } catch {
      return [[path, content]];
    }
  });
  return new Map(expanded);
}

/** Whether addon-operator would apply this file of a module's own `crds/`. */
export const isModuleCrd = (path: string): boolean => /^(?!_|doc-|\.).*\.ya?ml$/.test(posix.basename(path));
