import { existsSync } from 'node:fs';
import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { chmod, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { portabilityWarnings } from '../../engines/shell/build/portability.ts';
import { withUnixText } from '../../engines/shell/build/unix-text.ts';
import { buildProject, checkProject, formatFault } from '../../project/index.ts';
import { fastForward } from '../compiler/fast-forward.ts';
import { CHECKOUT, configFile, ensureProgram, hook, hookProject, v1 } from './support.ts';

const BOOT = hook({ onStartup: 1 });
const script = (body) => `#!/usr/bin/env bash\n${body}\n`;
const target = (settings) => ({ section: 'hooks', settings, has: () => false });
const hooksOf = ({ manifest }) => manifest.functions[0].hooks;

test('finds executables in byte order, and says which scripts it left', async () => {
  const never = script('exit 1');
  const notHooks = ['lib/a', 'x/lib/a', '.hidden', '.dir/a', 'README', 'a.md', 'a.yml', 'a.sh~', 'a.sh.bak', '#a.sh#'];
  const { dir } = await hookProject(
    {
      ...Object.fromEntries(notHooks.map((name) => [`hooks/${name}`, never])),
      'hooks/b.sh': `${BOOT}source /hooks/common/functions.sh; kubectl apply -f template.yaml`,
      'hooks/Z': BOOT,
      'hooks/a/deep one': BOOT,
      'hooks/common/functions.sh': BOOT,
      'hooks/forgotten.sh': BOOT,
      'hooks/deploy/rbac.yaml': 'kind: ClusterRole',
      'hooks/template.yaml': 'kind: Role',
      'hooks/..data/mounted': BOOT,
    },
    ['hooks/common/functions.sh', 'hooks/forgotten.sh', 'hooks/..data/mounted'],
  );
  await symlink('..data/mounted', join(dir, 'hooks/mounted'));
  await symlink('a', join(dir, 'hooks/linked-folder'));
  await symlink('.', join(dir, 'hooks/loop'));
  const result = await checkProject(dir);
  expect(hooksOf(result).map(({ name }) => name)).toEqual(['Z', 'a/deep one', 'b.sh', 'mounted']);
  expect(result.skipped.map(formatFault)).toEqual([
    'hooks/common/functions.sh: is not executable',
    'hooks/forgotten.sh: is not executable',
    'hooks/deploy/rbac.yaml: grants nothing, since only hooks/*rbac*.yaml is read for rights',
  ]);
  expect(result.warnings.map(formatFault)).toEqual([expect.stringMatching(/^hooks\/forgotten.sh: .*chmod \+x/)]);
});

test('a folder without hooks makes no function', async () => {
  const { dir } = await hookProject({ 'hooks/README.md': '' });
  expect((await checkProject(dir)).manifest.functions).toEqual([]);
});

test("--config runs in hooks/ with the user's variables, and out of reach of their cluster", async () => {
  const { dir } = await hookProject({
    'hooks/sub/a': script(`[[ $PWD == */hooks && -z $BINDING_CONTEXT_PATH ]] && grep -q no-cluster "$KUBECONFIG" &&
      echo "{schedule: [{crontab: '$WHEN'}]}"`),
    'hooks/b': hook(v1({ onStartup: 1, settings: { executionMinInterval: '5m' } })),
    'hookline.config.ts': configFile({
      env: { WHEN: '@daily' },
      timeout: '2m',
      overrides: { 'sub/a': { retry: { attempts: 'forever' } } },
    }),
  });
  expect(hooksOf(await checkProject(dir))).toMatchObject([
    { name: 'b', timeoutSeconds: 150, retry: { attempts: 13 } },
    { name: 'sub/a', timeoutSeconds: 120, retry: { attempts: 990 }, bindings: [{ schedule: '@daily' }] },
  ]);
});

test('warns of a Python hook without an image, and not of its in-cluster login', () => {
  const content = Buffer.from('#!/usr/bin/env python3\nconfig.load_incluster_config()');
  expect(portabilityWarnings({ path: 'hooks/a', file: 'hooks/a', content }, true, target({})).map(formatFault)).toEqual(
    [expect.stringMatching(/line 1: .* has no python3: set hooks.image/)],
  );
});

test('in the cluster, warns only of what the default image lacks', () => {
  const file = { path: 'hooks/a', file: 'hooks/a', content: Buffer.from(script('diff <(find .) a\ncurl orders')) };
  const warnings = (pod) => portabilityWarnings(file, true, target({ runOn: 'cluster', pod })).map(formatFault);
  expect(warnings({})).toEqual([expect.stringMatching(/line 3: .* has no curl: .* hooks.pod.image/)]);
  expect(warnings({ image: 'own' })).toEqual([]);
});

test('scripts and what they source lose a BOM and Windows line ends, and data does not', () => {
  const texts = {
    'hooks/a': '#!/bin/bash\n[[ -f x ]] && source "$(dirname "$0")/lib/names"\n',
    'hooks/lib/names': 'NAME=a\n  . /hooks/lib/more.env # the rest\n',
    'hooks/lib/more.env': 'MORE=b\n',
    'hooks/lib/b.sh': 'cat lib/motd\n',
    'hooks/lib/motd': 'hello\n',
  };
  for (const lineEnd of ['\r\n', '\r']) {
    const saved = (text) => `\uFEFF${text.replaceAll('\n', lineEnd)}`;
    const files = Object.entries(texts).map(([path, text]) => ({ path, content: Buffer.from(saved(text)) }));
    const read = Object.fromEntries(withUnixText(files).map(({ path, content }) => [path, String(content)]));
    expect(read).toEqual({ ...texts, 'hooks/lib/motd': saved('hello\n') });
  }
});

test('warns, with the line, of what Lambda lacks', async () => {
  const body = [
    '# find it',
    'echo "find | xargs" \'<(x)\'; tar=1',
    'n=$(find . | wc -l)',
    'while read -r a; do :; done < <(ls)',
    'find .',
  ];
  const { dir, write } = await hookProject({ 'hooks/a': BOOT, 'hooks/lib/b.sh': body.join('\n') });
  const warnings = async () => (await checkProject(dir)).warnings.map(formatFault);
  const devFd = expect.stringMatching(/^hooks\/lib\/b.sh: line 4: .*no \/dev\/fd/);
  expect(await warnings()).toEqual([expect.stringMatching(/^hooks\/lib\/b.sh: line 3: .* has no find/), devFd]);
  await write({ 'hookline.config.ts': configFile({ image: 'image' }), 'image/Dockerfile': 'FROM scratch' });
  expect(await warnings()).toEqual([devFd]);
  await write({ 'hookline.config.ts': configFile({ runOn: 'cluster' }) });
  expect(await warnings()).toEqual([]);
  await write({ 'hookline.config.ts': configFile({ files: { '/usr/local/bin/find': 'image/Dockerfile' } }) });
  expect(await warnings()).toEqual([devFd]);
});

test('warns of a sourced file that only the old image had', async () => {
  const lines = [
    'source /shell_lib.sh',
    '. /etc/os-release',
    'source /hooks/$NAME',
    '. "/opt/ops.sh"',
    'source /hooks/A',
  ];
  const { dir, write } = await hookProject({ 'hooks/a': BOOT + lines.join('\n'), 'ops.sh': '' });
  const warnings = async () => (await checkProject(dir)).warnings.map(formatFault);
  const misspelt = expect.stringMatching(/\/hooks\/A is not in the bundle: check the path/);
  expect(await warnings()).toEqual([expect.stringMatching(/line 11: \/opt\/ops.sh .* hooks.files/), misspelt]);
  await write({ 'hookline.config.ts': configFile({ files: { '/opt/ops.sh': 'ops.sh' } }) });
  expect(await warnings()).toEqual([misspelt]);
});

test('a revision follows the hook and the libraries, and the bundle follows a chmod too', async () => {
  const { dir, write } = await hookProject({ 'hooks/a': BOOT, 'hooks/b': BOOT, 'hooks/lib/tool': '' });
  const build = async () => {
    const result = await buildProject({ projectDir: dir, outDir: join(dir, 'out') });
    return { a: hooksOf(result)[0].revision, b: hooksOf(result)[1].revision, folder: result.functionDirs.hooks };
  };
  const changes = async (change) => {
    const before = await build();
    await change();
    return Object.entries(await build()).flatMap(([key, value]) => (value === before[key] ? [] : key));
  };
  expect(await changes(() => write({ 'hooks/b': `${BOOT}# more` }))).toEqual(['b', 'folder']);
  expect(await changes(() => write({ 'hooks/lib/tool': 'more' }))).toEqual(['a', 'b', 'folder']);
  expect(await changes(() => chmod(join(dir, 'hooks/lib/tool'), 0o755))).toEqual(['folder']);
});

test('the bundled hooks and the framework are shellcheck-clean', async () => {
  const scripts = ['hooks', 'engines/shell/build/framework'].flatMap((folder) =>
    readdirSync(join(CHECKOUT, folder)).flatMap((name) => (name.endsWith('.sh') ? join(CHECKOUT, folder, name) : [])),
  );
  expect(execFileSync(await ensureProgram('shellcheck'), scripts, { encoding: 'utf8' })).toBe('');
});

test('gives one message for each hook that does not load', async () => {
  const { dir } = await hookProject({
    'hooks/exits': script('echo no such table >&2; exit 3'),
    'hooks/floods': script('yes | head -c 100000000'),
    'hooks/no-interpreter': '#!/usr/bin/env no-such-language\n',
    'hooks/no-shebang': 'echo hello',
    'hooks/silent': script('cat'),
    'hooks/wrong-path': '#!/no/such/bash\n',
    'hookline.config.ts': configFile({ image: 'image', overrides: { 'hooks/exits': {} } }),
  });
  await chmod(join(dir, 'hooks/no-shebang'), 0o755);
  const { faults } = await checkProject(dir).catch((error) => error);
  expect(faults.map(formatFault)).toEqual(
    [
      'hookline.config.ts: hooks.overrides["hooks/exits"]: is not a hook: did you mean "exits"?',
      'hookline.config.ts: hooks.image: must be a folder with a Dockerfile',
      'hooks/exits: --config: exited with code 3: no such table',
      'hooks/floods: --config: prints more than 256 KiB',
      'hooks/no-interpreter: needs the interpreter no-such-language',
      'hooks/no-shebang: is executable, but its first line names no interpreter',
      'hooks/silent: --config: prints nothing',
      'hooks/wrong-path: needs the interpreter /no/such/bash, which this machine lacks: write #!/usr/bin/env bash',
    ].map((message) => expect.stringContaining(message)),
  );
});

test('a hook that hangs on --config is stopped', async () => {
  const { dir } = await hookProject({ 'hooks/hangs': script('sleep 600 & wait') });
  await expect(fastForward(() => checkProject(dir))).rejects.toThrow(
    'hooks/hangs: --config: is still running after 10 s',
  );
});

test.each([
  [{ timeout: '20s' }, 20],
  [{ timeout: '20s', overrides: { hangs: { timeout: '14s' } } }, 14],
])('with the settings %j, --config has %d s', async (settings, seconds) => {
  const started = join((await hookProject({})).dir, 'started');
  const files = {
    'hooks/hangs': script(`touch ${started}; sleep 600 & wait`),
    'hookline.config.ts': configFile(settings),
  };
  const tree = await hookProject(files);
  await expect(
    fastForward(
      () => checkProject(tree.dir),
      () => existsSync(started),
    ),
  ).rejects.toThrow(`is still running after ${seconds} s`);
});

test('a hook, its output and its RBAC file work with a byte order mark, also as UTF-16', async () => {
  const role = 'kind: ClusterRole\nmetadata: {name: r}\nrules: [{apiGroups: [""], resources: [pods], verbs: [get]}]\n';
  const files = { 'hooks/a': script(`printf '\\357\\273\\277{"onStartup": 1}'`), 'hooks/rbac.yaml': role };
  const { dir, write } = await hookProject(files);
  const { manifest } = await checkProject(dir);
  expect(manifest.functions[0].rules).toMatchObject([{ resources: ['pods'] }]);
  for (const encoding of ['utf8', 'utf16le'] as const) {
    for (const [path, text] of Object.entries(files)) await write({ [path]: Buffer.from(`\uFEFF${text}`, encoding) });
    expect((await checkProject(dir)).manifest).toEqual(manifest);
  }
});

const converting = (...steps) =>
  v1({
    kubernetesCustomResourceConversion: steps.map(([fromVersion, toVersion]) => {
      return { name: 'carts', crdName: 'carts.shop.test', conversions: [{ fromVersion, toVersion }] };
    }),
  });

test("a hook's timeout covers its webhooks, which get two replicas in the cluster", async () => {
  const { dir } = await hookProject({
    'hookline.config.ts': configFile({ timeout: 5, runOn: 'cluster' }),
    'hooks/admit': hook(v1({ kubernetesMutating: [{ name: 'a.shop.test', timeoutSeconds: 12 }] })),
    'hooks/convert': hook(converting(['v1', 'v2'], ['v2', 'v1'])),
    'hooks/plain': BOOT,
  });
  const result = await checkProject(dir);
  expect(hooksOf(result).map(({ name, timeoutSeconds, webhooks }) => [name, timeoutSeconds, webhooks?.length])).toEqual(
    [
      ['plain', 5, undefined],
      ['admit', 12, 1],
      ['convert', 30, 1],
    ],
  );
  expect(result.manifest.functions[0].pod.replicas).toBe(2);
});

test('two hooks cannot have the same webhook, or the same step of a conversion', async () => {
  const same = [{ name: 'a.shop.test' }];
  const { dir } = await hookProject({
    'hooks/a': hook({ ...converting(['v1', 'v2']), kubernetesMutating: same }),
    'hooks/b': hook({
      ...converting(['v2', 'v1'], ['v1', 'v2']),
      kubernetesMutating: same,
      kubernetesValidating: same,
    }),
  });
  const { faults } = await checkProject(dir).catch((error) => error);
  expect(faults.map(formatFault)).toEqual([
    'hooks/b: kubernetesMutating[0].name: the mutating webhook a.shop.test is also in hooks/a, as kubernetesMutating[0].name: rename one of them',
    'hooks/b: kubernetesCustomResourceConversion[1].conversions[0]: the conversion of carts.shop.test from v1 to v2 is also in hooks/a, as kubernetesCustomResourceConversion[0].conversions[0]: remove one of them',
  ]);
});

test('a lane per object leaves groups, queues and rate limits their lanes, and says so', async () => {
  const kubernetes = [{ name: 'own' }, { name: 'queued', queue: 'q' }, { name: 'grouped', group: 'g' }];
  const watches = { kubernetes: kubernetes.map((binding) => ({ kind: 'Pod', ...binding })) };
  const { dir } = await hookProject({
    'hookline.config.ts': configFile({ lane: 'object', overrides: { c: { lane: 'single' } } }),
    'hooks/a': hook(v1(watches)),
    'hooks/b': hook(v1({ ...watches, settings: { executionMinInterval: '5s', executionBurst: 1 } })),
    'hooks/c': hook(v1(watches)),
  });
  const result = await checkProject(dir);
  expect(
    hooksOf(result).map(({ lane, lanePrefix, bindings }) => [lane, lanePrefix, bindings.map(({ queue }) => queue)]),
  ).toEqual([
    ['object', 'hook/a/', [undefined, 'q', 'a']],
    ['single', undefined, [undefined, 'q', undefined]],
    ['single', undefined, [undefined, 'q', undefined]],
  ]);
  expect(result.warnings.map(formatFault)).toEqual([
    expect.stringMatching(/^hooks\/a: the binding "queued" stays in the queue "q"/),
    expect.stringMatching(/^hooks\/b: keeps a single lane/),
  ]);
});
