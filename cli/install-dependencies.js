// Installs what a checkout lacks, so that its npm scripts work in a fresh clone. It may import nothing but Node itself.
// With --for-demo it installs only what the demo and dev need, which is less than half of everything.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';

const ROOT = join(import.meta.dirname, '..');
const DRAFT = join(ROOT, '.cache/install');
/** They have thousands of files, and only a deploy and the commands for a deployed stack use them. */
const NOT_FOR_DEMO = ['@aws-sdk/client-cloudwatch-logs', '@aws-sdk/client-ec2', '@aws-sdk/client-lambda'];

const forDemo = process.argv.includes('--for-demo');
const { dependencies, devDependencies } = readJson('package.json');
const demoDependencies = Object.fromEntries(
  Object.entries(dependencies).filter(([name]) => !NOT_FOR_DEMO.includes(name)),
);

function readJson(...path) {
  try {
    return JSON.parse(readFileSync(join(ROOT, ...path), 'utf8'));
  } catch {
    return undefined;
  }
}

/** Resolves to whether npm succeeded. Its output goes to stderr, since a script's stdout may be read by a program. */
async function npm(cwd, ...args) {
  // With a larger young generation npm spends less time collecting garbage.
  const env = { ...process.env, NODE_OPTIONS: `--max-semi-space-size=64 ${process.env.NODE_OPTIONS ?? ''}` };
  const child = spawn('npm', [...args, '--no-audit', '--no-fund'], { cwd, env, stdio: ['ignore', 2, 2] });
  const [code] = await once(child, 'exit').catch((error) => [
    void console.error(`Could not run npm: ${error.message}`),
  ]);
  process.exitCode = code ?? 1;
  return code === 0;
}

async function bringUpToDate() {
  const locked = Object.entries(readJson('package-lock.json')?.packages ?? {});
  const packages = locked
    .filter(([path, { link }]) => path.startsWith('node_modules/') && !link)
    .map(([path, entry]) => ({ ...entry, path, installed: readJson(path, 'package.json')?.version }));
  const plain = (version) => version.replace(/^v|\+.*/g, '');
  const isOutdated = packages.some(({ installed, version }) => installed && plain(installed) !== plain(version));
  // An optional package may be meant for another platform.
  const isNeeded = ({ path, optional }) =>
    forDemo ? path.slice('node_modules/'.length) in demoDependencies : !optional;

  // npm writes its own copy of the lockfile last, so an interrupted install has none.
  if (isOutdated || packages.length === 0 || !readJson('node_modules/.package-lock.json')) {
    console.error('Installing dependencies with npm ci');
    await npm(ROOT, 'ci', '--include=dev');
  } else if (packages.some((entry) => !entry.installed && isNeeded(entry))) {
    // Unlike npm ci this leaves the installed packages in place, for a dev or cdk that is running from them.
    console.error('Installing the rest of the dependencies with npm install');
    await npm(ROOT, 'install', '--no-save', '--include=dev');
  }
}

/**
 * npm's --omit=dev would keep the CDK library and TypeScript, which are peers of other packages. So npm gets a shorter
 * package.json, with the same lockfile. The cdk command stays, or `npx cdk` would fetch another version of it.
 */
async function installForDemo() {
  console.error('Installing what the demo needs. npm test and npx cdk will install the rest.');
  rmSync(DRAFT, { recursive: true, force: true });
  for (const name of ['package-lock.json', '.npmrc']) cpSync(join(ROOT, name), join(DRAFT, name));
  const wanted = { ...demoDependencies, 'aws-cdk': devDependencies['aws-cdk'] };
  writeFileSync(join(DRAFT, 'package.json'), JSON.stringify({ dependencies: wanted }));
  const download = downloadClusterPackages();
  if (await npm(DRAFT, 'install', '--legacy-peer-deps', '--ignore-scripts')) {
    renameSync(join(DRAFT, 'node_modules'), join(ROOT, 'node_modules'));
  } else {
    download?.child.kill();
  }
  await download?.ended;
  rmSync(DRAFT, { recursive: true, force: true });
}

/** Fills micromamba's cache while npm works. It only saves time: local/programs/ installs, and reports any failure. */
function downloadClusterPackages() {
  const { PATH = '', KUBEBUILDER_ASSETS, XDG_CACHE_HOME } = process.env;
  const places = [
    ...PATH.split(delimiter).map((dir) => join(dir, 'kube-apiserver')),
    join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'hookline'),
  ];
  if (KUBEBUILDER_ASSETS || places.some(existsSync)) return undefined;
  const flags = ['--yes', '--download-only', '--override-channels', '--channel', 'conda-forge'];
  const packages = readJson('local/programs/cluster-packages.json');
  const child = spawn('micromamba', ['create', ...flags, '--prefix', join(DRAFT, 'conda'), ...packages], {
    stdio: 'ignore',
  });
  return { child, ended: once(child, 'exit').catch(() => {}) };
}

await (forDemo && !existsSync(join(ROOT, 'node_modules')) ? installForDemo() : bringUpToDate());
