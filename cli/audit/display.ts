import { describeRef } from '../../core/kube/objects.ts';
import { count } from '../display/manifest.ts';
import { table } from '../operate/output.ts';
import { oneLine } from '../terminal.ts';
import type { Finding, PolicyReport } from './audit-policy.ts';

export const isClean = ({ denied, failed, errors }: PolicyReport): boolean =>
  denied.length + failed.length + errors.length === 0;

/** Reviews end in any order. */
export function sorted(report: PolicyReport): PolicyReport {
  const byObject = (a: Finding, b: Finding): number => (describeRef(a.object) < describeRef(b.object) ? -1 : 1);
  return { ...report, denied: report.denied.toSorted(byObject), failed: report.failed.toSorted(byObject) };
}

/** A hook with several webhooks gives each its own name. */
export function titleOf({ policy, webhook }: PolicyReport, reports: readonly PolicyReport[]): string {
  return reports.filter((other) => other.policy === policy).length > 1 ? `${policy} (${webhook})` : policy;
}

export function auditText(reports: readonly PolicyReport[]): string {
  if (reports.length === 0) return 'The project has no policy that validates.';
  const title = (report: PolicyReport): string => titleOf(report, reports);
  const denied = reports.flatMap((report) =>
    report.denied.map(({ object, enforced, message }) => [
      title(report),
      describeRef(object),
      enforced ? 'yes' : 'no',
      message,
    ]),
  );
  const failed = reports.flatMap((report) =>
    report.failed.map(({ object, message }) => [title(report), describeRef(object), message]),
  );
  const notes = reports.flatMap((report) => report.notes.map((note) => oneLine(`${title(report)}: ${note}.`)));
  const reviews = reports.reduce((sum, { reviewed }) => sum + reviewed, 0);
  return [
    denied.length > 0 && table([['POLICY', 'WOULD DENY', 'ENFORCED', 'MESSAGE'], ...denied]),
    failed.length > 0 && table([['POLICY', 'FAILED ON', 'ERROR'], ...failed]),
    notes.join('\n'),
    `${count(reviews, 'review')}: ${denied.length} denied, ${failed.length} failed`,
  ]
    .filter(Boolean)
    .join('\n\n');
}
