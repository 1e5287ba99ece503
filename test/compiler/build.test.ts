import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { buildProject, checkProject, formatFault, type ProjectError } from '../../project/index.ts';
import { manifestSchema } from '../../core/contract/manifest.ts';
import { createProject, type Files } from '../support/project.ts';
import { fastForward } from './fast-forward.ts';

const handler = (fields = '') => `import { defineHandler } from 'hookline';
export default defineHandler({ on: { boot: { startup: true } }, run() {}, ${fields} });\n`;

async function projectOf(files: Files) {
  const project = await createProject(files);
  onTestFinished(project.remove);
  const outDir = join(project.dir, 'out');
  const build = () => buildProject({ projectDir: project.dir, outDir });
  const faults = () =>
    build().then(
      () => [],
      (error: ProjectError) => error.faults.map(formatFault),
    );
  return { ...project, outDir, build, faults };
}

test('a dropped file is a function, and files that are not handlers are passed over', async () => {
  const others = ['lib/util.ts', '_shared.ts', '.#lock.ts', 'a.test.ts', 'types.d.ts', 'README.md', 'copySecret.ts~'];
  const project = await projectOf({
    'functions/copySecret.ts': handler(),
    'functions/renamed.js': handler("name: 'another'"),
    ...Object.fromEntries(others.map((name) => [`functions/${name}`, 'not code at all'])),
  });
  const { manifest, manifestPath, functionDirs } = await project.build();
  expect(manifest.functions.map(({ name }) => name)).toEqual(['another', 'copy-secret']);
  expect(manifestSchema.parse(JSON.parse(await readFile(manifestPath, 'utf8')))).toEqual(manifest);
  expect(existsSync(join(functionDirs.another!, 'index.mjs'))).toBe(true);
});

test('a project with no handlers builds', async () => {
  expect((await (await projectOf({})).build()).manifest.functions).toEqual([]);
});

test('settings come from the handler, then the config, then Hookline; bindings keep their order', async () => {
  const { build } = await projectOf({
    'hookline.config.ts':
      "export default { defaults: { timeout: '2m', memory: 256, retry: { attempts: 4, maxDelay: 60 } } };",
    'functions/a.ts': handler(`memory: 1024, retry: { attempts: 2 }, on: {
      z: { watch: { apiVersion: 'v1', kind: 'Secret' }, namespaces: ['a'], names: ['s'], labels: { b: '1', a: '2' }, changes: '.data | keys' },
      y: { watch: { apiVersion: 'example.com/v1', kind: 'Policy' } },
      x: { startup: true },
    }`),
  });
  expect((await build()).manifest.functions).toMatchObject([
    {
      memoryMb: 1024,
      maxConcurrency: 10,
      rules: [
        { apiGroups: [''], resources: ['secrets'], verbs: ['get'], resourceNames: ['s'], namespaces: ['a'] },
        { apiGroups: ['example.com'], resources: ['policies'], verbs: ['get'] },
      ],
      hooks: [
        {
          timeoutSeconds: 120,
          retry: { attempts: 2, firstDelaySeconds: 1, maxDelaySeconds: 60 },
          bindings: [{ name: 'z', labels: 'a=2,b=1' }, { name: 'y', resource: { plural: 'policies' } }, { name: 'x' }],
        },
      ],
    },
  ]);
});

test("a revision follows a handler's code and imports, and not its folder, line endings, comments or neighbours", async () => {
  const source = `import { word } from './lib/word.ts';\n${handler('run() { console.log(word); }')}`;
  const revisionOf = async (files: Files) => {
    const { dir } = await projectOf({
      'functions/a.ts': source,
      'functions/lib/word.ts': "export const word = 'a';",
      ...files,
    });
    return (await checkProject(dir)).manifest.functions[0]!.hooks[0]!.revision;
  };
  const original = await revisionOf({});
  expect(
    await revisionOf({
      'functions/a.ts': `\uFEFF// a note\n${source}`.replaceAll('\n', '\r\n'),
      'functions/b.ts': handler(),
    }),
  ).toBe(original);
  const wide = (text: string) => Buffer.from(`\uFEFF${text}`, 'utf16le');
  const savedAsUtf16 = { 'functions/a.ts': wide(source), 'functions/lib/word.ts': wide("export const word = 'a';") };
  expect(await revisionOf(savedAsUtf16)).toBe(original);
  expect(await revisionOf({ 'functions/lib/word.ts': "export const word = 'b';" })).not.toBe(original);
});

