import type { Fault } from '../../../compiler/faults.ts';
import { MAX_ATTEMPTS } from '../../../compiler/schemas/settings.ts';
import { watchRights } from '../../../core/contract/binding-rights.ts';
import { MAX_LAMBDA_SECONDS } from '../../../core/contract/delivery-settings.ts';
import type { Binding, HookSpec, Rule } from '../../../core/contract/manifest.ts';
import { isAdmission, MAX_WEBHOOK_SECONDS } from '../../../core/contract/webhook.ts';
import { hashOf } from '../../../core/lib/hash.ts';
import { MAX_PAUSE_SECONDS, type HookBinding, type HookConfig } from '../common/catalog.ts';
import { hookName } from './find-hooks.ts';
import { STARTUP_KEY } from './link-bindings.ts';
import type { ParsedConfig } from './parse-config.ts';
import type { RootFile } from './read-files.ts';
import type { HookSettings } from './settings.ts';

export interface LoadedHook extends ParsedConfig {
  readonly source: RootFile;
  readonly settings: HookSettings;
}

/** `libraries` is a hash of the files that any hook may use. Another hook's edit leaves the revision as it is. */
export function hookSpecOf({ source, config, settings }: LoadedHook, libraries: string): HookSpec {
  const { onStartup, rate, bindings } = config;
  const startup: Binding[] = onStartup === undefined ? [] : [{ type: 'startup', name: STARTUP_KEY }];
  // For a long wait the event goes back to the queue, which uses up an attempt. A short wait lengthens the run.
  const waitsInQueue = rate !== undefined && rate.intervalMs > MAX_PAUSE_SECONDS * 1000;
  const name = hookName(source);
  const byObject = settings.lane === 'object' && !rate;
  // A group's runs all act on the same snapshots, so they must not overlap.
  const laned = bindings.map((each) => (byObject && each.group ? { ...each, queue: each.queue ?? name } : each));
  const declared = JSON.stringify([config, settings.env, ...(byObject ? [settings.lane] : [])]);
  const spec: HookSpec = {
    name,
    file: source.file,
    revision: hashOf(source.content.toString('latin1'), libraries, declared).slice(0, 16),
    lane: byObject ? 'object' : 'single',
    ...(byObject && { lanePrefix: `hook/${name}/` }),
    timeoutSeconds: withMargin(settings.timeoutSeconds, rate ? MAX_PAUSE_SECONDS : 0),
    retry: { ...settings.retry, attempts: Math.min(settings.retry.attempts + Number(waitsInQueue), MAX_ATTEMPTS) },
    bindings: [...startup, ...laned.flatMap(manifestBindings)],
  };
  return withWebhooks(spec, config);
}

export function laneWarnings({ source, config, settings }: LoadedHook): Fault[] {
  if (settings.lane !== 'object') return [];
  if (config.rate) {
    const message =
      "keeps a single lane in spite of lane: 'object', since runs that overlap would break its rate limit. Remove executionMinInterval to give each object a lane";
    return [{ file: source.file, message }];
  }
  const queued = config.bindings.filter(({ type, queue }) => type === 'watch' && queue);
  return queued.map(({ name, queue }) => ({
    file: source.file,
    message: `the binding "${name}" stays in the queue "${queue}" in spite of lane: 'object'. Remove its queue to give each object a lane`,
  }));
}

/** Adds a hook's webhooks to its spec. Its timeout becomes Lambda's, and so must not end before the API server's. */
export function withWebhooks(spec: HookSpec, config: HookConfig): HookSpec {
  if (!config.webhooks) return spec;
  // Several bindings may convert one CRD.
  const byName = new Map(config.webhooks.map(({ webhook }) => [`${webhook.type} ${webhook.name}`, webhook]));
  const webhooks = [...byName.values()];
  const limits = webhooks.map((webhook) => (isAdmission(webhook) ? webhook.timeoutSeconds : MAX_WEBHOOK_SECONDS));
  return { ...spec, timeoutSeconds: Math.max(spec.timeoutSeconds, ...limits), webhooks };
}

/** Adds a margin to a timeout, up to Lambda's limit. A timeout above that limit is a pod's, which has none. */
export function withMargin(seconds: number, margin: number): number {
  return seconds > MAX_LAMBDA_SECONDS ? seconds + margin : Math.min(seconds + margin, MAX_LAMBDA_SECONDS);
}

export function manifestBindings(binding: HookBinding): Binding[] {
  const { key: name, queue, allowFailure } = binding;
  if (binding.type === 'schedule') return [{ type: 'schedule', name, queue, allowFailure, schedule: binding.schedule }];
  // The function reads snapshots itself, so a binding that never runs the hook needs no watch.
  const { watch } = binding;
  return watch.events.length > 0 || watch.existing === 'synchronized'
    ? [{ type: 'watch', name, queue, allowFailure, ...watch }]
    : [];
}

/** Lets the function read what a binding selects, for its snapshots and its Secrets. */
export function rulesToRead(binding: HookBinding): Rule[] {
  return binding.type === 'watch' ? watchRights(binding.watch, 'snapshots') : [];
}
