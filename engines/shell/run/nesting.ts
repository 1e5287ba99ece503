/** jq 1.6 and 1.7 parse 256 levels, and count a map as two. A binding context takes a few itself. */
const MAX_LEVELS = 240;

/** The API server takes objects that are nested more deeply than a hook's jq can read, or than Node can print. */
export function isTooDeep(value: unknown, levels = 0): boolean {
  if (typeof value !== 'object' || value === null) return false;
  const inside = levels + (Array.isArray(value) ? 1 : 2);
  return inside > MAX_LEVELS || Object.values(value).some((each) => isTooDeep(each, inside));
}
