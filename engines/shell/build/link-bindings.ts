import { ProjectError, type Fault } from '../../../compiler/faults.ts';
import { NO_BINDING } from '../../../core/contract/run-request.ts';
import { findBuiltInKind } from '../../../core/kube/built-in-kinds.ts';
import { groupOf } from '../../../core/kube/objects.ts';
import { closest } from '../../../core/lib/suggest.ts';
import type { HookBinding, KubernetesBinding, WebhookBinding } from '../common/catalog.ts';
import type { Draft, Notes, WebhookDraft } from './config-parts.ts';
import { builtInMeant } from './kinds.ts';

export const STARTUP_KEY = 'onStartup';

interface Placed {
  readonly draft: Draft;
  readonly field: string;
  readonly name: string;
  readonly key: string;
}

type Including = Pick<Draft, 'group' | 'includeSnapshotsFrom'>;

/** Names a hook's bindings, and resolves their snapshots and groups. A binding's default name is its list's key. */
export function linkBindings(
  file: string,
  lists: Readonly<Record<string, readonly Draft[] | undefined>>,
  webhookLists: Readonly<Record<string, readonly WebhookDraft[] | undefined>> = {},
): { bindings: HookBinding[]; webhooks: WebhookBinding[] | undefined; warnings: Fault[] } {
  const taken = new Set([STARTUP_KEY, NO_BINDING.name]);
  const placed = Object.entries(lists).flatMap(([list, drafts = []]) =>
    drafts.map((draft, index): Placed => {
      // The key identifies the binding in checkpoints, so it must not change when a binding for another kind is added.
      const stem = draft.name ?? (draft.type === 'watch' ? draft.watch.resource.plural : list);
      let key = stem;
      for (let count = 2; taken.has(key); count++) key = `${stem}#${count}`;
      taken.add(key);
      return { draft, field: `${list}[${index}]`, name: draft.name ?? list, key };
    }),
  );
  const placedWebhooks = Object.entries(webhookLists).flatMap(([list, drafts = []]) =>
    drafts.map((draft, index) => ({ draft, field: `${list}[${index}]` })),
  );
  const watches = placed.filter(({ draft }) => draft.type === 'watch');
  const faults = [...placed, ...placedWebhooks].flatMap((each) =>
    snapshotFaults(each, watches).map((fault) => ({ file, ...fault })),
  );
  if (faults.length > 0) throw new ProjectError(faults);

  const bindings = placed.flatMap(({ draft, name, key }): HookBinding[] => {
    if (draft.type === 'nothing') return [];
    const { includeSnapshotsFrom, notes, ...own } = draft;
    const snapshots = includedBy(draft, watches).map((other) => other.key);
    return [{ ...own, ...(own.type === 'watch' && { watch: inScope(own.watch) }), name, key, snapshots }];
  });
  const webhooks = placedWebhooks.map(({ draft, field }): WebhookBinding => {
    const { name, webhook, conversions } = draft;
    return { name, field, webhook, conversions, snapshots: includedBy(draft, watches).map((other) => other.key) };
  });
  const warningsAt = (field: string, notes: Notes): Fault[] =>
    Object.entries(notes).flatMap(([name, message]) => (message ? [{ file, field: `${field}.${name}`, message }] : []));
  const warnings = [
    ...placed.flatMap(({ draft, field }) =>
      warningsAt(field, { ...draft.notes, ...(draft.type === 'watch' && kindNotes(draft.watch)) }),
    ),
    ...placedWebhooks.flatMap(({ draft, field }) =>
      warningsAt(field, { ...draft.notes, ...loopNotes(draft, watches) }),
    ),
  ];
  return { bindings, webhooks: webhooks.length > 0 ? webhooks : undefined, warnings };
}

function includedBy({ includeSnapshotsFrom = [], group }: Including, watches: readonly Placed[]): Placed[] {
  return watches.filter(({ name, draft }) => includeSnapshotsFrom.includes(name) || (group && draft.group === group));
}

function loopNotes(own: WebhookDraft, watches: readonly Placed[]): Notes {
  const looping = includedBy(own, watches).find(({ draft }) => {
    if (own.webhook.type !== 'conversion' || draft.type !== 'watch') return false;
    const { plural, apiVersion } = draft.watch.resource;
    return apiVersion
      ? own.webhook.name === `${plural}.${groupOf(apiVersion)}`
      : own.webhook.name.startsWith(`${plural}.`);
  });
  return {
    crdName:
      looping && `is also listed for the snapshot "${looping.name}", which may need this conversion: leave it out`,
  };
}

function snapshotFaults(
  { draft, field }: { draft: Including; field: string },
  watches: readonly Placed[],
): Omit<Fault, 'file'>[] {
  const names = watches.map(({ name }) => name);
  return (draft.includeSnapshotsFrom ?? []).flatMap((wanted, index) => {
    const { length } = names.filter((name) => name === wanted);
    if (length === 1) return [];
    const meant = closest(wanted, names);
    const message =
      length > 1
        ? `${length} kubernetes bindings are named "${wanted}": give each a name of its own`
        : `no kubernetes binding of this hook is named "${wanted}"${meant ? `: did you mean "${meant}"?` : ''}`;
    return [{ field: `${field}.includeSnapshotsFrom[${index}]`, message }];
  });
}

function inScope(watch: KubernetesBinding['watch']): KubernetesBinding['watch'] {
  const isClusterWide = findBuiltInKind(watch.resource)?.namespaced === false;
  return isClusterWide ? { ...watch, namespaces: undefined, namespaceLabels: undefined } : watch;
}

function kindNotes(watch: KubernetesBinding['watch']): Notes {
  const { kind, apiVersion } = watch.resource;
  if (inScope(watch) !== watch && (watch.namespaces ?? watch.namespaceLabels)) {
    return { kind: `a ${kind} is not in a namespace, so the namespace selector is ignored` };
  }
  if (apiVersion && watch.resource.loose && !groupOf(apiVersion).includes('.')) {
    return { kind: `Hookline knows no "${kind}" in ${apiVersion}, so the binding waits until the cluster serves it` };
  }
  if (apiVersion) return {};
  const meant = builtInMeant(kind);
  if (meant) return { kind: `"${kind}" is not built in, so it waits for a CRD: did you mean "${meant}"?` };
  const mayBeShort = kind.length <= 6 && !/^[A-Z].*[a-z]/.test(kind);
  return {
    kind: mayBeShort && `if "${kind}" is a short name, add its apiVersion, or a rule to list and watch its plural`,
  };
}
