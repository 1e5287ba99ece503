import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseConfig } from '../../engines/shell/build/parse-config.ts';
import { parseEvent } from '../../core/contract/event.ts';
import { yamlDocuments } from '../../core/lib/yaml/read.ts';
import { createLogger } from '../../core/lib/log.ts';
import { parseMetrics } from '../../engines/shell/run/metrics-file.ts';
import { parseOperations } from '../../engines/shell/run/patch-file.ts';
import { appSettings, type Context } from '../../infra/app-settings.ts';
import type { TestPipeline } from '../support/pipeline.ts';
import { kubectl } from './run-command.ts';
import { ROOT, type Sample } from './samples.ts';

export const isKubernetesObject = ({ text }: Sample) => /^(apiVersion:|\{\s*"apiVersion")/m.test(text);

/** Gives YAML or JSON that is no project file to whatever would read it. */
export async function readData(sample: Sample) {
  const { place, text } = sample;
  const [first] = yamlDocuments(text) as Iterable<object>;
  const has = (...fields: string[]) => fields.every((field) => field in Object(first));
  if (has('configVersion') || has('onKubernetesEvent')) await parseConfig(place, text);
  else if (has('operation')) await parseOperations(text);
  else if (has('name', 'action')) parseMetrics(text, createLogger());
  else if (has('specversion')) parseEvent(text);
  else if (has('app', 'context')) appSettings((first as { context: Context }).context);
  else if (!isKubernetesObject(sample)) throw new Error('No reader takes this');
}

export async function tryOnCluster({ text }: Sample, dev: TestPipeline) {
  for (const { metadata } of yamlDocuments(text) as Iterable<{ metadata?: { namespace?: string } }>) {
    const name = metadata?.namespace;
    if (name) await dev.kube.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
  }
  await kubectl(['apply', '--dry-run=server', '--validate=strict', '--filename=-'], text, dev);
}

/** The metrics that a query names and the watcher does not have. */
export function unknownMetrics(query: string) {
  const folder = join(ROOT, 'watcher/telemetry');
  const source = readdirSync(folder)
    .map((name) => readFileSync(join(folder, name), 'utf8'))
    .join('');
  return [...query.matchAll(/\bhookline_(\w+)/g)]
    .filter(([, name]) => !source.includes(`'${name}'`))
    .map(([name]) => name);
}
