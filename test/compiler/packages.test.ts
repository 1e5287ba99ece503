import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readdirSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { buildProject, checkProject } from '../../project/index.ts';
import { createProject } from '../support/project.ts';

const handler = (imports: string, result: string, more = '') =>
  `${imports}\nexport default { on: { boot: { startup: true } }, ${more} run: () => ${result} };`;
const pkg = (folder: string, index: string, manifest = {}) => ({
  [`node_modules/${folder}/package.json`]: JSON.stringify({ main: 'index.js', ...manifest }),
  [`node_modules/${folder}/index.js`]: index,
});
const READ = "require('fs').readFileSync(__dirname + '/data.txt', 'utf8')";

/** Builds the project, deletes it, and runs the bundle of `functions/a.ts`. */
async function runBundleOf(projectDir: string) {
  const { functionDirs } = await buildProject({ projectDir, outDir: (await createProject()).dir });
  rmSync(projectDir, { recursive: true });
  const script = "import('./handler.mjs').then(({ default: { run } }) => console.log(JSON.stringify(run())))";
  const result = JSON.parse(
    execFileSync(process.execPath, ['--input-type=module', '-e', script], { cwd: functionDirs.a, encoding: 'utf8' }),
  );
  return { result, dir: functionDirs.a! };
}

test('packages that read their own files are shipped whole, each with its versions of what it needs', async () => {
  const { dir } = await createProject({
    ...pkg('first', `const data = ${READ}; exports['na' + 'mes'] = [data, require('sha' + 'red')];`, {
      dependencies: { shared: '1', absent: '1' },
    }),
    'node_modules/first/data.txt': 'one',
    ...pkg('shared', 'module.exports = 1;', { dependencies: { first: '1' } }),
    ...pkg('.store/node_modules/@acme/second', `module.exports = [${READ}, require('shared')];`, {
      dependencies: { shared: '2' },
    }),
    'node_modules/.store/node_modules/@acme/second/data.txt': 'two',
    ...pkg('.store/node_modules/shared', 'module.exports = 2;'),
    ...pkg(
      'modern',
      "import fs from 'fs'; export default fs.readFileSync(new URL('data.txt', import.meta.url), 'utf8');",
      {
        type: 'module',
      },
    ),
    'node_modules/modern/data.txt': 'three',
    ...pkg('careful', "module.exports = typeof __dirname === 'undefined' ? 'bundled' : __dirname;"),
    'functions/a.ts': handler(
      "import { names } from 'first'; import second from '@acme/second'; import modern from 'modern'; import careful from 'careful';",
      '[names, second, modern, careful]',
    ),
  });
  const link = join(dir, 'node_modules/@acme/second');
  mkdirSync(dirname(link));
  symlinkSync('../.store/node_modules/@acme/second', link);
  const bundle = await runBundleOf(dir);
  expect(bundle.result).toEqual([['one', 1], ['two', 2], 'three', 'bundled']);
  expect(readdirSync(join(bundle.dir, 'node_modules'))).toEqual(['@acme', 'first', 'modern', 'shared']);
});

test('a handler and a shipped package share one copy of what both import', async () => {
  const { dir } = await createProject({
    ...pkg(
      'whole',
      "module.exports = [__dirname, require('common'), require('common/data.json'), require('zod').ZodError];",
      {
        peerDependencies: { loose: '1', hookline: '1' },
      },
    ),
    ...pkg('common', 'module.exports = class {};'),
    'node_modules/common/data.json': '{}',
    ...pkg('loose', "export { default } from './part';"),
    'node_modules/loose/part.js': "export default 'bundled';",
    ...pkg('hookline', ''),
    'functions/a.ts': handler(
      `import whole from 'whole'; import Common from 'common'; import loose from 'loose'; import { ZodError } from 'zod';
      import data from 'common/data.json' with { type: 'json' };`,
      '[whole[1] === Common, whole[2] === data, new whole[3]([]) instanceof ZodError, loose]',
    ),
  });
  const bundle = await runBundleOf(dir);
  expect(bundle.result).toEqual([true, true, true, 'bundled']);
  expect(readdirSync(join(bundle.dir, 'node_modules'))).toEqual(['common', 'loose', 'whole', 'zod']);
});

test('a package that turns out to load only in a bundle stays there', async () => {
  const { dir } = await createProject({
    ...pkg('modern', "export { names } from 'common'; export const here = () => import.meta.dirname;", {
      type: 'module',
    }),
    ...pkg('common', "exports['na' + 'mes'.toString()] = 1;"),
    'functions/a.ts': handler("import { names, here } from 'modern';", '[names, typeof here()]'),
  });
  expect((await runBundleOf(dir)).result).toEqual([1, 'string']);
});

test('a package with native code is shipped with its binary', async () => {
  // The files are no real addons, so Node's refusal shows that it was asked to load each.
  const load = (path: string) => `exports.load = () => { try { require(${path}); } catch (e) { return e.code; } };`;
  const { dir } = await createProject({
    ...pkg('direct', load("'./addon.node'")),
    'node_modules/direct/addon.node': 'x',
    ...pkg('chosen', load("'chosen-' + 'linux-x64'.toString()"), { optionalDependencies: { 'chosen-linux-x64': '1' } }),
    ...pkg('chosen-linux-x64', '', { main: 'addon.node' }),
    'node_modules/chosen-linux-x64/addon.node': 'x',
    'functions/a.ts': handler("import a from 'direct'; import b from 'chosen';", '[a.load(), b.load()]'),
  });
  expect((await runBundleOf(dir)).result).toEqual(['ERR_DLOPEN_FAILED', 'ERR_DLOPEN_FAILED']);
});

test("a handler's files keep their paths and modes, and dev's secrets stay behind", async () => {
  const { dir } = await createProject({
    'templates/deep/page.txt': 'hello',
    'templates/.env.a': 'TOKEN=secret',
    'bin/tool': '#!/bin/sh',
    'functions/a.ts': handler(
      "import fs from 'node:fs';",
      "[fs.readFileSync('templates/deep/page.txt', 'utf8'), fs.readdirSync('templates')]",
      "files: ['./templates/', 'bin/tool'],",
    ),
  });
  chmodSync(join(dir, 'bin/tool'), 0o755);
  const bundle = await runBundleOf(dir);
  expect(bundle.result).toEqual(['hello', ['deep']]);
  expect(statSync(join(bundle.dir, 'bin/tool')).mode & 0o100).toBe(0o100);
});

test('files that cannot be shipped are faults', async () => {
  const { dir } = await createProject({
    'functions/a.ts': handler('', '1', "files: ['../up', '.', 'index.mjs'],"),
    'functions/b.ts': handler('', '1', "files: ['absent'],"),
  });
  const { faults } = await checkProject(dir).catch((error) => error);
  expect(faults.map(({ field, message }) => `${field}: ${message}`)).toEqual([
    expect.stringMatching(/^files\[0\]: must be a file or folder inside the project/),
    expect.stringMatching(/^files\[1\]: must be a file or folder inside the project/),
    expect.stringMatching(/^files\[2\]: has a name that the bundle uses itself/),
    expect.stringMatching(/^files: cannot be shipped: .*absent.* from the project folder/),
  ]);
});
