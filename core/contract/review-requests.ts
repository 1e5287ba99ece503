// What the API server sends to a webhook.

export interface AdmissionRequest<Reviewed = Record<string, unknown>> {
  readonly uid: string;
  readonly operation: 'CREATE' | 'UPDATE' | 'DELETE' | 'CONNECT';
  readonly kind: { readonly group: string; readonly version: string; readonly kind: string };
  readonly resource: { readonly group: string; readonly version: string; readonly resource: string };
  readonly subResource?: string;
  /** Absent while the API server has yet to generate it. */
  readonly name?: string;
  readonly namespace?: string;
  readonly userInfo: {
    readonly username: string;
    readonly uid?: string;
    readonly groups?: readonly string[];
    readonly extra?: Readonly<Record<string, readonly string[]>>;
  };
  /** Null for a deletion. */
  readonly object: Reviewed | null;
  /** Null for a creation. */
  readonly oldObject: Reviewed | null;
  readonly dryRun?: boolean;
  readonly options?: Readonly<Record<string, unknown>>;
}

export interface ConvertibleObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name?: string; readonly namespace?: string };
  readonly [field: string]: unknown;
}

export interface ConversionRequest {
  readonly uid: string;
  readonly desiredAPIVersion: string;
  /** Possibly of several versions. */
  readonly objects: readonly ConvertibleObject[];
}
