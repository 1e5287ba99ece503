import { ProjectError, type Fault } from '../../../compiler/faults.ts';
import { isRecord } from '../../../compiler/schemas/parts.ts';
import { validate } from '../../../compiler/schemas/validate.ts';
import { messageOf } from '../../../core/lib/errors.ts';
import { yamlDocuments } from '../../../core/lib/yaml/read.ts';
import type { HookConfig } from '../common/catalog.ts';
import { v0Schema } from './config-v0.ts';
import { v1Schema } from './config-v1.ts';
import { webhooksShape } from './config-webhooks.ts';
import { linkBindings } from './link-bindings.ts';

const ONLY_IN_V1 = ['kubernetes', 'settings', ...Object.keys(webhooksShape)];
const CONFIG_START =
  /^\s*(\{|(configVersion|onStartup|(before|after)\w+|schedule|kubernetes\w*|onKubernetesEvent|settings):)/;

export interface ParsedConfig {
  readonly config: HookConfig;
  readonly warnings: Fault[];
}

/** Reads what a hook printed for `--config`. Throws every fault in it. */
export async function parseConfig(file: string, text: string): Promise<ParsedConfig> {
  const written = readDocument(file, text);
  const checked = await checkConfig(file, written);
  if (hasBinding(written)) return checked;
  throw new ProjectError([
    { file, field: '--config', message: 'has no binding: add onStartup, schedule, kubernetes or a webhook' },
  ]);
}

export function hasBinding(written: Record<string, unknown>): boolean {
  return Object.keys(written).some((key) => key !== 'configVersion');
}

export async function checkConfig(file: string, written: Record<string, unknown>): Promise<ParsedConfig> {
  const faults = versionFaults(written).map((fault) => ({ file, ...fault }));
  if (faults.length > 0) throw new ProjectError(faults);

  if (written.configVersion === undefined) {
    const { onStartup, onKubernetesEvent, schedule } = await validate(file, v0Schema, written);
    const { bindings, warnings } = linkBindings(file, { onKubernetesEvent, schedule });
    return { config: { version: 'v0', onStartup, bindings }, warnings };
  }
  const { configVersion, onStartup, kubernetes, schedule, settings, ...rest } = await validate(file, v1Schema, written);
  const { bindings, webhooks, warnings } = linkBindings(file, { kubernetes, schedule }, rest);
  return { config: { version: configVersion, onStartup, rate: settings, bindings, webhooks }, warnings };
}

export function readDocument(file: string, text: string): Record<string, unknown> {
  let problem = 'does not print an object: print JSON or YAML such as {"configVersion": "v1", "onStartup": 1}';
  try {
    const [first] = yamlDocuments(text, { yesAndNo: true });
    if (isRecord(first)) return withoutNulls(first) as Record<string, unknown>;
    if (text.includes('\u00A0')) problem = 'does not print an object, and has a no-break space: type a plain one';
  } catch (error) {
    problem = `prints neither JSON nor YAML: ${messageOf(error)}`;
  }
  const lines = text.split('\n').filter((line) => !/^\s*(#|---|$)/.test(line));
  if (lines.findIndex((line) => CONFIG_START.test(line)) > 0) {
    problem = `prints ${JSON.stringify(lines[0]!.slice(0, 80))} before its configuration: send that to stderr (>&2)`;
  }
  throw new ProjectError([{ file, field: '--config', message: problem }]);
}

/** A key without a value counts as absent. An empty label stays, since dropping it would widen the selector. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).filter(([, item]) => item !== null);
  return Object.fromEntries(
    entries.map(([key, item]) => [key, /^matchLabels$/i.test(key) ? item : withoutNulls(item)]),
  );
}

function versionFaults(written: Record<string, unknown>): Omit<Fault, 'file'>[] {
  const { configVersion: version, ...rest } = written;
  if (version !== undefined && version !== 'v1') {
    return [{ field: 'configVersion', message: 'must be "v1", or be left out for the old form' }];
  }
  const needsV1 = ONLY_IN_V1.find((field) => field in rest);
  if (version === undefined && needsV1) {
    return [{ field: 'configVersion', message: `is missing: ${needsV1} needs configVersion: v1` }];
  }
  if (version === 'v1' && 'onKubernetesEvent' in rest) {
    return [{ field: 'onKubernetesEvent', message: 'is the old form: drop configVersion, or write kubernetes' }];
  }
  return [];
}
