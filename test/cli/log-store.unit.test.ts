import { appendFileSync, mkdirSync, mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parseLine } from '../../core/process/log-lines.ts';
import { LogStore, readStoredLogs } from '../../local/log-store.ts';

function stateFolder() {
  const dir = mkdtempSync(join(tmpdir(), 'log-store-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  const errors: unknown[] = [];
  function open(maxFileBytes?: number) {
    const store = new LogStore(dir, { maxFileBytes, onError: (error) => errors.push(error) });
    onTestFinished(() => store.close());
    return store;
  }
  const messages = async () => (await readStoredLogs(dir)).map(({ line }) => JSON.parse(line).msg);
  return { dir, errors, open, messages };
}
const printed = (text: string) => parseLine({ origin: 'function', function: 'greet' }, text);
const record = (msg: string, time: number) =>
  JSON.stringify({ time: new Date(time).toISOString(), level: 'info', msg, function: 'greet' });

test("keeps a function's records and plain lines in a private file, but no metrics or watcher's lines", async () => {
  const { dir, open } = stateFolder();
  expect(await readStoredLogs(dir)).toEqual([]);
  const store = open();
  store.append(printed('plain'));
  store.append(printed(record('first', 1000)));
  store.append(printed('{"_aws":{}}'));
  store.append(parseLine({ origin: 'watcher' }, record('watching', 2000)));
  store.append(parseLine({ origin: 'dev', function: 'other' }, record('crashed', 3000)));
  expect(await readStoredLogs(dir)).toEqual([
    { functionName: 'greet', time: 1000, line: record('first', 1000) },
    { functionName: 'other', time: 3000, line: expect.stringContaining('"msg":"crashed"') },
    { functionName: 'greet', time: expect.any(Number), line: expect.stringContaining('"msg":"plain"') },
  ]);
  expect(statSync(join(dir, 'logs.jsonl')).mode & 0o777).toBe(0o600);
});

test('carries on after a writer that was killed in the middle of a line', async () => {
  const { dir, open, messages } = stateFolder();
  open().append(printed(record('before', 1)));
  appendFileSync(join(dir, 'logs.jsonl'), '{"time":');
  open().append(printed(record('after', 2)));
  expect(await messages()).toEqual(['before', 'after']);
});

test('keeps the newest lines, in two files at most', async () => {
  const { dir, open, messages } = stateFolder();
  const store = open(3 * record('0', 0).length);
  for (let index = 0; index < 10; index++) store.append(printed(record(String(index), index + 1)));
  expect(await messages()).toEqual(['6', '7', '8', '9']);
  expect(readdirSync(dir)).toHaveLength(2);
});

test('reports a file that cannot be written once, and recovers', async () => {
  const { dir, errors, open, messages } = stateFolder();
  mkdirSync(join(dir, 'logs.jsonl'));
  const store = open();
  for (const text of ['lost', 'lost too']) store.append(printed(text));
  rmSync(join(dir, 'logs.jsonl'), { recursive: true });
  store.append(printed('kept'));
  expect([errors.length, await messages()]).toEqual([1, ['kept']]);
});
