import { readFile } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { toJsonText } from '../../local/files.ts';

export interface StarterFile {
  readonly path: string;
  readonly text: string;
}

export const TEST_COMMAND = 'node --test';
export const CDK_APP = 'cdk/app.mjs';
export const IGNORED = ['node_modules/', 'cdk.out/', '.hookline/', '.env.*'];

const PACKAGE_ROOT = join(import.meta.dirname, '../..');
/** The test and the app are `.mjs`, so that plain Node runs them whatever an existing package.json says. */
const COPIED = [
  'functions/hello.ts',
  'functions/greeting.ts',
  'hooks/welcome.sh',
  'test/hello.test.mjs',
  'hookline.config.ts',
  CDK_APP,
];

const TSCONFIG = {
  compilerOptions: {
    target: 'ES2023',
    module: 'preserve',
    types: ['node'],
    strict: true,
    checkJs: true,
    allowImportingTsExtensions: true,
    skipLibCheck: true,
    noEmit: true,
  },
  include: ['functions', 'modules', 'test', 'cdk', 'hookline.config.ts'],
};

export async function starterFiles(project: string): Promise<StarterFile[]> {
  const copy = async (path: string): Promise<StarterFile> => {
    // git may have checked the sources out with CRLF, which a script's first line cannot have.
    const text = await readFile(join(import.meta.dirname, 'project', path), 'utf8');
    return { path, text: text.replaceAll('\r\n', '\n') };
  };
  const json = (path: string, content: object): StarterFile => ({ path, text: toJsonText(content) });
  return [
    ...(await Promise.all(COPIED.map(copy))),
    json('cdk.json', { app: `node ${CDK_APP}`, context: {} }),
    json('tsconfig.json', TSCONFIG),
    json('package.json', {
      private: true,
      type: 'module',
      scripts: { test: TEST_COMMAND },
      dependencies: { hookline: await ownSpecifier(project), zod: '^4.2.0' },
    }),
    { path: '.gitignore', text: `${IGNORED.join('\n')}\n` },
  ];
}

/** Where this copy of Hookline came from. A bare version would mean whatever has that name in the registry. */
async function ownSpecifier(project: string): Promise<string> {
  const local = (path: string): string => `file:${relative(project, path) || '.'}`;
  if (basename(dirname(PACKAGE_ROOT)) !== 'node_modules') return local(PACKAGE_ROOT);
  const host = join(PACKAGE_ROOT, '../..');
  type Manifest = Partial<Record<'dependencies' | 'devDependencies', { hookline?: string }>>;
  const { dependencies, devDependencies } = await readFile(join(host, 'package.json'), 'utf8')
    .then((text) => JSON.parse(text) as Manifest)
    .catch((): Manifest => ({}));
  const specifier = dependencies?.hookline ?? devDependencies?.hookline;
  if (specifier === undefined) return local(PACKAGE_ROOT);
  return specifier.startsWith('file:') ? local(resolve(host, specifier.slice('file:'.length))) : specifier;
}
