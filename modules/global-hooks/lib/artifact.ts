import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { parseYaml, permanentFailure } from 'hookline';
import * as z from 'zod';
import type { Registry } from './registry.ts';

/** They are stored in a Secret, with all that other hooks have computed. */
const MAX_VALUES_BYTES = 64 * 1024;
const TITLE = 'org.opencontainers.image.title';
const VALUES_FILE = /(^|\/)values\.(ya?ml|json)$/i;

const manifestSchema = z.object({
  layers: z
    .array(z.object({ digest: z.string(), size: z.number(), annotations: z.record(z.string(), z.string()).optional() }))
    .default([]),
});

/** The map in the artifact's `values.yaml` or `values.json`, as `oras push` stores it. An image has none. */
export async function valuesIn(registry: Registry, digest: string): Promise<object | undefined> {
  const { data } = manifestSchema.safeParse(JSON.parse((await registry.manifest(digest)).toString()));
  if (!data) throw permanentFailure(`${digest} is not an OCI manifest`);
  const layer = data.layers.find(({ annotations }) => VALUES_FILE.test(annotations?.[TITLE] ?? ''));
  if (!layer) return undefined;
  const file = `${layer.annotations![TITLE]} in ${digest}`;
  if (layer.size > MAX_VALUES_BYTES)
    throw permanentFailure(`${file} has ${layer.size} bytes, and may have ${MAX_VALUES_BYTES}`);
  return parseValues(file, await registry.blob(layer.digest, MAX_VALUES_BYTES));
}

export function parseValues(file: string, bytes: Uint8Array): object {
  const text = legacyHookDecode(bytes);
  if (text.includes('\uFFFD')) throw permanentFailure(`${file} is not UTF-8: save it as that`);
  let values: unknown;
  try {
    values = parseYaml(text);
  } catch (error) {
    throw permanentFailure(`${file} is not valid YAML: ${(error as Error).message}`);
  }
  // A failed export leaves an empty file, which must not wipe the values of a whole stage.
  if (values === undefined) throw permanentFailure(`${file} is empty: write {} if it has no values`);
  if (typeof values !== 'object' || values === null || Array.isArray(values))
    throw permanentFailure(`${file} must hold a map`);
  return values;
}
