import { delimiter, join } from 'node:path';
import { pathDirs } from '../../../core/process/programs.ts';
import { HOOKS, type HookDetails } from './catalog.ts';
import { NODE_PRELOAD } from './in-cluster-login.ts';
import type { Workspace } from './workspace.ts';

const AWS_ACCESS =
  /^AWS_(ACCESS_KEY(_ID)?|SECRET_(ACCESS_)?KEY|(SESSION|SECURITY)_TOKEN|CONTAINER_.*|WEB_IDENTITY_.*|ROLE_ARN|(DEFAULT_)?PROFILE|(SHARED_CREDENTIALS|CONFIG)_FILE)$/;
/** What is meant for the function itself, or would lead a hook to another cluster. */
const NEVER_PASSED = /^(HOOKLINE_(?!DEPLOYMENT$).*|AWS_LAMBDA_RUNTIME_API|KUBERNETES_SERVICE_.*|NODE_CHANNEL_.*)$/;
/** Holds Node's own OpenSSL, with which the system's Python and openssl do not load. */
const LAMBDA_NODE_LIBRARIES = '/var/lang/lib';

/** The environment of a run and of `--config`. `runDir` is the home, and holds the kubeconfig. */
export function hookEnvironment(
  { env: written, awsCredentials }: Pick<HookDetails, 'env' | 'awsCredentials'>,
  workspace: Workspace,
  runDir: string,
): NodeJS.ProcessEnv {
  // A copy, since each read of the real one is a native call.
  const own = { ...process.env };
  const inherited = Object.entries(own).filter(
    ([name]) => !NEVER_PASSED.test(name) && (awsCredentials || !AWS_ACCESS.test(name)),
  );
  const env = Object.fromEntries(
    Object.entries(written).map(([name, value]) => [name, workspace.relocateVariable(name, value)]),
  );
  const { PYTHONPATH, NODE_OPTIONS } = { ...own, ...env };
  return {
    ...Object.fromEntries(inherited),
    LD_LIBRARY_PATH: own.LD_LIBRARY_PATH?.split(delimiter)
      .filter((dir) => dir !== LAMBDA_NODE_LIBRARIES)
      .join(delimiter),
    HOME: runDir,
    TMPDIR: runDir,
    KUBECONFIG: kubeconfigPath(runDir),
    // Outlives the run, which saves kubectl its discovery requests.
    KUBECACHEDIR: join(workspace.dir, 'kubectl-cache'),
    FRAMEWORK_DIR: workspace.root,
    SHELL_OPERATOR_HOOKS_DIR: join(workspace.root, HOOKS),
    ...env,
    PYTHONPATH: [workspace.preloadDir, PYTHONPATH].filter(Boolean).join(delimiter),
    NODE_OPTIONS: [`--require ${join(workspace.preloadDir, NODE_PRELOAD)}`, NODE_OPTIONS].filter(Boolean).join(' '),
    PATH: [workspace.interpreterDir, ...pathDirs({ ...own, ...env }), ...workspace.toolDirs].join(delimiter),
  };
}

export const kubeconfigPath = (runDir: string): string => join(runDir, '.kube/config');
