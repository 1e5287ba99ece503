import { existsSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { KUBECTL_FIELD_MANAGER } from '../../../core/contract/kubectl-manager.ts';
import { findProgram, pathDirs } from '../../../core/process/programs.ts';
import { quoted, type Workspace } from '../common/workspace.ts';

/** The kubectl of k3s, snap or mise is a link to a program that goes by its name to know what to be. */
const mayRename = (kubectl: string): boolean => basename(realpathSync(kubectl)).startsWith('kubectl');

const writeFlagOf = ({ dir }: Workspace): string => join(dir, 'kubectl-wrote');

/**
 * The verbs get the flag before any `--`. `scale` has no such flag, and goes by the program's name. A server-side apply
 * gets it at most if it forces conflicts, since it would otherwise conflict with what it once applied as `kubectl`.
 */
const wrapperOf = (kubectl: string, writeFlag: string, signsApplies: boolean): string => `#!/usr/bin/env bash
kubectl=${quoted(kubectl)}
words=() at=0 skip= named= serverSide= forced=
for arg; do
  [[ $arg == -- ]] && break
  at=$((at + 1))
  if [[ $skip ]]; then skip=; continue; fi
  case $arg in
    --field-manager | --field-manager=*) named=1 ;;
    --server-side | --server-side=true) serverSide=1 ;;
    --force-conflicts | --force-conflicts=true) forced=${signsApplies ? 1 : ''} ;;
    --*=* | --insecure-skip-tls-verify | --disable-compression | --match-server-version | --warnings-as-errors) ;;
    -? | --*) [[ \${#words[@]} == 0 ]] && skip=1 ;;
    -*) ;;
    *) words+=("$arg") ;;
  esac
done
case \${words[0]} in
  get | describe | logs | top | explain | version | api-resources | api-versions) ;;
  *) : >${quoted(writeFlag)} ;;
esac
[[ $named || ($serverSide && ! $forced) || \${words[1]} == *-last-applied ]] && words=()
case \${words[0]} in
  annotate | apply | label | patch | replace | set) set -- "\${@:1:at}" --field-manager=${KUBECTL_FIELD_MANAGER} "\${@:at+1}" ;;
  scale) exec ${mayRename(kubectl) ? `-a ${KUBECTL_FIELD_MANAGER} ` : ''}"$kubectl" "$@" ;;
esac
exec "$kubectl" "$@"
`;

const signed = new WeakSet<Workspace>();

/**
 * Has the kubectl of the workspace's scripts name Hookline as the field manager. Otherwise the repair of drift could
 * not tell a hook's edits from a person's. `env` is what the scripts' environment gets on top.
 * A server-side apply under a new name no longer takes away what it has set under the old one, hence `signsApplies`.
 */
export function signKubectl(workspace: Workspace, env: NodeJS.ProcessEnv, { signsApplies = true } = {}): void {
  if (signed.has(workspace)) return;
  signed.add(workspace);
  const kubectl = findProgram('kubectl', [...pathDirs({ ...process.env, ...env }), ...workspace.toolDirs]);
  if (!kubectl || !findProgram('bash')) return;
  writeFileSync(join(workspace.interpreterDir, 'kubectl'), wrapperOf(kubectl, writeFlagOf(workspace), signsApplies), {
    mode: 0o755,
  });
}

/** Whether the workspace's kubectl may have changed the cluster since this was last asked. */
export function hasKubectlWritten(workspace: Workspace): boolean {
  if (!existsSync(writeFlagOf(workspace))) return false;
  rmSync(writeFlagOf(workspace));
  return true;
}
