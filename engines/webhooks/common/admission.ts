import type { WatchBindingDefinition } from '../../../core/contract/binding-definitions.ts';
import type {
  Duration,
  FunctionSettings,
  Placement,
  RuleDefinition,
} from '../../../core/contract/function-settings.ts';
import type { HandlerContext } from '../../../core/contract/handler-context.ts';
import type { Resource } from '../../../core/contract/resource.ts';
import type { AdmissionRequest } from '../../../core/contract/review-requests.ts';
import type { KubeObject } from '../../../core/kube/built-in-types.ts';
import type { StoredMetadata } from '../../../core/kube/objects.ts';

type Kind = WatchBindingDefinition['watch'];

/** An object under review. A new one has no uid yet, and no name if the API server is to generate it. */
export type ReviewedObject<Of extends Kind = Kind> = { metadata: Partial<StoredMetadata> } & (Of extends Resource<
  infer ApiVersion,
  infer Name,
  infer Spec,
  infer Status
>
  ? { apiVersion: ApiVersion; kind: Name; spec: Spec; status?: Partial<Status> }
  : WithoutMetadata<KubeObject<Of['apiVersion'], Of['kind']>>);

// `Omit` would lose the named fields of a type that also has an index signature.
type WithoutMetadata<Whole> = { [Field in keyof Whole as Exclude<Field, 'metadata'>]: Whole[Field] };

export interface AdmissionContext<Of extends Kind = Kind> extends HandlerContext {
  /** What the API server sent. `mutate` does not change its `object`. */
  readonly request: AdmissionRequest<ReviewedObject<Of>>;
  /** Shows a warning to whoever sent the request, whether or not it is allowed. */
  readonly warn: (text: string) => void;
}

/** What `deny` returns. */
export class Denial {
  readonly message: string;
  /** Keeps an `Error`, which also has a message, from passing for one. */
  readonly isDenial = true;

  constructor(message: string) {
    this.message = message;
  }
}

/** Return it from `validate` to refuse the request. Whoever sent the request sees the message. */
export function deny(message: string): Denial {
  if (typeof message !== 'string' || !message.trim())
    throw new TypeError('deny needs a message that says what to change');
  return new Denial(message);
}

type Returned<Value> = Value | Promise<Value>;

export interface Admission<For extends Kind = Kind>
  extends
    Pick<FunctionSettings, 'memory' | 'concurrency'>,
    Pick<WatchBindingDefinition, 'labels' | 'namespaces' | 'namespaceLabels'>,
    Placement {
  /** Names the function and its webhooks. Default: the file's name. */
  readonly name?: string;
  readonly for: For;
  /** CEL expressions that the API server evaluates. It asks for a review only if all are true. */
  readonly matchConditions?: readonly { readonly name: string; readonly expression: string }[];
  /** Default: `create` and `update`. */
  readonly operations?: readonly ('create' | 'update' | 'delete')[];
  /** What happens when the code throws, times out or cannot be reached. Default: `fail`. */
  readonly failurePolicy?: 'fail' | 'ignore';
  /** With `false`, a denial is only a warning and a metric. Default: true. */
  readonly enforce?: boolean;
  /** How long the API server waits, up to 30 s. Default: 10 s. */
  readonly timeout?: Duration;
  /** What it may do in the cluster. It needs no right to review. */
  readonly rules?: readonly RuleDefinition[];
  /** Edits the object in place. It may be called twice for one request, and is not called for a deletion. */
  mutate?(object: ReviewedObject<For>, context: AdmissionContext<For>): Returned<void | Denial>;
  /** Gets the object after every mutation, or the old object for a deletion. Returning nothing allows the request. */
  validate?(object: ReviewedObject<For>, context: AdmissionContext<For>): Returned<void | Denial>;
}

/** The default export of a file in `functions/`. The build validates it. */
export function defineAdmission<const For extends Kind>(admission: Admission<For>): Admission<For> {
  return admission;
}
