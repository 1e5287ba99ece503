import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import type { BundleFile } from '../../compiler/programs.ts';
import { bundleUserCode, codeFiles } from '../../compiler/user-code.ts';
import { writeFiles } from '../../core/lib/files.ts';
import { createProject } from '../support/project.ts';

test('a package that is shipped whole gets all that it would have got inside the bundle', async () => {
  const { dir } = await createProject({
    'node_modules/whole/package.json': '{}',
    'node_modules/whole/index.js': "module.exports = [__dirname, require('unlisted'), require('./dist/main.js')];",
    'node_modules/whole/dist/main.js': "module.exports = require('./node_modules/vendored/index.js');",
    'node_modules/whole/dist/node_modules/vendored/index.js': 'module.exports = 1;',
    'node_modules/whole/node_modules/unused/index.js': '',
    'node_modules/unlisted/index.js': 'module.exports = 2;',
    'a.ts': "export { default } from 'whole';",
  });
  const { shipped } = await bundleUserCode(dir, 'a.ts');
  expect(shipped.packages.map(({ path }) => path).sort()).toEqual([
    'node_modules/unlisted/index.js',
    'node_modules/whole/dist/main.js',
    'node_modules/whole/dist/node_modules/vendored/index.js',
    'node_modules/whole/index.js',
    'node_modules/whole/package.json',
  ]);
});

const esm = (index: string) => ({ 'node_modules/it/index.js': `${index}; export default import.meta.dirname;` });

test.each<[string, Record<string, string>, boolean]>([
  ['a file by its whole name', esm("import './lib/index.js'; import 'dep'; import 'dep/part.js'"), true],
  ['JSON with its type', esm("import './package.json' with { type: 'json' }"), true],
  ['a package that has a build for bundlers too', esm("import 'dual/part'"), true],
  ['a file without its extension', esm("import './lib/index'"), false],
  ['a folder', esm("import './lib'"), false],
  ["another package's file without its extension", esm("import 'dep/part'"), false],
  ['a package that needs a bundler', esm("import 'dep/loose.js'"), false],
  ['JSON without its type', esm("import './package.json'"), false],
  ['hookline', esm("import 'hookline'"), false],
  [
    'hookline with require',
    { 'node_modules/it/index.js': "exports.default = [__dirname, require('hookline')];" },
    false,
  ],
])('a package that imports %s is shipped only if Node can load it there', async (_, files, isShipped) => {
  const { dir } = await createProject({
    'node_modules/it/package.json': '{}',
    'node_modules/it/lib/index.js': '',
    'node_modules/dep/index.js': '',
    'node_modules/dep/part.js': '',
    'node_modules/dep/loose.js': "import './part';",
    'node_modules/dual/package.json': '{ "exports": { "./part": { "module": "./loose.js", "default": "./node.js" } } }',
    'node_modules/dual/loose.js': "import './node';",
    'node_modules/dual/node.js': '',
    'a.ts': "export { default } from 'it';",
    ...files,
  });
  const { code, shipped } = await bundleUserCode(dir, 'a.ts');
  expect([shipped.packages.length > 0, shipped.code !== code]).toEqual([isShipped, isShipped]);
});

test('the hooks of modules each keep their version of a package, and share one that is the same', async () => {
  const versions = { a: 1, b: 2, c: 1 };
  const { dir } = await createProject(
    Object.fromEntries(
      Object.entries(versions).flatMap(([name, version]) => [
        [`modules/${name}/node_modules/it/index.js`, `module.exports = __dirname && ${version};`],
        [`modules/${name}/hooks/hook.ts`, "import version from 'it'; console.log(String(version));"],
      ]),
    ),
  );
  const files = new Map<string, BundleFile>();
  for (const name of Object.keys(versions))
    for (const file of codeFiles(await bundleUserCode(dir, `modules/${name}/hooks/hook.ts`), `${name}.mjs`))
      files.set(file.path, file);
  const out = await createProject({ 'all.mjs': "import './a.mjs'; import './b.mjs'; import './c.mjs';" });
  await writeFiles(out.dir, [...files.values()]);
  expect(execFileSync(process.execPath, ['all.mjs'], { cwd: out.dir, encoding: 'utf8' })).toBe('1\n2\n1\n');
  expect([...files.keys()].filter((path) => path.endsWith('it/index.js'))).toHaveLength(2);
});