test('every fault of every file is reported at once, and nothing is written', async () => {
  const project = await projectOf({
    'hookline.config.ts': 'export default { defaults: { timout: 3 } };',
    'hookline.config.json': '{}',
    'functions/a.ts': handler("name: 'b', lane: 'one', timeout: 30000"),
    'functions/b.ts': handler(),
    'functions/c.TS': handler(),
    'functions/exits.ts': 'process.exit(0);',
    'functions/hooks.ts': handler(),
    'functions/imports.ts': "import a from 'absent'; a();",
    'functions/misspelt.ts': "import { defineHook } from 'hookline'; export default defineHook({});",
    'functions/syntax.ts': '\nconst a = ;',
    'functions/throws.ts': "console.log('noise');\n\nthrow new Error('boom');",
    'functions/util.ts': 'export const a = 1;',
  });
  expect(await project.faults()).toEqual([
    'functions/a.ts: lane: must be "object" or "single", not "one"',
    "functions/a.ts: timeout: is over Lambda's 900 seconds: shorten it, or set runOn: 'cluster'",
    'functions/b.ts: name: "b" is taken by functions/a.ts: give one of them another name',
    'functions/c.TS: is not read with this ending: rename it to end in .ts, in lower case',
    expect.stringMatching(/^functions\/exits.ts: exits/),
    'functions/hooks.ts: name: "hooks" is a reserved name: rename the file, or set name',
    'functions/imports.ts: line 1: Could not resolve "absent": install it with npm install absent',
    'functions/misspelt.ts: "hookline" has no export named defineHook: check the spelling',
    'functions/syntax.ts: line 2: Unexpected ";"',
    expect.stringMatching(/^functions\/throws.ts: line 3: throws when imported \(boom\)/),
    expect.stringMatching(/^functions\/util.ts: export default: must be defineAdmission.* or defineHandler/),
    'hookline.config.json: is not read under this name: rename it to hookline.config.ts',
    'hookline.config.ts: defaults.timout: is not a field: did you mean timeout?',
  ]);
  expect(existsSync(project.outDir)).toBe(false);
});

test('a package that is not installed is named with its file and the fix, whatever kind of function imports it', async () => {
  const using = (name: string, fields: string) => `import used from '${name}'; export default { ${fields} };`;
  const pods = "for: { apiVersion: 'v1', kind: 'Pod' }";
  const { faults } = await projectOf({
    'functions/controller.ts': using('@acme/absent/deep.js', `${pods}, reconcile: used`),
    'functions/conversion.ts': using('zod/absent', "crd: 'a.example.com', convert: used"),
    'functions/policy.ts': using('./lib/rules.ts', `${pods}, validate: used`),
    'functions/lib/rules.ts': "export { default } from 'absent';",
    'modules/web/hooks/values.ts': using('absent', 'run: used'),
  });
  expect(await faults()).toEqual([
    'functions/controller.ts: line 1: Could not resolve "@acme/absent/deep.js": install it with npm install @acme/absent',
    'functions/conversion.ts: line 1: Could not resolve "zod/absent": zod exports no such path',
    'functions/lib/rules.ts: line 1: Could not resolve "absent": install it with npm install absent',
    'modules/web/hooks/values.ts: line 1: Could not resolve "absent": install it with npm install absent',
  ]);
});

test('a package that the project lacks is a warning where the bundle builds without it', async () => {
  const { build } = await projectOf({
    'package.json': '{ "dependencies": { "quick-lru": "*" } }',
    'tsconfig.json': '{ "compilerOptions": { "paths": { "shapes": ["./lib/shapes.ts"] } } }',
    'lib/shapes.ts': 'export type Shape = string;',
    'node_modules/@types/typed/package.json': '{}',
    'functions/a.ts': `import unused from 'unused';
      import { Shape } from 'shapes';
      import { Typed } from 'typed';
      import limit from 'p-limit';
      import Cache from 'quick-lru';
      import { hash } from 'crypto';
      export default { on: { boot: { startup: true } }, run: () => import('caught').catch(() => [limit, Cache, hash]) };`,
  });
  expect((await build()).warnings.map(({ file, message }) => `${file}: ${message}`)).toEqual([
    'functions/a.ts: imports unused, which is not installed: run npm install unused',
    expect.stringMatching(/^functions\/a.ts: imports p-limit, which is not in package.json.* npm install p-limit$/),
    'functions/a.ts: imports caught, which is not installed: run npm install caught',
  ]);
});

test('a finalizer with a selector is no warning once the code looks at the reason', async () => {
  const on = "on: { a: { watch: { apiVersion: 'v1', kind: 'Pod' }, when: '.spec.x', finalizer: true } }";
  const { build } = await projectOf({
    'functions/a.ts': `export default { ${on}, run() { /* 'unselected' */ } };`,
    'functions/b.ts': `export default { ${on}, run: ({ data }) => data.reason === 'deleted' };`,
  });
  expect((await build()).warnings).toMatchObject([{ file: 'functions/a.ts', field: 'on.a.finalizer' }]);
});

test('a handler that never finishes loading is stopped', async () => {
  const { faults } = await projectOf({ 'functions/a.ts': 'for (;;);' });
  expect(await fastForward(faults)).toEqual([expect.stringContaining('is still loading after 10 s')]);
});

test('what is valid and can hardly be meant is a warning', async () => {
  const on = `on: {
    a: { watch: { apiVersion: 'v1', kind: 'Pod' }, events: ['added'], changes: '.spec' },
    b: { watch: { apiVersion: 'batch/v1beta1', kind: 'CronJob' } },
    c: { watch: { apiVersion: 'apps/v1', kind: 'Rollout' } },
    d: { watch: { apiVersion: 'v1', kind: 'Pod' }, namespaces: ['a'], finalizer: true },
  }, rules: [{ apiGroups: [''], resources: ['secrets'], verbs: ['delete'], namespaces: ['a'] }]`;
  const { warnings, manifest } = await (await projectOf({ 'functions/a.ts': handler(on) })).build();
  expect(warnings.map(({ field }) => field)).toEqual([
    'on.a.changes',
    'on.b.watch.apiVersion',
    'on.c.watch.apiVersion',
    'on.d.finalizer',
  ]);
  // It must outlive any one namespace.
  expect(manifest.functions[0]!.rules.at(-1)).toEqual({
    apiGroups: [''],
    resources: ['pods'],
    verbs: ['get', 'patch'],
  });
});
