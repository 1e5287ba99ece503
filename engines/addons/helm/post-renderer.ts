import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { helmMajorVersion, type HelmOptions } from './program.ts';
import type { HelmContext } from './types.ts';

/** From the manifest that Helm has rendered to the one that it applies. */
export type PostRender = (manifest: string) => string;

const NAME = 'hookline-relay';
/** Helm's child inherits the two descriptors, so the manifest and its secrets are in no file. */
const RELAY = `const { Socket } = require('node:net');
process.stdin.pipe(new Socket({ fd: 3, readable: false }));
new Socket({ fd: 4, writable: false }).pipe(process.stdout);
`;

/** What makes Helm pass its manifest through a function of this process. Helm 4 runs only a plugin. */
export async function postRenderer(
  answer: PostRender,
  context: HelmContext,
): Promise<HelmOptions & { readonly flags?: readonly string[] }> {
  const plugins = join(context.workDir, 'helm-plugins');
  const script = join(plugins, NAME, 'relay.cjs');
  await mkdir(join(plugins, NAME), { recursive: true });
  await writeFile(script, RELAY);
  if ((await helmMajorVersion(context)) < 4) {
    return { answer, flags: [`--post-renderer=${process.execPath}`, `--post-renderer-args=${script}`] };
  }
  // Helm would split a path at its spaces.
  const platformCommand = [{ command: '${HOOKLINE_NODE}', args: ['${HELM_PLUGIN_DIR}/relay.cjs'] }];
  const kind = { apiVersion: 'v1', type: 'postrenderer/v1', runtime: 'subprocess' };
  const plugin = { ...kind, name: NAME, version: '1.0.0', runtimeConfig: { platformCommand } };
  await writeFile(join(plugins, NAME, 'plugin.yaml'), JSON.stringify(plugin));
  return {
    answer,
    flags: [`--post-renderer=${NAME}`],
    env: { HELM_PLUGINS: plugins, HOOKLINE_NODE: process.execPath },
  };
}
