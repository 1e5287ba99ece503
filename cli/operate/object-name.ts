/** Whether `text` names the object as `Kind/namespace/name`, `Kind/name`, `namespace/name` or `name`, in any case. */
export function isNamedBy(object: string | undefined, text: string): boolean {
  if (object === undefined) return false;
  const parts = object.toLowerCase().split('/');
  const spellings = [parts, [parts[0], parts.at(-1)], parts.slice(1), parts.slice(-1)];
  return spellings.some((some) => some.join('/') === text.toLowerCase());
}
