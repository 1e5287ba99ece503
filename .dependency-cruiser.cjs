// The import rules of docs/architecture.md. Paths are regular expressions.

const ENGINE_COMMON = 'engines/[^/]+/common';
const ENGINE_BUILD = 'engines/[^/]+/build';
const BELOW_LOCAL = ['api', 'core', 'watcher', 'runtime', 'compiler', 'project', 'worker', 'webhooks'];

/** Each top-level folder, and what it may import besides itself and libraries. */
const MAY_IMPORT = {
  examples: ['api'],
  functions: ['api'],
  modules: ['api'],
  api: ['core', ENGINE_COMMON],
  core: [],
  watcher: ['core'],
  runtime: ['core'],
  compiler: ['core'],
  engines: ['core', 'compiler', 'runtime'],
  project: ['core', 'compiler', ENGINE_BUILD],
  webhooks: ['core'],
  worker: ['core', 'webhooks'],
  infra: ['core', 'project'],
  local: BELOW_LOCAL,
  // `runHandler` and the commands for modules each serve one engine.
  testing: [...BELOW_LOCAL, 'local', 'engines'],
  cli: [...BELOW_LOCAL, 'local', 'engines', 'infra'],
};

const anyOf = (folders) => `^(${folders.join('|')})/`;
const OWN_FOLDERS = anyOf([...Object.keys(MAY_IMPORT), 'hooks', 'scripts', 'test']);
const forbid = (name, from, to) => ({ name, severity: 'error', from, to });

module.exports = {
  forbidden: [
    ...Object.entries(MAY_IMPORT).map(([folder, allowed]) =>
      forbid(
        `${folder}-layer`,
        // A checkout's command builds the CLI before it runs it.
        { path: `^${folder}/`, pathNot: '^cli/bin\\.js$' },
        { path: OWN_FOLDERS, pathNot: anyOf([folder, ...allowed]) },
      ),
    ),
    forbid(
      'user-code-imports-only-hookline',
      { path: '^(examples|functions|modules)/' },
      { path: '^api/(?!index\\.ts$)' },
    ),
    forbid(
      'engines-are-independent',
      { path: '^engines/(?!addons/)([^/]+)/' },
      { path: '^engines/', pathNot: '^engines/$1/' },
    ),
    forbid('addons-builds-only-on-shell', { path: '^engines/addons/' }, { path: '^engines/(?!addons/|shell/)' }),
    forbid(
      'only-build-imports-the-compiler',
      { path: '^engines/', pathNot: anyOf([ENGINE_BUILD]) },
      { path: anyOf(['compiler', ENGINE_BUILD]) },
    ),
    forbid(
      'only-run-imports-the-runtime',
      { path: '^engines/', pathNot: '^engines/[^/]+/run/' },
      { path: anyOf(['runtime', 'engines/[^/]+/run']) },
    ),
    forbid('common-is-the-lowest-part', { path: anyOf([ENGINE_COMMON]) }, { path: '^engines/[^/]+/(?!common/)' }),
    forbid('engines-are-listed-in-one-file', { path: '^project/(?!engines\\.ts$)' }, { path: '^engines/' }),
    {
      name: 'no-loose-files-in-core-or-engines',
      severity: 'error',
      // Every file has fewer importers than this, so the rule finds also a file that nothing imports.
      module: { path: ['^core/[^/]+$', '^engines/[^/]+$', '^engines/[^/]+/[^/]+$'], numberOfDependentsLessThan: 100 },
      from: {},
    },
    forbid('cdk-stays-in-infra', { pathNot: '^infra/' }, { path: 'node_modules/(aws-cdk-lib|constructs|cdk-nag)/' }),
    forbid(
      'client-node-supplies-only-credentials-and-types',
      { pathNot: '^core/kube/(client-node-config|built-in-types)\\.ts$' },
      { path: 'node_modules/@kubernetes/client-node/' },
    ),
    forbid('no-cycles', {}, { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } }),
    forbid('imports-resolve', {}, { couldNotResolve: true }),
  ],
  options: {
    // What `hookline init` writes is a user's project.
    exclude: { path: '^cli/init/project/' },
    tsConfig: { fileName: 'tsconfig.json' },
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default'] },
  },
};
