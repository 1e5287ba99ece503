import type { FunctionSettings, Placement, RuleDefinition } from '../../../core/contract/function-settings.ts';
import type { HandlerContext } from '../../../core/contract/handler-context.ts';
import type { Resource, WithVersions } from '../../../core/contract/resource.ts';
import type { KubeObject } from '../../../core/kube/built-in-types.ts';

/** The API server waits for 30 s, so `timeout` can be no longer. */
interface ConversionSettings extends Omit<FunctionSettings, 'retry'>, Placement {
  /** Default: the file's name. */
  readonly name?: string;
  /** What it may do in the cluster. */
  readonly rules?: readonly RuleDefinition[];
}

/** For a CRD that something else installs. */
export interface CrdConversion<Given = KubeObject> extends ConversionSettings {
  /** Its name, such as `websites.example.com`. */
  readonly crd: string;
  /**
   * Returns the object in another version. Hookline sets its `apiVersion` and `kind`, and takes from its metadata only
   * the labels and annotations, if it has them. An integer beyond 2^53 is a bigint. `deny(message)` refuses the object.
   */
  convert(object: Given, toApiVersion: string, context: HandlerContext): object | Promise<object>;
}

/** For a kind from `defineResource`, whose `versions` say how to convert it. */
export interface ResourceConversion extends ConversionSettings {
  readonly crd: Resource & WithVersions;
  readonly convert?: never;
}

export type Conversion = CrdConversion | ResourceConversion;

/** The default export of a file in `functions/`. The build validates it. */
export function defineConversion<Given = KubeObject>(
  conversion: CrdConversion<Given> | ResourceConversion,
): Conversion {
  return conversion as Conversion;
}
