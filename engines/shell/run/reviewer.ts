import type { AdmissionRequest } from '../../../core/contract/review-requests.ts';
import type { Webhook } from '../../../core/contract/webhook.ts';
import { createLogger } from '../../../core/lib/log.ts';
import type { Reviewer } from '../../../runtime/reviewer.ts';
import type { Services } from '../../../runtime/services/services.ts';
import type { WebhookBinding } from '../common/catalog.ts';
import { convertAlongChains } from '../common/conversion-chain.ts';
import { parseAdmissionResponse, parseConversionResponse } from './response-files.ts';
import { runForReview, type Launch, type ReviewCall } from './review-run.ts';

/** A hook, in the order of the manifest. */
export type ReviewingHook = ReviewCall['hook'] & {
  readonly prepare: (signal: AbortSignal) => Prepared | Promise<Prepared>;
};

export interface Prepared {
  readonly launch: () => Launch | Promise<Launch>;
  /** Why the request is admitted without a run, if it is. A conversion always runs. */
  readonly whyAdmitted?: (request: AdmissionRequest) => string | undefined;
}

/** Answers reviews with executables that follow shell-operator's protocol. */
export function executableReviewer(hooks: readonly ReviewingHook[], services: Services): Reviewer {
  const declaring = ({ type, name }: Webhook): { hook: ReviewingHook; binding: WebhookBinding }[] =>
    hooks.flatMap((hook) =>
      (hook.config.webhooks ?? [])
        .filter(({ webhook }) => webhook.type === type && webhook.name === name)
        .map((binding) => ({ hook, binding })),
    );

  return {
    async admit({ webhook, request, context: { log, signal }, deadline }) {
      const { hook, binding } = declaring(webhook)[0]!;
      const prepared = await hook.prepare(signal);
      const reason = prepared.whyAdmitted?.(request);
      if (reason) {
        log.info('admitted without running the hook', { reason });
        return {};
      }
      const launch = await prepared.launch();
      const call = { hook, launch, binding, request, isDryRun: request.dryRun === true, log, signal, deadline };
      const verdict = await runForReview(call, services, parseAdmissionResponse);
      if (verdict.patch === undefined || (webhook.type === 'mutating' && request.object !== null)) return verdict;
      const cause = webhook.type === 'mutating' ? 'a deletion has no object' : 'only kubernetesMutating may have one';
      log.warn(`the response's patch is dropped, since ${cause}`);
      return { ...verdict, patch: undefined };
    },

    convert({ webhook, request, context: { signal }, deadline }) {
      const rules = declaring(webhook).flatMap(({ hook, binding }) =>
        binding.conversions.map((rule) => ({ ...rule, file: hook.file, hook, binding })),
      );
      return convertAlongChains(rules, request.objects, request.desiredAPIVersion, async (rule, objects) => {
        const { hook, binding } = rule;
        // The review's own log is in the name of the CRD's first hook.
        const names = { function: services.functionName, hook: hook.name, webhook: webhook.name };
        const log = createLogger({ context: { ...names, reviewId: request.uid }, mask: services.mask.apply });
        const launch = await (await hook.prepare(signal)).launch();
        const call = { hook, launch, binding, rule, request: { ...request, objects }, isDryRun: false };
        return runForReview({ ...call, log, signal, deadline }, services, parseConversionResponse);
      });
    },
  };
}
