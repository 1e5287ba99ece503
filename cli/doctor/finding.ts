import { messageOf } from '../../core/lib/errors.ts';

export type CheckName =
  | 'credentials'
  | 'stack'
  | 'settings'
  | 'concurrency'
  | 'eks-cluster'
  | 'network'
  | 'endpoint'
  | 'nodes'
  | 'oidc-provider'
  | 'access-entries'
  | 'pod-identity-associations'
  | 'pod-identity-agent'
  | 'kubeconfigs'
  | 'cluster-access'
  | 'rbac'
  | 'pods'
  | 'webhooks'
  | 'dev-webhooks';

export type Verdict =
  | { readonly status: 'ok'; readonly detail: string }
  /** `unknown` means that the check could not be made, or could not decide. */
  | { readonly status: 'failed' | 'unknown'; readonly detail: string; readonly fix: string };

export type Finding = { readonly check: CheckName } & Verdict;

const MOST_NAMED = 5;

export const ok = (detail: string): Verdict => ({ status: 'ok', detail });
export const failed = (detail: string, fix: string): Verdict => ({ status: 'failed', detail, fix });
export const unknown = (detail: string, fix: string): Verdict => ({ status: 'unknown', detail, fix });

/** Collects the findings, and passes each on as it is made. */
export class Checklist {
  readonly findings: Finding[] = [];
  readonly #onFinding: ((finding: Finding) => void) | undefined;

  constructor(onFinding?: (finding: Finding) => void) {
    this.#onFinding = onFinding;
  }

  /** An undefined verdict means that the check does not apply. */
  add(check: CheckName, verdict: Verdict | undefined): void {
    if (!verdict) return;
    this.findings.push({ check, ...verdict });
    this.#onFinding?.({ check, ...verdict });
  }

  /** If the check throws, as when AWS denies a call, its result is unknown. `needs` names the rights that it takes. */
  async run(check: CheckName, needs: string, verdict: Promise<Verdict | undefined>): Promise<void> {
    await this.read(check, needs, verdict, (same) => same);
  }

  /** Like `run`, for a check that reads something which later checks use too. */
  async read<Value>(
    check: CheckName,
    needs: string,
    reading: Promise<Value>,
    judge: (value: Value) => Verdict | undefined,
  ): Promise<Value | undefined> {
    try {
      const value = await reading;
      this.add(check, judge(value));
      return value;
    } catch (error) {
      this.add(check, unknown(`Cannot check: ${messageOf(error)}`, `This check needs ${needs}.`));
      return undefined;
    }
  }
}

/** One verdict for many, with each fault and each fix once, and failures first. */
export function worst(verdicts: readonly Verdict[], okDetail = ''): Verdict {
  const faults = (['failed', 'unknown'] as const).flatMap((status) =>
    verdicts.flatMap((verdict) => (verdict.status === status ? verdict : [])),
  );
  if (faults.length === 0) return ok(okDetail);
  const details = new Set(faults.flatMap(({ detail }) => detail.split('; ')));
  const fixes = new Set(faults.flatMap(({ fix }) => fix.split('\n')));
  return { status: faults[0]!.status, detail: firstFew([...details]), fix: [...fixes].join('\n') };
}

export function firstFew(items: readonly string[]): string {
  const rest = items.length - MOST_NAMED;
  return [...items.slice(0, MOST_NAMED), ...(rest > 0 ? [`and ${rest} more`] : [])].join('; ');
}
