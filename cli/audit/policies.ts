import type { FunctionSpec, HookSpec, Manifest } from '../../core/contract/manifest.ts';
import { isAdmission, type AdmissionWebhook } from '../../core/contract/webhook.ts';
import { choices } from '../../core/lib/choices.ts';
import { UserError } from '../../core/lib/user-error.ts';

/** One validating webhook. */
export interface Policy {
  readonly spec: FunctionSpec;
  readonly hook: HookSpec;
  readonly webhook: AdmissionWebhook;
}

/** All of them, or those whose function, hook, file or webhook has the name. */
export function choosePolicies({ functions }: Manifest, name: string | undefined): Policy[] {
  const all = functions.flatMap((spec) =>
    spec.hooks.flatMap((hook) =>
      (hook.webhooks ?? [])
        .filter(isAdmission)
        .flatMap((webhook) => (webhook.type === 'validating' ? { spec, hook, webhook } : [])),
    ),
  );
  if (name === undefined) return all;
  const chosen = all.filter(({ spec, hook, webhook }) =>
    [spec.name, hook.name, hook.file, webhook.name].includes(name.replace(/^\.\//, '')),
  );
  if (chosen.length > 0) return chosen;
  const names = [...new Set(all.map(({ hook }) => hook.name))];
  throw new UserError(`The project has no policy "${name}" that validates. ${choices(name, names)}`);
}
