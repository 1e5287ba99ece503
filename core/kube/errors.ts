/** The API server's `Status` object, as far as Hookline reads it. */
export interface Status {
  readonly code?: number;
  readonly reason?: string;
  readonly message?: string;
  readonly details?: {
    readonly name?: string;
    readonly retryAfterSeconds?: number;
    readonly causes?: readonly { readonly reason?: string }[];
  };
}

/** The API server refused a request. */
export class KubeError extends Error {
  override readonly name: string = 'KubeError';
  /** The HTTP status, such as 403, 404 or 409. */
  readonly status: number;
  /** The API server's word for it, such as `Forbidden`, `NotFound`, `Conflict` or `AlreadyExists`. */
  readonly reason: string | undefined;
  /** Finer reasons, such as `NamespaceTerminating`. */
  readonly causes: readonly string[];
  readonly retryAfterSeconds: number | undefined;
  /** The object that it is about. A 404 without one means that the server has no such path. */
  readonly objectName: string | undefined;

  constructor({ code = 500, reason, message, details }: Status) {
    super(message ?? `The API server answered ${code}`);
    this.status = code;
    this.reason = reason;
    this.causes = details?.causes?.flatMap((cause) => cause.reason ?? []) ?? [];
    this.retryAfterSeconds = details?.retryAfterSeconds;
    this.objectName = details?.name;
  }
}

/** The request failed before the API server answered it. A write may have been carried out all the same. */
export class NoAnswerError extends Error {}

/** The cluster does not serve a kind, which for a custom resource may be a matter of time. */
export class UnknownKindError extends Error {
  override readonly name: string = 'UnknownKindError';
}

export function hasStatus<Code extends number>(
  error: unknown,
  ...statuses: readonly Code[]
): error is KubeError & { readonly status: Code } {
  return error instanceof KubeError && statuses.includes(error.status as Code);
}

/** Undefined if the object, or its kind, is not in the cluster. */
export async function unlessMissing<Result>(answer: Promise<Result>): Promise<Result | undefined> {
  try {
    return await answer;
  } catch (error) {
    if (hasStatus(error, 404) || error instanceof UnknownKindError) return undefined;
    throw error;
  }
}
