import { readFileSync, statSync } from 'node:fs';
import { chmod, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createProject } from '../../support/project.ts';
import { podName, type Pods } from '../rig/pods.ts';
import type { Rig } from '../rig/rig.ts';

export interface HookOptions {
  /** More fields of the binding. */
  readonly binding?: object;
  /** Whether each run also writes a list of all Pods, from a snapshot. */
  readonly listsAll?: boolean;
  /** What it does for each Pod before it writes the file. */
  readonly call?: string;
}

const HOOK = 'hooks/targets.sh';
const LIST_ALL = `jq -c '.[-1].snapshots.pods | map(.filterResult)' "$BINDING_CONTEXT_PATH" > "$OUT/all.json"`;

/**
 * Writes a Prometheus target file for each Pod that changes.
 * It reads its contexts in one pass, since a hook that reads the file again for each would slow down large batches.
 */
function hookText(namespace: string, { binding, listsAll, call = '' }: HookOptions) {
  const pods = {
    name: 'pods',
    apiVersion: 'v1',
    kind: 'Pod',
    namespace: { nameSelector: { matchNames: [namespace] } },
    jqFilter: '{name: .metadata.name, ip: .status.podIP, labels: .metadata.labels}',
    ...(listsAll && { includeSnapshotsFrom: ['pods'] }),
    ...binding,
  };
  return `#!/usr/bin/env bash
set -euo pipefail
if [[ \${1:-} == --config ]]; then
  echo '${JSON.stringify({ configVersion: 'v1', kubernetes: [pods] })}'
  exit
fi

${listsAll ? LIST_ALL : ''}
echo >> "$OUT/runs"
jq -r '.[] | select(.type == "Event") | .filterResult | [.name, .ip, .labels.step] | @tsv' "$BINDING_CONTEXT_PATH" |
  while read -r name ip step; do
    ${call}
    jq -n --arg ip "$ip" --arg step "$step" '[{targets: [$ip + ":8080"], labels: {step: $step}}]' > "$OUT/$name.json"
    echo "$name" >> "$OUT/done"
  done
`;
}

/** `settings` are those under `hooks` in Hookline's configuration. shell-operator reads only the hook. */
export async function hookProject({ namespace }: Pods, options: HookOptions, settings: object = {}) {
  const { dir } = await createProject({
    [HOOK]: hookText(namespace, options),
    'hookline.config.ts': `export default ${JSON.stringify({ hooks: settings })};`,
  });
  await chmod(join(dir, HOOK), 0o755);
  return dir;
}

export type Output = Awaited<ReturnType<typeof openOutput>>;

/** A folder for the hook to write to. */
export async function openOutput(rig: Rig) {
  const OUT = await rig.folder();
  await Promise.all(['done', 'runs'].map((file) => writeFile(join(OUT, file), '')));
  const read = async (file: string) => JSON.parse(await readFile(join(OUT, `${file}.json`), 'utf8'));
  const done = () => readFileSync(join(OUT, 'done'), 'utf8').split('\n').slice(0, -1);
  return {
    env: { OUT },
    done,
    runs: () => statSync(join(OUT, 'runs')).size,

    /** Throws unless exactly `count` Pods were handled, once each and in their current state. */
    async checkFiles(pods: Pods, count: number) {
      const names = done();
      if (names.length !== count || new Set(names).size !== count)
        throw new Error(`${names.length} changes to ${new Set(names).size} Pods were handled, not ${count}`);
      for (const name of names) {
        const [{ labels }] = await read(name);
        if (labels.step !== pods.stepOf(Number(name.slice(-7)))) throw new Error(`The file of ${name} is stale`);
      }
    },

    /** Throws unless the list has every Pod in its current state. */
    async checkList(pods: Pods) {
      const all: { name: string; labels: { step: string } }[] = await read('all');
      const steps = new Map(all.map(({ name, labels }) => [name, labels.step]));
      for (let index = 0; index < pods.count; index++) {
        if (steps.get(podName(index)) !== pods.stepOf(index))
          throw new Error(`The list is stale for ${podName(index)}`);
      }
    },
  };
}
