import { readFile, rm, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { RebuildCache } from '../../compiler/rebuild-cache.ts';
import { bundleUserCode } from '../../compiler/user-code.ts';
import { buildProject, type Build } from '../../project/index.ts';
import { createProject, type Files, type TestProject } from '../support/project.ts';

vi.mock('../../compiler/user-code.ts', { spy: true });

/** Each import of it leaves a line in `imports`. */
const handler = (name: string, top = '', fields = '') => `
import { appendFileSync } from 'node:fs';
appendFileSync(${JSON.stringify(join(project.dir, 'imports'))}, '${name}\\n');
${top}
export default { on: { start: { startup: true } }, run() {}, ${fields} };`;
const word = (text: string) => `export const word = '${text}';`;
const uses = (from: string) => `import { word } from '${from}'; console.log(word);`;

const cache = new RebuildCache();
let project: TestProject;
let last: Build | undefined;

/** Which functions the build after these changes bundles, imports, and gives a new folder. */
async function save(files: Files) {
  await project.write({ ...files, imports: '' });
  // A file that is as new as the build is bundled once more by the next.
  await sleep(30);
  vi.mocked(bundleUserCode).mockClear();
  const before = last?.functionDirs ?? {};
  last = await buildProject({ projectDir: project.dir, outDir: join(project.dir, 'out'), cache });
  const inLine = (names: string[]) => names.sort().join(' ');
  return {
    bundled: inLine(vi.mocked(bundleUserCode).mock.calls.map(([, file]) => /(\w+)\.ts$/.exec(file)![1]!)),
    imported: inLine((await readFile(join(project.dir, 'imports'), 'utf8')).match(/\w+/g) ?? []),
    changed: inLine(Object.keys(last.functionDirs).filter((name) => last!.functionDirs[name] !== before[name])),
  };
}
const only = (names: string) => ({ bundled: names, imported: names, changed: names });
const shipped = (name: string, path = 'handler.mjs') => readFile(join(last!.functionDirs[name]!, path), 'utf8');
const specOf = (name: string) => last!.manifest.functions.find((spec) => spec.name === name)!;

beforeAll(async () => void (project = await createProject()));
afterAll(() => project.remove());

test('a build does only what the changes since the last call for', async () => {
  const shared = { 'functions/a.ts': handler('a', uses('../lib/word')), 'lib/word.js': word('first') };
  expect(await save({ ...shared, 'functions/b.ts': handler('b') })).toEqual(only('a b'));
  expect(await save({})).toEqual(only(''));

  // A handler's rights, then an import that two share.
  const rules = `rules: [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }]`;
  expect(await save({ 'functions/b.ts': handler('b', '', rules) })).toEqual(only('b'));
  expect(specOf('b').rules).toMatchObject([{ resources: ['pods'] }]);
  expect(await save({ 'functions/c.ts': handler('c', uses('../lib/word')) })).toEqual(only('c'));
  expect(await save({ 'lib/word.js': word('second') })).toEqual(only('a c'));

  // A failed build forgets neither what was wrong nor what else had changed.
  await expect(save({ 'functions/b.ts': 'export default {', 'functions/c.ts': handler('c') })).rejects.toThrow('b.ts');
  await expect(save({})).rejects.toThrow('b.ts');
  expect(await save({ 'functions/b.ts': null })).toEqual({ ...only(''), changed: 'c' });
  expect(Object.keys(last!.functionDirs)).toEqual(['a', 'c']);

  // A new file takes the place of an imported one, and goes again.
  expect(await save({ 'lib/word.ts': word('third') })).toEqual(only('a'));
  expect(await shipped('a')).toContain('third');
  expect(await save({ 'lib/word.ts': null })).toEqual(only('a'));

  // The configuration changes every function, and no code.
  const config = { 'hookline.config.ts': 'export default { defaults: { timeout: 77 } };' };
  expect(await save(config)).toEqual({ bundled: 'config', imported: '', changed: 'a c' });
  expect(specOf('a').hooks[0]!.timeoutSeconds).toBe(77);
  expect(await save({ 'hookline.config.ts': null })).toEqual({ ...only(''), changed: 'a c' });
  expect(await save({ 'functions/c.ts': null, 'package.json': '{}' })).toEqual({ ...only(''), bundled: 'a' });

  // A package, and what decides where an import leads.
  const installed = { 'node_modules/words/index.js': word('packaged'), 'node_modules/words/other.js': word('other') };
  await save({ ...installed, 'functions/a.ts': handler('a', uses('words')) });
  await save({ 'node_modules/words/package.json': '{ "main": "other.js" }' });
  expect(await shipped('a')).toContain('other');
  await save({ 'tsconfig.json': '{ "extends": "./lib/base" }', 'lib/base.json': '{}' });
  await save({ 'lib/base.json': '{ "compilerOptions": { "paths": { "words": ["./word.js"] } } }' });
  expect(await shipped('a')).toContain('second');

  // A link, and a file that is shipped as it is.
  const link = join(project.dir, 'lib/link.js');
  await symlink('word.js', link);
  await save({ 'functions/a.ts': handler('a', uses('../lib/link.js'), `files: ['page']`), 'page/index': 'old' });
  expect(await save({ 'page/index': 'new' })).toEqual({ ...only(''), changed: 'a' });
  expect(await shipped('a', 'page/index')).toBe('new');
  await rm(link);
  await symlink('next.js', link);
  await save({ 'lib/next.js': word('linked') });
  expect(await shipped('a')).toContain('linked');
});
