import { Document, isSeq, visit } from 'yaml';
import type { Rule } from '../../../../core/contract/manifest.ts';
import type { ModuleDefinition } from '../../common/definition.ts';
import { chartFilesOf, customKindsOf, templatesOf } from './chart-contents.ts';
import { ChartError } from './helm-command.ts';
import { isGranted, needsOfObjects, needsOfTemplates, UNKNOWN, type Need } from './needs.ts';
import { renderOutlines, type Rendering } from './render.ts';

/** Marks a file that may be written again. */
export const RBAC_HEADER =
  '# Written by "hookline modules update", which leaves the file alone once this line is gone.';

const PURPOSES = {
  objects: 'For the objects that the chart makes.',
  roles: "The rights in the chart's roles. Kubernetes lets you hand out only what you hold.",
  escalate:
    'The chart hands out rights that a function cannot hold, such as to the URL /metrics.\n WARNING: with "escalate", the function can give itself any right.',
  'other-values': 'For the kinds that the chart makes only with other values.',
};

/** The rights that the modules of one folder need for their chart. `problem` is why the chart did not render. */
export async function rbacFileFor(
  modules: readonly ModuleDefinition[],
  rendering: Rendering,
): Promise<{ text: string; escalates: boolean; problem?: string | undefined }> {
  const { name, instance, namespace: home = rendering.namespace } = modules[0]!;
  const custom = rendering.set.modules.flatMap((module) => customKindsOf(module, rendering.files));
  const rendered: Need[] = [];
  let problem: string | undefined;
  for (const module of modules) {
    try {
      rendered.push(...needsOfObjects(await renderOutlines(module, rendering), home, custom));
    } catch (error) {
      if (!(error instanceof ChartError)) throw error;
      problem = error.message;
    }
  }
  const isEscalation = ({ verb, unless }: Need): boolean => verb === 'escalate' && !unless;
  // A rendered kind of unknown scope may be cluster-wide. A kind that no value has asked for yet is given less.
  const place = (needs: Need[], namespace?: string): Need[] =>
    needs.map((need) => (need.namespace === UNKNOWN ? { ...need, namespace } : need));
  const objects = place(rendered.filter((need) => !need.unless && !isEscalation(need)));
  const granted = rulesFor(objects);
  const possible = needsOfTemplates(templatesOf(chartFilesOf(modules[0]!, rendering.files)), custom);
  const handedOut = rendered.filter(({ unless }) => unless);
  const everywhere = rulesFor(handedOut.filter(({ namespace }) => namespace === undefined));
  const parts = {
    objects,
    roles: handedOut.filter((need) => need.namespace === undefined || !isGranted(need, everywhere)),
    escalate: rendered.filter(isEscalation),
    'other-values': place(possible, home).filter((need) => !isGranted(need, granted)),
  };
  const roles = Object.entries(parts).flatMap(([part, needs]) =>
    rolesFor(`${instance?.template ?? name}-${part}`, rulesFor(needs), home).map((role, index) =>
      yamlOf(role, index === 0 ? PURPOSES[part as keyof typeof parts] : undefined),
    ),
  );
  const none = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'Role', metadata: { name }, rules: [] };
  const text = `${RBAC_HEADER}\n\n${roles.join('---\n') || yamlOf(none, undefined)}`;
  return { text, escalates: parts.escalate.length > 0, problem };
}

/** Joins the resources that have the same verbs. */
function rulesFor(needs: readonly Need[]): Rule[] {
  const joined = <Item>(items: readonly Item[], keyOf: (item: Item) => unknown): Item[][] => {
    const groups = new Map<string, Item[]>();
    for (const item of items) {
      const key = JSON.stringify(keyOf(item));
      groups.set(key, [...(groups.get(key) ?? []), item]);
    }
    return [...groups].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, group]) => group);
  };
  const named = needs.map((need) => (need.name === UNKNOWN ? { ...need, name: undefined } : need));
  const byResource = joined(named, ({ namespace, group, name, resource }) => [namespace, group, name, resource]).map(
    (same) => ({ ...same[0]!, verbs: [...new Set(same.map(({ verb }) => verb))].sort() }),
  );
  return joined(byResource, ({ namespace, group, name, verbs }) => [namespace, group, name, verbs]).map((same) => {
    const { namespace, group, name, verbs } = same[0]!;
    return {
      apiGroups: [group],
      resources: same.map(({ resource }) => resource),
      verbs,
      ...(name !== undefined && { resourceNames: [name] }),
      ...(namespace !== undefined && { namespaces: [namespace] }),
    };
  });
}

/** The Role for the module's own namespace names none, so that it follows `hookline.yaml`. */
function rolesFor(name: string, rules: readonly Rule[], home: string): object[] {
  return [...new Set(rules.map(({ namespaces }) => namespaces?.[0]))].map((namespace) => ({
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: namespace === undefined ? 'ClusterRole' : 'Role',
    metadata: { name, ...(namespace !== undefined && namespace !== home && { namespace }) },
    rules: rules.filter(({ namespaces }) => namespaces?.[0] === namespace).map(({ namespaces, ...rule }) => rule),
  }));
}

function yamlOf(role: object, comment: string | undefined): string {
  const document = new Document(role, { aliasDuplicateObjects: false });
  visit(document, {
    Pair(_, { value }) {
      if (isSeq(value) && value !== document.get('rules')) value.flow = true;
    },
  });
  const heading = comment === undefined ? '' : `# ${comment.replace('\n', '\n#')}\n`;
  return heading + document.toString({ flowCollectionPadding: false, singleQuote: true, lineWidth: 120 });
}
