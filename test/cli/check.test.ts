import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { hookline } from '../operate/support.ts';
import { createProject } from '../support/project.ts';
import { runCli } from './run-cli.ts';

const handler = (body: string) => `import { defineHandler } from 'hookline';
export default defineHandler({ ${body}, run() {} });`;

const GOOD = {
  'functions/greet.ts': handler(`on: {
    team: { watch: { apiVersion: 'v1', kind: 'Namespace' }, labels: 'team', changes: '.spec', finalizer: true },
    hourly: { schedule: '0 * * * *' },
    boot: { startup: true },
  }`),
};
const BAD = {
  'functions/a.ts': handler(`on: { tick: { schedule: 'soon \\u001b[2J' } }`),
  'functions/b.ts': 'export default {{',
};

test('lists the functions of the current folder, and writes nothing there', async () => {
  const { dir } = await createProject(GOOD);
  expect(await runCli(['check'], { cwd: dir })).toEqual({
    code: 0,
    stderr:
      'warning functions/greet.ts: on.team.finalizer: also gets deleted for an object that still exists, but no longer ' +
      'matches labels: to tell the two apart, compare event.data.reason with "unselected"\n',
    stdout: [
      'greet functions/greet.ts',
      '  team    watch v1 Namespace (labels: team; changes: .spec; finalizer: true)',
      '  hourly  schedule 0 * * * *',
      '  boot    startup',
      'ok: 1 function, 3 bindings\n',
    ].join('\n'),
  });
  expect(readdirSync(dir)).toEqual(['functions']);
});

test('reports every fault with its file and field, and exits 1', async () => {
  const { code, stderr } = await hookline('check', '--project', (await createProject(BAD)).dir);
  expect(code).toBe(1);
  expect(stderr).toMatch(/^functions\/a.ts: on.tick.schedule: .+\nfunctions\/b.ts: line 1: .+\n2 faults\n$/);
  expect(stderr).not.toContain('\u001b');
});

test.each([
  [GOOD, 0, { ok: true, faults: [], manifest: { functions: [{ name: 'greet' }] } }],
  [BAD, 1, { ok: false, faults: [{ file: 'functions/a.ts', field: 'on.tick.schedule' }, { file: 'functions/b.ts' }] }],
])('--json prints one document', async (files, expectedCode, expected) => {
  const { code, stdout } = await hookline('check', '--json', '--project', (await createProject(files)).dir);
  expect(JSON.parse(stdout)).toMatchObject(expected);
  expect(code).toBe(expectedCode);
});
