import { regularPlural } from '../../../../compiler/schemas/watched-kind.ts';
import type { Rule } from '../../../../core/contract/manifest.ts';
import { BUILT_IN_KINDS } from '../../../../core/kube/built-in-kinds.ts';
import { groupOf } from '../../../../core/kube/objects.ts';
import { isList, valueAt } from '../../common/json.ts';
import type { ChartObject } from '../../helm/types.ts';
import { customKindIn, type CustomKind } from './chart-contents.ts';

/** In place of a namespace or a name that is not known. A rule that is limited to some is assumed to fit. */
export const UNKNOWN = '?';

/** One right that Helm needs for a chart. */
export interface Need {
  readonly group: string;
  readonly resource: string;
  readonly verb: string;
  /** Absent means the whole cluster. */
  readonly namespace?: string | undefined;
  /** Absent means every object. */
  readonly name?: string | undefined;
  /** It is needed only to hand it out, which these rights would allow too. */
  readonly unless?: readonly Need[];
}

interface Usage {
  /** Helm watches a hook until it has finished. */
  readonly isHook: boolean;
  /** Helm is told to keep it, and so never deletes it. */
  readonly isKept: boolean;
}

const RBAC = 'rbac.authorization.k8s.io';
const BUILT_IN = BUILT_IN_KINDS.map((each) => ({ ...each, group: groupOf(each.apiVersion) }));
const KEEP_ANNOTATION = /^[ \t]+["']?helm\.sh\/resource-policy["']?:[ \t]*["']?keep\b/m;
const HOOK_ANNOTATION = /^[ \t]+["']?helm\.sh\/hook["']?:/m;

export function isGranted(need: Need, rules: readonly Rule[]): boolean {
  const { group, resource, verb, namespace, name, unless } = need;
  const has = (list: readonly string[], wanted: string): boolean => list.includes('*') || list.includes(wanted);
  const reaches = (limits: readonly string[] | undefined, wanted: string | undefined): boolean =>
    !limits || wanted === UNKNOWN || (wanted !== undefined && limits.includes(wanted));
  // To RBAC, a Namespace is inside itself.
  const place = resource === 'namespaces' && name === UNKNOWN && verb !== 'create' ? UNKNOWN : namespace;
  const fits = (rule: Rule): boolean =>
    has(rule.apiGroups, group) &&
    has(rule.resources, resource) &&
    has(rule.verbs, verb) &&
    reaches(rule.namespaces, place) &&
    reaches(rule.resourceNames, name);
  return rules.some(fits) || (unless?.every((other) => isGranted(other, rules)) ?? false);
}

/** For each kind that the templates name, whatever the values. */
export function needsOfTemplates(templates: readonly string[], custom: readonly CustomKind[]): Need[] {
  return templates
    .flatMap((template) => template.split(/^---/m))
    .flatMap((document) => {
      const apiVersion = /^apiVersion:[ \t]*["']?([\w./-]+)/m.exec(document)?.[1];
      const kind = /^kind:[ \t]*["']?(\w+)/m.exec(document)?.[1];
      const found = kind && kind !== 'List' && resourceOf(apiVersion, kind, custom);
      if (!found) return [];
      const usage = { isHook: HOOK_ANNOTATION.test(document), isKept: KEEP_ANNOTATION.test(document) };
      return toManage(found, found.namespaced === false ? undefined : UNKNOWN, usage);
    });
}

/** For what a chart has rendered into the namespace `home`, with its hooks. */
export function needsOfObjects(objects: readonly ChartObject[], home: string, known: readonly CustomKind[]): Need[] {
  const custom = [...known, ...objects.flatMap((object) => customKindIn(object) ?? [])];
  const namespaceOf = ({ kind, metadata }: ChartObject): string | undefined =>
    kind.startsWith('Cluster') ? undefined : metadata.namespace || home;
  const rbac = objects.filter(({ apiVersion }) => groupOf(apiVersion) === RBAC);

  function toBind(binding: ChartObject): Need[] {
    const [kind, name] = ['kind', 'name'].map((field) => String(valueAt(binding, ['roleRef', field])));
    const namespace = namespaceOf(binding);
    const isMeant = (role: ChartObject): boolean =>
      role.kind === kind && role.metadata.name === name && [undefined, namespace].includes(namespaceOf(role));
    // Whoever holds all of a role's rights may bind it.
    const role = rbac.find(isMeant);
    return role && !isOpenEnded(role) ? [] : [onRole('bind', kind!, namespace, name)];
  }

  return [
    ...objects.flatMap((object) => {
      const { namespace, annotations = {} } = object.metadata;
      const found = resourceOf(object.apiVersion, object.kind, custom)!;
      const usage = {
        isHook: annotations?.['helm.sh/hook'] !== undefined,
        isKept: annotations?.['helm.sh/resource-policy'] === 'keep',
      };
      const place = found.namespaced === false ? undefined : namespace || (found.namespaced ? home : UNKNOWN);
      return toManage(found, place, usage);
    }),
    ...rbac.filter(({ kind }) => kind.endsWith('Role')).flatMap((role) => toHandOut(role, namespaceOf(role))),
    ...rbac.filter(({ kind }) => kind.endsWith('Binding')).flatMap(toBind),
  ];
}

type Resource = Pick<Need, 'group' | 'resource'> & { readonly namespaced: boolean | undefined };

function resourceOf(apiVersion: string | undefined, kind: string, custom: readonly CustomKind[]): Resource | undefined {
  const given = apiVersion === undefined ? undefined : groupOf(apiVersion);
  const known = [...BUILT_IN, ...custom].find((each) => each.kind === kind && each.group === (given ?? each.group));
  const group = known?.group ?? given;
  if (group === undefined) return undefined;
  return { group, resource: known?.plural ?? regularPlural(kind), namespaced: known?.namespaced };
}

function toManage({ group, resource }: Resource, namespace: string | undefined, { isHook, isKept }: Usage): Need[] {
  const verbs = ['get', 'create', 'patch', ...(isKept ? [] : ['delete']), ...(isHook ? ['list', 'watch'] : [])];
  return verbs.map((verb) => ({ group, resource, verb, namespace, name: UNKNOWN }));
}

/** Kubernetes lets nobody put a right in a role that they do not hold, unless they may `escalate`. */
function toHandOut(role: ChartObject, namespace: string | undefined): Need[] {
  const escalate = onRole('escalate', role.kind, namespace);
  if (isOpenEnded(role)) return [escalate];
  const unless = [escalate, onRole('bind', role.kind, namespace, role.metadata.name)];
  return listAt(role, 'rules').flatMap((rule) => {
    const words = (field: string): string[] =>
      listAt(rule, field).map((word) => (typeof word === 'string' ? word : ''));
    const names = words('resourceNames').length > 0 ? words('resourceNames') : [undefined];
    return words('apiGroups').flatMap((group) =>
      words('resources').flatMap((resource) =>
        words('verbs').flatMap((verb) => names.map((name) => ({ group, resource, verb, namespace, name, unless }))),
      ),
    );
  });
}

/** It grants what no rule of a function can: URLs such as /metrics, or whatever other roles are aggregated into it. */
function isOpenEnded(role: ChartObject): boolean {
  return Boolean(role.aggregationRule) || listAt(role, 'rules').some((rule) => listAt(rule, 'nonResourceURLs').length);
}

function onRole(verb: string, kind: string, namespace: string | undefined, name?: string): Need {
  return { group: RBAC, resource: `${kind.toLowerCase()}s`, verb, namespace, name };
}

function listAt(object: unknown, field: string): readonly unknown[] {
  const value = valueAt(object, [field]);
  return isList(value) ? value : [];
}
