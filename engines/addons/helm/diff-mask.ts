import { isSecretKind } from '../../../core/kube/objects.ts';
import { MASK } from '../common/secrets.ts';
import { isMap } from '../common/json.ts';
import type { Change } from './plan.ts';

type Pair = readonly [before: unknown, after: unknown];
type Hide = (text: string) => string;

/** kubectl's copy of a whole object. */
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** Hides a Secret's data, and what `hide` knows as secret anywhere else. A hidden value that changes still shows as a change. */
export function maskChange(change: Change, hide: Hide): Change {
  // The template of an object that goes is no longer rendered, so there is no telling what in it is secret.
  if (!change.after) return { ...change, before: { ...change.ref } };
  const secretKeys = [LAST_APPLIED, ...(isSecretKind(change.ref) ? ['data', 'stringData'] : [])];

  function visit([before, after]: Pair, hideText: Hide): Pair {
    if (typeof before === 'string' && typeof after === 'string') return maskTexts(before, after, hideText);
    const isAlike = Array.isArray(before) ? Array.isArray(after) : isMap(before) && isMap(after);
    if (!isAlike) return [alone(before, hideText), alone(after, hideText)];
    const [a, b] = [before as Record<string, unknown>, after as Record<string, unknown>];
    const pairs = new Map(
      Object.keys({ ...a, ...b }).map((key) => [
        key,
        visit([a[key], b[key]], secretKeys.includes(key) ? all : hideText),
      ]),
    );
    const side = (value: object, index: 0 | 1): unknown => {
      const entries = Object.keys(value).map((key) => [key, pairs.get(key)![index]] as const);
      return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
    };
    return [side(a, 0), side(b, 1)];
  }
  function alone(value: unknown, hideText: Hide): unknown {
    if (typeof value === 'number' || typeof value === 'bigint') {
      return hideText(String(value)) === String(value) ? value : MASK;
    }
    return typeof value === 'string' || (typeof value === 'object' && value)
      ? visit([value, value], hideText)[0]
      : value;
  }

  const [before, after] = visit([change.before, change.after], hide) as [Change['before'], Change['after']];
  return { ...change, before, after };
}

const all: Hide = () => MASK;

function maskTexts(before: string, after: string, hide: Hide): Pair {
  let [a, b] = [hide(before), hide(after)];
  if (before === after) return [a, b];
  // A value that replaces a secret, or is replaced by one, is most likely a secret too.
  if (a === MASK || b === MASK) a = b = MASK;
  return a === b ? [`${a} (before)`, `${b} (after)`] : [a, b];
}
