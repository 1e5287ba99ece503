import * as z from 'zod';
import { FaultList, ProjectError, type Fault } from '../../../compiler/faults.ts';
import { fields, isRecord } from '../../../compiler/schemas/parts.ts';
import { ruleSchema } from '../../../compiler/schemas/rules.ts';
import { validate } from '../../../compiler/schemas/validate.ts';
import type { Rule } from '../../../core/contract/manifest.ts';
import { messageOf } from '../../../core/lib/errors.ts';
import { closest } from '../../../core/lib/suggest.ts';
import { decodeText } from '../../../core/lib/text.ts';
import { yamlDocuments } from '../../../core/lib/yaml/read.ts';
import type { RootFile } from './read-files.ts';

const words = z.array(z.string()).nullish();
const metadata = z.looseObject({ name: z.string(), namespace: z.string().nullish() });
const roleSchema = z.looseObject({
  kind: z.enum(['Role', 'ClusterRole']),
  metadata,
  rules: z.array(
    fields({ apiGroups: words, resources: words, verbs: words, resourceNames: words, nonResourceURLs: words }),
  ),
});
const bindingSchema = z.looseObject({
  kind: z.enum(['RoleBinding', 'ClusterRoleBinding']),
  metadata,
  roleRef: z.looseObject({ kind: z.enum(['Role', 'ClusterRole']), name: z.string() }),
});

type RbacFile = Pick<RootFile, 'file' | 'content'>;
type Role = z.output<typeof roleSchema> & { readonly file: string };
type RoleBinding = z.output<typeof bindingSchema> & { readonly file: string };

const KINDS = [...roleSchema.shape.kind.options, ...bindingSchema.shape.kind.options];
const CLUSTER_ADMIN = [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }];

/** The rules of the roles in these files, in the namespaces of their bindings. The bindings' subjects are ignored. */
export async function rulesInFiles(
  files: readonly RbacFile[],
  defaultNamespace: string,
): Promise<{ rules: Rule[]; warnings: Fault[] }> {
  const { roles, bindings } = await rolesAndBindingsIn(files);
  const faults = new FaultList();
  const namespaceOf = (object: Role | RoleBinding): string | undefined =>
    object.kind.startsWith('Cluster') ? undefined : object.metadata.namespace || defaultNamespace;
  const binds = ({ roleRef }: RoleBinding, role: Role): boolean =>
    roleRef.kind === role.kind && roleRef.name === role.metadata.name;
  const warnings: Fault[] = files
    .filter(({ file }) => ![...roles, ...bindings].some((object) => object.file === file))
    .map(({ file }) => ({ file, message: 'has no Role or ClusterRole, so it grants nothing' }));
  for (const binding of bindings.filter((each) => !roles.some((role) => binds(each, role)))) {
    const { file, roleRef } = binding;
    const field = `${labelOf(binding)} roleRef`;
    if (roleRef.name === 'cluster-admin') {
      roles.push({ file, kind: 'ClusterRole', metadata: { name: roleRef.name }, rules: CLUSTER_ADMIN });
      warnings.push({ file, field, message: 'lets every hook do anything: list the rules that they need instead' });
    } else {
      faults.add([{ file, field, message: `the ${roleRef.kind} "${roleRef.name}" is in no RBAC file here: add it` }]);
    }
  }
  faults.throwIfAny();

  const rules = roles.flatMap((role) => {
    const bound = bindings.filter((binding) => binds(binding, role) && !(namespaceOf(role) && role.metadata.namespace));
    const places = (bound.length > 0 ? bound : [role]).map(namespaceOf);
    const namespaces = places.includes(undefined) ? undefined : [...new Set(places as string[])];
    return role.rules.flatMap((written, index) => {
      const { rule, problems } = ruleOf(written, namespaces);
      const field = `${labelOf(role)} rules[${index}]`;
      warnings.push(...problems.map((message) => ({ file: role.file, field, message })));
      return rule ?? [];
    });
  });
  return { rules, warnings };
}

/** Kubernetes accepts a rule that grants nothing, so its problems are warnings and the file still loads. */
function ruleOf(written: Role['rules'][number], namespaces: string[] | undefined): { rule?: Rule; problems: string[] } {
  const { apiGroups, resources, verbs, resourceNames, nonResourceURLs } = written;
  if (!apiGroups?.length || !resources?.length || !verbs?.length) {
    const reason = nonResourceURLs ? 'nonResourceURLs are not supported' : 'it needs apiGroups, resources and verbs';
    return { problems: [`is ignored: ${reason}`] };
  }
  const limits = { ...(resourceNames?.length && { resourceNames }), ...(namespaces && { namespaces }) };
  const rule = { apiGroups, resources, verbs, ...limits };
  return { rule, problems: ruleSchema.safeParse(rule).error?.issues.map(({ message }) => message) ?? [] };
}

async function rolesAndBindingsIn(files: readonly RbacFile[]): Promise<{ roles: Role[]; bindings: RoleBinding[] }> {
  const faults = new FaultList();
  const roles: Role[] = [];
  const bindings: RoleBinding[] = [];
  for (const { file, content } of files) {
    for (const object of (await faults.collect(() => objectsIn(file, content))) ?? []) {
      try {
        if (String(object.kind).endsWith('Binding'))
          bindings.push({ ...(await validate(file, bindingSchema, object)), file });
        else roles.push({ ...(await validate(file, roleSchema, object)), file });
      } catch (error) {
        if (!(error instanceof ProjectError)) throw error;
        faults.add(error.faults.map((fault) => ({ ...fault, field: `${labelOf(object)} ${fault.field}` })));
      }
    }
  }
  faults.throwIfAny();
  return { roles, bindings };
}

function labelOf(object: Record<string, unknown>): string {
  return `${String(object.kind)}/${isRecord(object.metadata) ? String(object.metadata.name) : ''}`;
}

/** The roles and bindings in a file, which may hold other objects too. */
function objectsIn(file: string, content: Buffer): Record<string, unknown>[] {
  const fault = (message: string): ProjectError => new ProjectError([{ file, message }]);
  const text = decodeText(content);
  if (/^[^#\n]*\{\{/m.test(text)) throw fault('is a template: put the output of helm template here');
  let documents: unknown[];
  try {
    documents = [...yamlDocuments(text)];
  } catch (error) {
    if (/^```/m.test(text)) throw fault('is wrapped in a Markdown fence: remove the lines with ```');
    throw fault(`is not YAML: ${messageOf(error)}`);
  }
  const objects = documents.flatMap((each): unknown[] =>
    isRecord(each) && Array.isArray(each.items) ? each.items : [each],
  );
  return objects.filter((object): object is Record<string, unknown> => {
    if (!isRecord(object) || typeof object.kind !== 'string') {
      throw fault('has a document without a kind: write a Role or ClusterRole, as for kubectl apply');
    }
    return closest(object.kind, KINDS) !== undefined;
  });
}
