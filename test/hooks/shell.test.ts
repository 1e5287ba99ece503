import { spawnSync } from 'node:child_process';
import { symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { ConfigReader } from '../../engines/shell/build/config-reader.ts';
import { fileTreeOf } from '../../engines/shell/build/file-tree.ts';
import { removeFolder } from '../../engines/shell/common/workspace.ts';
import { findProgram } from '../../core/process/programs.ts';
import { createProject } from '../support/project.ts';
import { ensureProgram } from './support.ts';

let workspace, project, realJq;

beforeAll(async () => {
  [realJq, project] = await Promise.all([ensureProgram('jq'), createProject({ 'two.json': '1 2', 'filter.jq': '.a' })]);
  const tree = await fileTreeOf([], [], 'default');
  // Staged as on a machine without jq.
  vi.stubEnv('PATH', '');
  workspace = await new ConfigReader(tree).workspace();
  vi.unstubAllEnvs();
  await symlink(findProgram('bash'), join(workspace.dir, 'bin/bash'));
});
afterAll(() => removeFolder(workspace.dir));

async function runHook(contexts, body, PATH = process.env.PATH) {
  await project.write({ context: JSON.stringify(contexts) });
  const env = { PATH, FRAMEWORK_DIR: workspace.root, BINDING_CONTEXT_PATH: join(project.dir, 'context') };
  const script = `source "$FRAMEWORK_DIR/shell_lib.sh"\n${body}\nhook::run "$@"`;
  const { status, stdout, stderr } = spawnSync('bash', ['--norc', '-c', script], { env, encoding: 'utf8' });
  return { status, lines: stdout.split('\n').slice(0, -1), stderr };
}
const defining = (...names) =>
  names.map((name) => `${name}() { echo "$BINDING_CONTEXT_CURRENT_INDEX ${name}"; }`).join('\n');
const event = (watchEvent, binding = 'b') => ({ binding, type: 'Event', watchEvent });

describe('the framework', () => {
  const K = '__on_kubernetes::b';
  const WATCH = [{ binding: 'b', type: 'Synchronization' }, event('Added'), event('Modified'), event('Deleted')];
  const OTHERS = [
    { binding: 'onStartup' },
    { binding: 'b', type: 'Group', groupName: 'g' },
    { binding: 'b', type: 'Schedule' },
    { binding: 'b' },
  ];

  test.each([
    [
      WATCH,
      [`${K}::synchronization`, `${K}::added`, `${K}::modified`, `${K}::deleted`],
      [`${K}::added_or_modified`, K],
    ],
    [WATCH, [K, `${K}::added_or_modified`, `${K}::added_or_modified`, K], []],
    [OTHERS, ['__on_startup', '__on_group::g', '__on_schedule::b', '__main__'], [K]],
    [[event('Added', 'say echo')], ['__main__'], []],
  ])('calls only the best function for each context (%#)', async (contexts, called, others) => {
    const { lines } = await runHook(contexts, defining(...called, ...others, '__main__'));
    expect(lines).toEqual(called.map((name, index) => `${index} ${name}`));
  });

  test('each call has a subshell, and a failure ends the hook with a traceback', async () => {
    const body = `n=0; fail() { return 7; }
      __main__() { n=$((n + 1)); echo "$n $BINDING_CONTEXT_CURRENT_BINDING"; context::has binding || exit 0; fail; echo never; }`;
    expect(await runHook([{}, { binding: 'b' }, {}], body)).toEqual({
      status: 7,
      lines: ['1 unknown', '1 b'],
      stderr: expect.stringMatching(/^Traceback[^]* in __main__\nStatus 7 from: .*\n$/),
    });
    expect(await runHook([event('Deleted')], '')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(`${K}::deleted, ${K}, __main__`),
    });
  });

  test('reads values by path', async () => {
    const context = { 'web-pods': [{ 'a.b/c': 'x y', no: false, yes: true, nothing: null }] };
    const body = `say() { if "$@"; then echo yes; else echo no; fi; }
      __main__() {
        context::get "web-pods.0.'a.b/c'"; context::get 'web-pods.0."a.b/c"'; context::get web-pods.1.no; context::get --required web-pods.0.no
        context::jq -r 'keys[]'; context::global::jq length
        say context::has web-pods.0.nothing; say context::has web-pods.1; say context::get --required web-pods.0.absent
        say context::is_true web-pods.0.yes; say context::is_false web-pods.0.no; say context::is_false absent; say context::is_null absent.too
      }`;
    const { lines, stderr } = await runHook([context], body);
    expect(lines.join()).toBe('x y,x y,null,false,web-pods,1,yes,no,no,yes,yes,no,yes');
    expect(stderr).toBe('The binding context has no web-pods.0.absent\n');
  });

  test("reads paths in jq's style", async () => {
    const context = { 'web-pods': [{ 'a.b[c]': 'x', n: 1, nothing: null }, { n: 2 }], list: [[7]] };
    const body = `say() { if "$@"; then echo yes; else echo no; fi; }
      __main__() {
        for path in 'web-pods[1].n' 'web-pods[].n' "web-pods.0['a.b[c]']" "web-pods.0.'a.b[c]'" 'list.0[0]' 'web-pods | length' \\
          'web-pods[-1].n' 'absent // "other"' '.list[0].0' 'web-pods[] | select(.n > 1) | .n'; do context::get "$path"; done
        say context::has 'web-pods[0].nothing'; say context::has 'web-pods[1].nothing'; say context::has 'absent[0].a'
        say context::is_true 'web-pods | length == 2'; say context::is_null 'list[3]'; context::get --required 'list[0][0]'
      }`;
    const { lines, stderr } = await runHook([context], body);
    expect([lines.join(), stderr]).toEqual(['2,1,2,x,x,7,2,2,other,7,2,yes,no,no,yes,yes,7', '']);
  });
});

describe('the stand-in for jq', () => {
  test('carries the framework on a machine that has only Bash', async () => {
    const body = '__on_kubernetes::b() { context::get watchEvent; }';
    expect(await runHook([event('Added')], body, join(workspace.dir, 'bin'))).toEqual({
      status: 0,
      lines: ['Added'],
      stderr: '',
    });
  });

  test('passes 64-bit integers through', () => {
    const input = '{"max":9223372036854775807,"odd":-9007199254740993}';
    const { stdout } = spawnSync(join(workspace.dir, 'bin/jq'), ['-rc', '.a = 1 | del(.a)'], {
      input,
      encoding: 'utf8',
    });
    expect(stdout).toBe(`${input}\n`);
  });

  test.each([
    [['-r', '.a, "", [1, {b: "c"}], " x "']],
    [['-j', '.a, 1, [2]']],
    [['-ce', '.missing']],
    [
      [
        '--slurpfile',
        's',
        'two.json',
        '--rawfile',
        'r',
        'two.json',
        '--arg',
        'a',
        '-x',
        '-n',
        '$s, $r, $a, env.WHO, $ENV.WHO',
      ],
    ],
    [['-s', 'add', 'two.json']],
    [['-rf', 'filter.jq']],
    [['-n', '$ARGS.positional', '--args', 'a', 'b']],
    [['.a | error']],
    [['.a |']],
    [['.', 'absent.json']],
  ])('does what jq %j does', (args) => {
    const [standIn, real] = [join(workspace.dir, 'bin/jq'), realJq].map((jq) => {
      const { status, stdout } = spawnSync(jq, args, {
        cwd: project.dir,
        input: '{"a":" é\\n"}',
        env: { WHO: 'me' },
        encoding: 'utf8',
      });
      return { status, stdout };
    });
    expect(standIn).toEqual(real);
  });
});
