import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { expect, onTestFinished, test, vi } from 'vitest';
import { hookEnvironment } from '../../engines/shell/common/environment.ts';
import { SERVICE_ACCOUNT } from '../../engines/shell/common/in-cluster-login.ts';
import { createWorkspace, removeWorkspace } from '../../engines/shell/common/workspace.ts';
import { createProject } from '../support/project.ts';
import { ensureProgram } from './support.ts';

/** Lays out `files` under /hooks, and gives a way to run a program as a hook is run. */
async function stage(files: Record<string, string | Buffer>, env: Record<string, string> = {}) {
  const paths = Object.keys(files).map((name) => ({ path: `hooks/${name}`, executable: true }));
  const workspace = await createWorkspace(
    { files: paths, mounts: ['/hooks'], namespace: 'shop' },
    { read: (path) => Buffer.from(files[path.slice('hooks/'.length)]!), jqScript: () => '' },
  );
  onTestFinished(() => removeWorkspace(workspace));
  writeFileSync(join(workspace.root, SERVICE_ACCOUNT, 'token'), 'the-token');
  writeFileSync(join(workspace.root, SERVICE_ACCOUNT, 'ca.crt'), rootCertificates[0]!);
  function run(program: string, ...args: string[]) {
    const options = { env: hookEnvironment({ env, awsCredentials: false }, workspace, workspace.dir) };
    const { stdout, stderr } = spawnSync(program, args, { ...options, cwd: join(workspace.root, 'hooks') });
    return `${stdout}${stderr}`.replaceAll(workspace.root, '@').trim();
  }
  return { workspace, run };
}

test("paths in the settings' env lead to the hooks, and URL paths stay", async () => {
  const env = { LIB: '/hooks/lib/a.sh', DIRS: '/usr/lib:/hooks/lib', STATE: '/hooks/state', ROUTE: '/hooks/deploy' };
  const { run } = await stage(
    { 'lib/a.sh': 'greet() { echo hello; }', a: 'source "$LIB"; greet >"$STATE"; echo $(<$STATE) $DIRS $ROUTE' },
    env,
  );
  expect(run('bash', 'a')).toBe('hello /usr/lib:@/hooks/lib /hooks/deploy');
});

test('a new file or folder directly under /hooks can be made, and read by another hook', async () => {
  const { run } = await stage({
    a: 'echo 1 >/hooks/last; mkdir -p /hooks/cache/x; LOCK=${LOCK:-/hooks/lock}; touch "$LOCK"; sort -o /hooks/a.db a',
    b: 'ls -d /hooks/last /hooks/cache/x /hooks/lock /hooks/a.db; echo /hooks/deploy | cat',
  });
  expect(run('bash', 'a')).toBe('');
  expect(run('bash', 'b')).toBe('@/hooks/a.db\n@/hooks/cache/x\n@/hooks/last\n@/hooks/lock\n/hooks/deploy');
});

test("a Python library outside the bundle finds the ServiceAccount, and the hook's sitecustomize still loads", async () => {
  const { run } = await stage({ 'lib/sitecustomize.py': 'print("mine")' }, { PYTHONPATH: '/hooks/lib' });
  const program = `import os, pathlib, shutil, ssl, sys
folder = sys.argv[1]
context = ssl.create_default_context(cafile=folder + "/ca.crt")
shutil.copy2(folder + "/token", "copy")
print(os.path.isfile(folder + "/token"), open("copy").read(), (pathlib.Path(folder) / "namespace").read_text(), context.cert_store_stats()["x509"])`;
  expect(run(await ensureProgram('python3', 'python'), '-c', program, SERVICE_ACCOUNT)).toBe(
    'mine\nTrue the-token shop 1',
  );
});

test('so does a Node library', async () => {
  const { run } = await stage({ a: '' });
  const program = `import { existsSync, readFileSync } from 'node:fs'; import { readFile } from 'node:fs/promises';
    const folder = process.argv[1];
    console.log([existsSync(folder), readFileSync(folder + '/token'), await readFile(folder + '/namespace')].join());`;
  expect(run(process.execPath, '--input-type=module', '-e', program, SERVICE_ACCOUNT)).toBe('true,the-token,shop');
});

test.each(['short', 'long'])('and a compiled program, from a %s temporary folder', async (length) => {
  const long = join((await createProject()).dir, 'x'.repeat(50));
  mkdirSync(long);
  vi.stubEnv('TMPDIR', length === 'long' ? long : '/tmp');
  onTestFinished(() => void vi.unstubAllEnvs());
  const program = Buffer.from(`\x7fELF\0${SERVICE_ACCOUNT}/token\0rest`);
  const { workspace, run } = await stage({ program });
  const copy = readFileSync(join(workspace.root, 'hooks/program'), 'latin1');
  expect([copy.length, run('cat', copy.split('\0')[1]!)]).toEqual([program.length, 'the-token']);
});
