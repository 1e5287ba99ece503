import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { kubeconfigText } from '../../local/cluster/kubeconfig.ts';
import { claimStateFolder, mayWriteKubeconfig, readState } from '../../local/state.ts';
import { createProject } from '../support/project.ts';

const version1 = readFileSync('test/fixtures/formats/dev-state-v1.json', 'utf8');

test('a state file of version 1 is read whole, and keeps its name', async () => {
  const { dir } = await createProject({ 'dev.json': version1 });
  expect(await readState(dir)).toEqual(JSON.parse(version1));
  expect(await claimStateFolder(dir)).toMatchObject({ deployment: 'hookline-dev-0a1b2c3d' });
});

test('new folders get different names, and keep themselves out of git', async () => {
  const { dir } = await createProject();
  const [one, other] = await Promise.all(['a/b', 'c'].map((name) => claimStateFolder(join(dir, name))));
  expect(one.deployment).not.toBe(other.deployment);
  expect(readFileSync(join(dir, 'a/b/.gitignore'), 'utf8')).toBe('*\n');
});

test.each([
  ['{ "version": 1', 'dev.json is damaged'],
  ['{ "version": 2 }', 'dev.json was written by a newer Hookline'],
])('the state %s is refused and left alone', async (content, message) => {
  const { dir } = await createProject({ 'dev.json': content });
  await expect(claimStateFolder(dir)).rejects.toThrow(message);
  expect(readFileSync(join(dir, 'dev.json'), 'utf8')).toBe(content);
});

test('a folder is held until it is released, but not by a process that has ended', async () => {
  const { pid } = spawnSync(process.execPath, ['--version']);
  const { dir } = await createProject({ [`dev.lock/${pid}-claim`]: '' });
  const { release } = await claimStateFolder(dir);
  await expect(claimStateFolder(dir)).rejects.toThrow(`Another hookline dev (process ${process.pid})`);
  await release();
  await expect(claimStateFolder(dir)).resolves.toBeDefined();
});

test('a suspended process keeps its folder, however old its claim is', async () => {
  const holder = spawn('sleep', ['600']);
  onTestFinished(() => void holder.kill('SIGKILL'));
  holder.kill('SIGSTOP');
  const claim = `dev.lock/${holder.pid}-claim`;
  const { dir } = await createProject({ [claim]: '' });
  for (const path of [claim, 'dev.lock']) utimesSync(join(dir, path), 0, 0);
  await expect(claimStateFolder(dir)).rejects.toThrow(`Another hookline dev (process ${holder.pid})`);
});

test("only dev's own kubeconfig is replaced", async () => {
  const own = kubeconfigText({ cluster: { server: 'https://127.0.0.1:1' }, user: {} });
  for (const kubeconfig of [own, stringify(parse(own))]) {
    expect(mayWriteKubeconfig((await createProject({ kubeconfig })).dir, undefined)).toBe(true);
  }
  const { dir } = await createProject({ kubeconfig: 'current-context: hookline-dev-eu\n' });
  expect(() => mayWriteKubeconfig(dir, undefined)).toThrow('which it did not write');
  expect(mayWriteKubeconfig(dir, join(dir, 'kubeconfig'))).toBe(false);
});

test('a file given as the state folder is named as the fault', async () => {
  const { dir } = await createProject({ notes: '' });
  await expect(claimStateFolder(join(dir, 'notes'))).rejects.toThrow('notes: it is a file. Name another folder');
});

test('a folder is not held by a killed process for which nobody has waited yet', async () => {
  // sleep inherits the child, and never waits for it.
  const parent = spawn('sh', ['-c', 'sleep 600 & echo $!; exec sleep 600']);
  onTestFinished(() => void parent.kill());
  const pid = Number(String((await once(parent.stdout, 'data'))[0]));
  const { dir } = await createProject({ [`dev.lock/${pid}-claim`]: '' });
  await expect(claimStateFolder(dir)).rejects.toThrow(`process ${pid}`);
  process.kill(pid, 'SIGKILL');
  await expect.poll(() => claimStateFolder(dir)).toBeDefined();
  expect(process.kill(pid, 0)).toBe(true);
});
