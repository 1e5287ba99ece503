import { execFileSync } from 'node:child_process';
import { afterEach, expect, test, vi } from 'vitest';
import { UserError } from '../../core/lib/user-error.ts';
import { explain } from '../../cli/explain.ts';
import { createProgram, programFor } from '../../cli/main.ts';
import { startProgress } from '../../cli/progress.ts';
import { painterFor } from '../../cli/terminal.ts';
import { KubeError } from '../../core/kube/errors.ts';

afterEach(() => void (vi.useRealTimers(), vi.unstubAllEnvs()));

const allOf = (command) => [command, ...command.commands.flatMap(allOf)];
const pathOf = (command) => (command.parent ? `${pathOf(command.parent)} ` : '') + command.name();

function helpOf(command) {
  let text = '';
  command.configureOutput({ writeOut: (part) => (text += part) }).outputHelp();
  return text;
}

test.each([
  ['--version', true],
  ['check --version', true],
  ['dlq list -V', true],
  ['modules outdated --version', true],
  ['modules add a --repository b --version 1.0.0', false],
  ['modules update a --version=1.0.0', false],
])("hookline %s prints Hookline's version: %s", (line, prints) => {
  const words = line.split(' ');
  const program = programFor(words).configureOutput({ writeOut() {} });
  for (const command of allOf(program)) command.exitOverride().action(() => {});
  const parse = () => program.parse(words, { from: 'user' });
  if (prints) expect(parse).toThrow(program.version());
  else expect(parse).not.toThrow();
});

/** What the parser says of these words. No command runs. */
function complaintAbout(words: string[]) {
  let text = '';
  const program = createProgram();
  for (const command of allOf(program)) {
    command.exitOverride().configureOutput({ writeErr: (part) => (text += part) });
    if (command.commands.length === 0) command.action(() => {});
  }
  try {
    program.parse(words, { from: 'user' });
  } catch {
    return text;
  }
}

test.each(allOf(createProgram()).map((command) => [pathOf(command), command]))(
  '%s has examples that parse',
  (path, command) => {
    const examples = [...helpOf(command).matchAll(/^ {2}(hookline [^|>\n]*)/gm)].map(([, line]) => line.trim());
    expect(examples.filter((line) => line.startsWith(path))).not.toEqual([]);
    for (const line of examples) {
      const words = line
        .replace(/--project \S+/, '--project .')
        .replaceAll("'", '')
        .split(/ +/);
      expect(complaintAbout(words.slice(1)), line).toBeUndefined();
    }
  },
);

test.each([
  ['docter', 'Did you mean doctor?'],
  ['dlq lsit', 'Did you mean list?'],
  ['dev --dryrun', 'Did you mean --dry-run?)\nRun hookline dev --help'],
  ['check --project no/such', 'There is no such folder'],
  ['dev --aws-endpoint 127.0.0.1:1', 'Write a URL such as'],
  ['dev --dry-run --aws-endpoint http://127.0.0.1:1', 'cannot be used with'],
  ['\u001b]0;x\u0007', "unknown command ']0;x'"],
])('%j is answered with %j', (line, answer) => {
  expect(complaintAbout(line.split(' '))).toContain(answer);
});

test('only a bug gets a stack trace, and an exit code of its own', () => {
  const refused = Object.assign(new Error('refused'), { code: 'ECONNREFUSED' });
  const fromAws = Object.assign(new Error('no'), { $metadata: {} });
  for (const error of [
    new UserError('no'),
    new KubeError({ message: 'no' }),
    fromAws,
    new Error('no', { cause: refused }),
  ]) {
    expect(explain(error)).toEqual({ text: 'error: no', exitCode: 1 });
  }
  expect(explain(new TypeError('oops'))).toEqual({ text: expect.stringMatching(/oops\n +at /), exitCode: 70 });
});

test('a package that is not installed is named, with the fix', () => {
  const script = "import('not-installed').catch(({ code, message }) => console.log(JSON.stringify({ code, message })))";
  const error = Object.assign(
    new Error(),
    JSON.parse(execFileSync(process.execPath, ['--eval', script], { encoding: 'utf8' })),
  );
  expect(explain(error)).toEqual({
    text: 'error: This command needs the package not-installed. Run: npm install',
    exitCode: 1,
  });
});

test('colour needs a terminal, and no NO_COLOR', async () => {
  const { hasColors } = (await import('node:tty')).WriteStream.prototype;
  for (const name of ['FORCE_COLOR', 'NO_COLOR', 'CI', 'NODE_DISABLE_COLORS']) vi.stubEnv(name, undefined);
  vi.stubEnv('TERM', 'xterm-256color');
  const painted = (isTTY: boolean) => painterFor({ isTTY, hasColors })('red', 'x');
  expect([painted(true), painted(false)]).toEqual(['\u001b[31mx\u001b[39m', 'x']);
  vi.stubEnv('NO_COLOR', '1');
  expect(painted(true)).toBe('x');
});

test('progress shows on a terminal once the work is slow, and leaves nothing behind', () => {
  vi.useFakeTimers();
  vi.stubEnv('TERM', 'xterm');
  const shown = (isTTY: boolean, ms: number) => {
    const write = vi.fn();
    const progress = startProgress('Building', { isTTY, write });
    vi.advanceTimersByTime(ms);
    progress.stop();
    return write.mock.calls.join('').split('\r\u001b[K');
  };
  expect([shown(true, 2000), shown(true, 500), shown(false, 2000)]).toEqual([
    ['', 'Building… 1 s', 'Building… 2 s', ''],
    [''],
    [''],
  ]);
});
