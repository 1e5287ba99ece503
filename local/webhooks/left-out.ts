import type { Webhook } from '../../core/contract/webhook.ts';
import type { Build } from '../../project/index.ts';

/** The build without some of its webhooks, each of which becomes a warning. */
export function withoutWebhooks(build: Build, isLeftOut: (webhook: Webhook) => boolean, message: string): Build {
  const hooks = build.manifest.functions.flatMap((spec) => spec.hooks);
  const files = new Set(hooks.filter(({ webhooks }) => webhooks?.some(isLeftOut)).map(({ file }) => file));
  if (files.size === 0) return build;
  const functions = build.manifest.functions.map((spec) => ({
    ...spec,
    hooks: spec.hooks.map((hook) => ({ ...hook, webhooks: hook.webhooks?.filter((webhook) => !isLeftOut(webhook)) })),
  }));
  const warnings = [...build.warnings, ...[...files].map((file) => ({ file, message }))];
  return { ...build, manifest: { ...build.manifest, functions }, warnings };
}
