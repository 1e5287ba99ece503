import { groupOf, type Metadata, type StoredMetadata } from '../kube/objects.ts';
import type { ObjectSchema } from './binding-definitions.ts';

export interface Condition {
  readonly type: string;
  readonly status: 'True' | 'False' | 'Unknown';
  /** One word in CamelCase. */
  readonly reason?: string;
  readonly message?: string;
}

export interface StoredCondition extends Condition {
  readonly lastTransitionTime?: string;
  readonly observedGeneration?: number;
}

export interface ResourceDefinition<
  ApiVersion extends string = string,
  Kind extends string = string,
  Spec = unknown,
  Status = unknown,
> {
  /** Such as `example.com/v1`. This is the stored version, which never changes. */
  readonly apiVersion: ApiVersion;
  readonly kind: Kind;
  /** A zod object. Its defaults, limits and descriptions become the CRD's. */
  readonly spec: ObjectSchema<Spec>;
  /** A zod object. Hookline adds `observedGeneration` and `conditions`. */
  readonly status?: ObjectSchema<Status>;
  /** Default: `Namespaced`. */
  readonly scope?: 'Namespaced' | 'Cluster';
  /** Default: the kind's regular English plural, in lower case. */
  readonly plural?: string;
  readonly shortNames?: readonly string[];
  /** What `kubectl get` shows between Ready and Age: each heading, with a path such as `.spec.replicas`. */
  readonly columns?: Readonly<Record<string, string>>;
  /** CEL rules that the API server enforces. `self` is the `spec`. */
  readonly validations?: readonly { readonly rule: string; readonly message?: string }[];
}

/** A kind of your own. It can stand, or be spread, wherever `{ apiVersion, kind }` can. */
export interface Resource<
  ApiVersion extends string = string,
  Kind extends string = string,
  Spec = unknown,
  Status = unknown,
> {
  readonly apiVersion: ApiVersion;
  readonly kind: Kind;
  readonly '~definition': ResourceDefinition<ApiVersion, Kind, Spec, Status>;
}

/** What a conversion is given. */
interface ObjectInVersion<Spec, Status> {
  metadata: StoredMetadata;
  spec: Spec;
  status?: Partial<Status>;
}

/** Any value. While it infers the schemas' types, TypeScript would widen a returned `'large'` to `string` without this. */
type KeepingLiterals =
  | ''
  | 0
  | boolean
  | readonly KeepingLiterals[]
  | { readonly [field: string]: KeepingLiterals }
  | NonNullable<unknown>
  | null
  | undefined;

type Literal = { readonly spec: KeepingLiterals; readonly status?: KeepingLiterals };

/** What a conversion returns. Whatever it leaves out stays as it was. */
interface ConvertedParts<Spec, Status> {
  readonly metadata?: Pick<Metadata, 'labels' | 'annotations'>;
  readonly spec: Spec;
  readonly status?: Partial<Status> | undefined;
}

/** A version that is served but not stored. It has the stored version's `status` unless it declares one. */
export interface VersionDefinition<
  Spec = unknown,
  Status = unknown,
  StoredSpec = unknown,
  StoredStatus = unknown,
> extends Pick<ResourceDefinition<string, string, Spec>, 'spec' | 'status' | 'columns' | 'validations'> {
  toStored(object: NoInfer<ObjectInVersion<Spec, Status>>): NoInfer<ConvertedParts<StoredSpec, StoredStatus>> & Literal;
  fromStored(
    object: NoInfer<ObjectInVersion<StoredSpec, StoredStatus>>,
  ): NoInfer<ConvertedParts<Spec, Status>> & Literal;
}

type StatusIn<Statuses, Name, Stored> = Name extends keyof Statuses
  ? unknown extends Statuses[Name]
    ? Stored
    : Statuses[Name]
  : Stored;

/** TypeScript infers one type for each key of a mapped type, so the specs and the statuses have one each. */
type VersionDefinitions<Specs, Statuses, StoredSpec, StoredStatus> = {
  readonly [Name in keyof Specs]: VersionDefinition<
    Specs[Name],
    StatusIn<Statuses, Name, StoredStatus>,
    StoredSpec,
    StoredStatus
  >;
} & { readonly [Name in keyof Statuses]: { readonly status?: ObjectSchema<Statuses[Name]>; readonly spec: unknown } };

/** A class with a getter, since TypeScript leaves only that out of a spread. */
export declare class WithVersions<Versions = Readonly<Record<string, Resource>>> {
  /** The kind in each of its other versions. */
  get versions(): Versions;
}

type OtherVersions<ApiVersion, Kind extends string, Specs, Statuses, StoredStatus> = {
  readonly [Name in keyof Specs & string]: Resource<
    ApiVersion extends `${infer Group}/${string}` ? `${Group}/${Name}` : string,
    Kind,
    Specs[Name],
    StatusIn<Statuses, Name, StoredStatus>
  >;
};

export type DefinitionWithVersions = ResourceDefinition & {
  readonly versions?: Readonly<Record<string, VersionDefinition>>;
};

/** Declares a kind. A function that names it in its declaration has its CustomResourceDefinition installed. */
export function defineResource<
  const ApiVersion extends string,
  const Kind extends string,
  Spec,
  Status = Record<never, never>,
  Specs = Record<never, never>,
  Statuses = Record<never, never>,
>(
  definition: ResourceDefinition<ApiVersion, Kind, Spec, Status> & {
    /** Other versions by name, such as `v2`. One function must serve them, with `defineConversion`. */
    readonly versions?: VersionDefinitions<Specs, Statuses, Spec, Status>;
  },
): Resource<ApiVersion, Kind, Spec, Status> &
  (keyof Specs extends never ? unknown : WithVersions<OtherVersions<ApiVersion, Kind, Specs, Statuses, Status>>);
export function defineResource(definition: DefinitionWithVersions): Resource {
  const { versions, ...stored } = definition;
  if (!versions) return resourceOf(definition);
  const others = Object.entries(versions).map(([name, version]) => {
    const apiVersion = `${groupOf(String(stored.apiVersion))}/${name}`;
    // The build installs the whole CRD for a function that names any of its versions.
    return [name, resourceOf({ ...stored, ...version, apiVersion }, { '~stored': definition })] as const;
  });
  return resourceOf(definition, { versions: Object.fromEntries(others) });
}

/** Only two fields are enumerable, so that a spread gives no others. */
function resourceOf(definition: ResourceDefinition, more: object = {}): Resource {
  const resource = { apiVersion: definition.apiVersion, kind: definition.kind };
  for (const [name, value] of Object.entries({ '~definition': definition, ...more })) {
    Object.defineProperty(resource, name, { value });
  }
  return resource as Resource;
}
