import { isUtf8 } from 'node:buffer';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type * as z from 'zod';
import { ProjectError, type Fault } from '../../../compiler/faults.ts';
import { validate } from '../../../compiler/schemas/validate.ts';
import { codeOf } from '../../../core/lib/errors.ts';
import { decodeText } from '../../../core/lib/text.ts';
import { readMounts, type RootFile } from '../../shell/build/read-files.ts';
import { withoutBom } from '../../shell/build/unix-text.ts';
import { MODULES_FOLDER } from '../common/definition.ts';
import { isMap, kindOf, ValuesError, type Values } from '../common/json.ts';
import { parseYaml } from '../common/yaml.ts';

/** The limit of a ConfigMap, and of a Helm release. */
const MAX_YAML_BYTES = 2 ** 20;

/** The files under `modules/`, and what has been found wrong with them so far. */
export class ModuleFiles {
  readonly faults: Fault[] = [];
  readonly warnings: Fault[] = [];
  readonly skipped: Fault[] = [];
  readonly projectDir: string;
  /** The names of the folders directly in `modules/`, empty ones included. */
  readonly folders: readonly string[];
  readonly #byPath: Map<string, RootFile>;

  constructor(projectDir: string, all: readonly RootFile[], folders: readonly string[]) {
    this.projectDir = projectDir;
    this.folders = folders;
    this.#byPath = new Map(all.map((file) => [file.path, file]));
  }

  static async read(projectDir: string): Promise<ModuleFiles> {
    const folders: string[] = [];
    const present: string[] = [];
    const dangling: Fault[] = [];
    for (const name of await entriesOf(projectDir)) {
      const file = `${MODULES_FOLDER}/${name}`;
      const found = await stat(join(projectDir, file)).catch(() => undefined);
      if (!found) dangling.push({ file, message: 'is a link to something that does not exist' });
      else present.push(file);
      if (found?.isDirectory()) folders.push(name);
    }
    const mounts = Object.fromEntries(present.map((path) => [`/${path}`, path]));
    const files = new ModuleFiles(projectDir, (await readMounts(projectDir, mounts)).map(readableByHelm), folders);
    files.skipped.push(...dangling);
    return files;
  }

  get all(): RootFile[] {
    return [...this.#byPath.values()];
  }

  /** For files that the bundle has, and the project does not. */
  add(contents: readonly (readonly [path: string, content: Buffer])[]): void {
    for (const [path, content] of contents) {
      this.#byPath.set(path, { path, file: path, content, executable: false, inLinkedFolder: false });
    }
  }

  remove(path: string): void {
    this.#byPath.delete(path);
  }

  refuse(file: string, message: string, field?: string): void {
    this.faults.push({ file, ...(field && { field }), message });
  }

  warn(file: string, message: string, field?: string): void {
    this.warnings.push({ file, ...(field && { field }), message });
  }

  get(path: string): RootFile | undefined {
    return this.#byPath.get(path);
  }

  under(dir: string): RootFile[] {
    return this.all.filter(({ path }) => path.startsWith(`${dir}/`));
  }

  /** A file's map: undefined if the file is missing or has a fault, which is noted. */
  yaml(file: string, { strictKeys = false } = {}): Values | undefined {
    const content = this.get(file)?.content;
    if (!content) return undefined;
    try {
      const text = textOf(content);
      const value = parseYaml(text, { yesAndNo: true, strictKeys }) ?? {};
      if (isMap(value)) return value;
      throw new ValuesError(`must be a YAML map, with lines such as "key: value", and is ${kindOf(value)}`);
    } catch (error) {
      if (!(error instanceof ValuesError)) throw error;
      this.refuse(file, error.message);
      return undefined;
    }
  }

  /** Reads a file of Hookline's own, such as `hookline.yaml`. */
  async parsed<Output>(file: string, schema: z.ZodType<Output>): Promise<Output | undefined> {
    const content = this.yaml(file, { strictKeys: true });
    return content && this.validated(file, schema, content);
  }

  /** What a schema makes of a file's content: undefined if it has faults, which are noted. */
  async validated<Output>(file: string, schema: z.ZodType<Output>, content: unknown): Promise<Output | undefined> {
    try {
      return await validate(file, schema, content);
    } catch (error) {
      if (!(error instanceof ProjectError)) throw error;
      this.faults.push(...error.faults);
      return undefined;
    }
  }

  /** Notes a file or folder that would be read if it were spelt as one of `names`. */
  checkSpelling(dir: string, names: readonly string[], severity: 'refuse' | 'warn' = 'refuse'): void {
    const loose = (name: string): string => name.toLowerCase().replace(/\.yml$/, '.yaml');
    const present = new Set(this.under(dir).map(({ path }) => path.slice(dir.length + 1).split('/')[0]!));
    for (const name of present) {
      const meant = names.find((known) => !present.has(known) && loose(known) === loose(name));
      if (meant) this[severity](`${dir}/${name}`, `is not read under this name: rename it to ${meant}`);
    }
  }
}

async function entriesOf(projectDir: string): Promise<string[]> {
  try {
    const names = await readdir(join(projectDir, MODULES_FOLDER));
    return names.filter((name) => !/^[.#]|~$|\.(bak|orig)$|^node_modules$/.test(name)).sort();
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return [];
    if (codeOf(error) !== 'ENOTDIR') throw error;
    throw new ProjectError([{ file: MODULES_FOLDER, message: 'must be a folder, with one module in each subfolder' }]);
  }
}

/** Helm reads only UTF-8. */
function readableByHelm(file: RootFile): RootFile {
  const needsDecoding = /\.(ya?ml|tpl)$/i.test(file.path) && !isUtf8(file.content);
  return needsDecoding ? { ...file, content: withoutBom(file.content) } : file;
}

function textOf(content: Buffer): string {
  if (content.length > MAX_YAML_BYTES) throw new ValuesError('is larger than 1 MiB: move bulky data into the chart');
  if (!isUtf8(content)) throw new ValuesError('is not saved as UTF-8: save it as that');
  return decodeText(content);
}
