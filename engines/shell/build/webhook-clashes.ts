import type { Fault } from '../../../compiler/faults.ts';
import { isAdmission } from '../../../core/contract/webhook.ts';
import type { HookConfig, WebhookBinding } from '../common/catalog.ts';

export interface DeclaringHook {
  readonly file: string;
  readonly config: HookConfig;
}

/** A fault for each webhook name, and each step of a conversion, that an earlier binding of the function has too. */
export function webhookClashes(hooks: readonly DeclaringHook[]): Fault[] {
  const owners = new Map<string, string>();
  const faults: Fault[] = [];
  for (const { file, config } of hooks) {
    for (const { field, what, fix } of (config.webhooks ?? []).flatMap(claimsOf)) {
      const owner = owners.get(what);
      if (owner) faults.push({ file, field, message: `${what} is also in ${owner}: ${fix}` });
      else owners.set(what, `${file}, as ${field}`);
    }
  }
  return faults;
}

function claimsOf({ field, webhook, conversions }: WebhookBinding): { field: string; what: string; fix: string }[] {
  if (isAdmission(webhook)) {
    return [{ field: `${field}.name`, what: `the ${webhook.type} webhook ${webhook.name}`, fix: 'rename one of them' }];
  }
  return conversions.map(({ fromVersion, toVersion }, index) => ({
    field: `${field}.conversions[${index}]`,
    what: `the conversion of ${webhook.name} from ${fromVersion} to ${toVersion}`,
    fix: 'remove one of them',
  }));
}
