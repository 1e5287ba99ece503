/** A readable line for anything thrown. Node's connection errors can have a code and no message. */
export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return typeof error === 'string' ? error : describeValue(error);
  if (error.message) return error.message;
  return error instanceof AggregateError ? error.errors.map(messageOf).join('; ') : (codeOf(error) ?? error.name);
}

/** The system error code, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

function describeValue(value: unknown): string {
  try {
    return (
      JSON.stringify(value, (_key, each: unknown) => (typeof each === 'bigint' ? String(each) : each)) ?? String(value)
    );
  } catch {
    return Object.prototype.toString.call(value);
  }
}

const MAX_CAUSES = 4;

/** The error, then its cause, and so on. */
export function causesOf(error: unknown): unknown[] {
  const chain = [error];
  for (
    let link = error;
    link instanceof Error && link.cause !== undefined && chain.length <= MAX_CAUSES;
    link = link.cause
  ) {
    chain.push(link.cause);
  }
  return chain;
}
