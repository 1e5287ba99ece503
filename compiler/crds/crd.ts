import * as z from 'zod';
import { asJson } from '../../core/lib/json.ts';
import { CONVERTED_VERSIONS_ANNOTATION } from '../../core/cluster-objects/conversion.ts';
import type { Crd } from '../../core/contract/manifest.ts';
import { groupOf } from '../../core/kube/objects.ts';
import { DNS_LABEL, fields, isRecord, opaque, refuse } from '../schemas/parts.ts';
import { validate } from '../schemas/validate.ts';
import { regularPlural } from '../schemas/watched-kind.ts';
import { crdNameOf } from './name.ts';
import { structuralSchema, type Refuse, type Schema } from './structural-schema.ts';

const TEXT = { type: 'string' };
const CONDITIONS = {
  type: 'array',
  'x-kubernetes-list-type': 'map',
  'x-kubernetes-list-map-keys': ['type'],
  items: {
    type: 'object',
    required: ['type', 'status'],
    properties: {
      type: TEXT,
      status: { ...TEXT, enum: ['True', 'False', 'Unknown'] },
      reason: TEXT,
      message: TEXT,
      lastTransitionTime: { ...TEXT, format: 'date-time' },
      observedGeneration: { type: 'integer' },
    },
  },
};
const READY_COLUMN = { name: 'Ready', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].status' };
const AGE_COLUMN = { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' };

const lowerCaseName = z.string().regex(DNS_LABEL, 'must have only lower-case letters, digits and "-"');

const objectSchema = z.unknown().transform((given, context): Schema => {
  const schema = isRecord(given) ? given.jsonSchema : undefined;
  if (isRecord(schema) && schema.type === 'object') {
    return structuralSchema(schema, [], (path, message) => refuse(context, [...path], message));
  }
  refuse(context, [], "must be a z.object({ … }) from zod 4.2 or later, imported from 'zod'");
  return z.NEVER;
});

const versionShape = {
  spec: objectSchema,
  status: objectSchema.optional(),
  columns: z.record(z.string(), z.string()).default({}),
  validations: z.array(fields({ rule: z.string().min(1, 'is empty'), message: z.string().optional() })).optional(),
};

const otherVersionSchema = fields({
  ...versionShape,
  toStored: opaque('function', 'must be a function: add toStored(object) { return { spec: … }; }'),
  fromStored: opaque('function', 'must be a function: add fromStored(object) { return { spec: … }; }'),
});

const definitionSchema = fields({
  apiVersion: z
    .string()
    .regex(
      /^[a-z0-9][-a-z0-9]*(\.[-a-z0-9]+)+\/[a-z][-a-z0-9]*$/,
      'must be a group with a dot in it and a version, such as "example.com/v1"',
    )
    .refine(
      (apiVersion) => !isReserved(groupOf(apiVersion)),
      "is in a group of Kubernetes's own: use a domain of yours",
    ),
  kind: z.string().regex(/^[A-Z][A-Za-z0-9]*$/, 'must be one word in CamelCase, such as "Website"'),
  scope: z.enum(['Namespaced', 'Cluster']).default('Namespaced'),
  plural: lowerCaseName.optional(),
  shortNames: z.array(lowerCaseName).optional(),
  ...versionShape,
  versions: z.record(z.string(), otherVersionSchema).default({}),
}).transform(({ versions, ...stored }, context) => {
  const storedName = stored.apiVersion.split('/')[1]!;
  const others = Object.entries(versions).map(([name, version]) => {
    const refuseAt: Refuse = (path, message) => refuse(context, ['versions', name, ...path], message);
    if (name === storedName) refuseAt([], 'is the stored version, which apiVersion declares: choose another name');
    if (!DNS_LABEL.test(name) || !/^[a-z]/.test(name)) refuseAt([], "is not a version's name: write one such as v2");
    // The registrar serves it once the conversion is in place.
    return { name, served: false, storage: false, ...servedAs(version, refuseAt, stored.status) };
  });
  const first = servedAs(stored, (path, message) => refuse(context, [...path], message));
  return crdOf(stored, { name: storedName, served: true, storage: true, ...first }, others);
});

/** The schema, the columns and the subresources of one version. */
function servedAs(
  version: z.output<z.ZodObject<typeof versionShape>>,
  refuseAt: Refuse,
  usualStatus: Schema = {},
): object {
  const { spec, status = usualStatus, columns, validations } = version;
  for (const name of ['conditions', 'observedGeneration'].filter((each) => propertiesOf(version.status ?? {})[each])) {
    refuseAt(['status', name], 'is a field that Hookline adds: remove it');
  }
  const own = { observedGeneration: { type: 'integer' }, conditions: CONDITIONS };
  // At the root, a rule that an old object fails would also block the writes of its status and finalizers.
  const rules = validations && { 'x-kubernetes-validations': validations };
  const root = {
    type: 'object',
    ...(spec.required !== undefined && { required: ['spec'] }),
    properties: {
      // With a default of its own, `spec` gets the defaults of its fields even if it is left out.
      spec: { ...(!spec.required && { default: {} }), ...spec, ...rules },
      // No field is required, since a failed first run writes only its condition.
      status: { type: 'object', description: status.description, properties: { ...propertiesOf(status), ...own } },
    },
  };
  const printed = Object.entries(columns).map(([name, jsonPath]) => {
    const field = /^(\.\w+)+$/.test(jsonPath) ? fieldAt(root, jsonPath) : TEXT;
    if (!jsonPath.startsWith('.') || !field)
      refuseAt(['columns', name], `"${jsonPath}" is not the path of a field: write one such as ".spec.replicas"`);
    return { name, type: ['integer', 'number', 'boolean'].find((type) => type === field?.type) ?? 'string', jsonPath };
  });
  const additionalPrinterColumns = [...('Ready' in columns ? [] : [READY_COLUMN]), ...printed, AGE_COLUMN];
  return { subresources: { status: {} }, additionalPrinterColumns, schema: { openAPIV3Schema: root } };
}

/** Throws a `ProjectError` with every fault of what a file passed to `defineResource`. */
export async function compileCrd(file: string, definition: unknown): Promise<Crd> {
  const kind = isRecord(definition) && typeof definition.kind === 'string' ? definition.kind : 'defineResource';
  return (await validate(file, z.object({ [kind]: definitionSchema }), { [kind]: definition }))[kind]!;
}

interface Names {
  readonly apiVersion: string;
  readonly kind: string;
  readonly scope: string;
  readonly plural?: string | undefined;
  readonly shortNames?: string[] | undefined;
}

function crdOf(names: Names, stored: object, others: readonly { name: string }[]): Crd {
  const { apiVersion, kind, scope, plural = regularPlural(kind), shortNames } = names;
  const converted = others.map(({ name }) => name).join();
  const crd = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: {
      name: crdNameOf(names),
      ...(converted && { annotations: { [CONVERTED_VERSIONS_ANNOTATION]: converted } }),
    },
    spec: {
      group: groupOf(apiVersion),
      scope,
      names: { kind, plural, shortNames },
      versions: [stored, ...others],
    },
  };
  // Without the fields that are undefined, as the cluster will have it.
  return asJson(crd) as Crd;
}

function isReserved(group: string): boolean {
  return /(^|\.)(k8s|kubernetes)\.io$/.test(group);
}

const propertiesOf = (schema: Schema): Record<string, Schema> => (schema.properties ?? {}) as Record<string, Schema>;

/** Where the schema names no fields, as in a map or in metadata, any path is taken for text. */
function fieldAt(root: Schema, path: string): Schema | undefined {
  if (path.startsWith('.metadata.')) return TEXT;
  const step = (schema: Schema | undefined, name: string): Schema | undefined =>
    schema && (schema.properties ? propertiesOf(schema)[name] : TEXT);
  return path.split('.').slice(1).reduce(step, root);
}
