import { Environment } from '@marcbachmann/cel-js';
import type { AdmissionRequest } from '../../core/contract/review-requests.ts';
import type { AdmissionWebhook } from '../../core/contract/webhook.ts';
import { messageOf } from '../../core/lib/errors.ts';

export interface Conditions {
  /** The names of those that need more than standard CEL, such as `authorizer`. They count as true. */
  readonly notApplied: readonly string[];
  /** As in the API server, one that is false decides. Otherwise it throws if one has failed. */
  readonly hold: (request: AdmissionRequest<object>) => boolean;
}

const cel = new Environment({ enableOptionalTypes: true, homogeneousAggregateLiterals: false })
  .registerVariable('object', 'dyn')
  .registerVariable('oldObject', 'dyn')
  .registerVariable('request', 'dyn');

export function conditionsOf({ matchConditions = [] }: Pick<AdmissionWebhook, 'matchConditions'>): Conditions {
  const known = matchConditions.filter(({ expression }) => cel.check(expression).valid);
  const programs = known.map(({ name, expression }) => ({ name, evaluate: cel.parse(expression) }));
  return {
    notApplied: matchConditions.filter((condition) => !known.includes(condition)).map(({ name }) => name),
    hold({ object, oldObject, ...request }) {
      if (programs.length === 0) return true;
      const variables = { object: celValue(object), oldObject: celValue(oldObject), request: celValue(request) };
      let failure: Error | undefined;
      for (const { name, evaluate } of programs) {
        try {
          if (evaluate(variables) === false) return false;
        } catch (cause) {
          failure ??= new Error(`The condition ${name} fails: ${messageOf(cause).split('\n')[0]}`, { cause });
        }
      }
      if (failure) throw failure;
      return true;
    },
  };
}

/** The library takes a number for a double, and refuses an object that has a field called `constructor`. */
function celValue(value: unknown): unknown {
  if (Number.isSafeInteger(value)) return BigInt(value as number);
  if (Array.isArray(value)) return value.map(celValue);
  if (typeof value !== 'object' || value === null) return value;
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  return new Map(fields.map(([name, field]) => [name, celValue(field)]));
}
