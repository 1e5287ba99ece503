import { readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { init } from '../../cli/init/init.ts';
import { createProject } from '../support/project.ts';
import { CHECKOUT } from './support.ts';

afterEach(() => vi.restoreAllMocks());

async function printedBy(project, json = false) {
  const log = vi.spyOn(console, 'log').mockImplementation(() => {});
  await init({ project, json });
  return log.mock.calls.at(-1)[0];
}

test('a new folder gets a whole project, which depends on this very copy of Hookline', async () => {
  const project = join((await createProject()).dir, 'new/ops');
  expect(await printedBy(project)).toMatch(/npm install .*\n +npm test .*\n.*dev.*\n.*cdk deploy/);
  expect(statSync(join(project, 'hooks/welcome.sh')).mode & 0o100).toBeTruthy();
  const { dependencies } = JSON.parse(readFileSync(join(project, 'package.json'), 'utf8'));
  expect(resolve(project, dependencies.hookline.replace(/^file:/, ''))).toBe(CHECKOUT);
  expect(JSON.parse(await printedBy(project, true))).toMatchObject({ written: [], kept: { length: 10 } });
});

test('no file is overwritten, nor written through a link, and what the kept ones lack is said', async () => {
  const own = {
    'package.json': '{}',
    'cdk.json': '{"app": "own"}',
    '.gitignore': 'node_modules',
    'functions/hello.ts': '',
  };
  const { dir } = await createProject(own);
  symlinkSync('elsewhere.ts', join(dir, 'hookline.config.ts'));

  const printed = await printedBy(dir);
  for (const [path, text] of Object.entries(own)) expect(readFileSync(join(dir, path), 'utf8')).toBe(text);
  expect(readdirSync(dir)).not.toContain('elsewhere.ts');
  expect(printed).toMatch(
    /npm pkg set scripts.test.*\ncdk.json names another app.*\nAdd to .gitignore: cdk.out\/ .hookline\/ .env.\*$/,
  );
});

test("a file in a folder's place stops it before any file is written", async () => {
  const { dir } = await createProject({ test: 'a script' });
  await expect(printedBy(dir)).rejects.toThrow(`${join(dir, 'test')} must be a folder`);
  expect(readdirSync(dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile())).toHaveLength(1);
});

test('the lockfile names no registry', () => {
  expect(readFileSync(join(CHECKOUT, 'package-lock.json'), 'utf8')).not.toContain('"resolved"');
});
