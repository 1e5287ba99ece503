import type { Kube } from '../../api/index.ts';
import type { Known, Observation } from './compare.ts';
import type { Peer } from './peer.ts';

/** Hooks and changes that both sides get, each on an API server of its own. */
export interface Scenario {
  /** The project. A file that starts with `#!` is made executable. */
  readonly files: Readonly<Record<string, string>>;
  /** Programs to copy into it, by their paths there. */
  readonly programs?: Readonly<Record<string, string>>;
  /** What `hookline.config.ts` needs to stand for the operator's Deployment. */
  readonly settings: (env: Record<string, string>) => object;
  readonly peerEnv?: Readonly<Record<string, string>>;
  /** Runs before either side starts. */
  readonly prepare: (kube: Kube) => Promise<unknown>;
  /** Runs on the peer's cluster, once the peer has started. */
  readonly connect?: (kube: Kube, peer: Peer) => Promise<unknown>;
  /** The first step is the start, and so changes nothing. */
  readonly steps: readonly Step[];
  /** Differences that any step may show. */
  readonly known?: readonly Known[];
  /** The objects to compare after each step. */
  readonly objects: (kube: Kube) => Promise<Observation>;
  /** Gives each line that the hooks recorded in a step a subject. Lines of one subject are compared in order. */
  readonly subjects: (lines: readonly Recorded[]) => Observation;
}

export interface Step {
  readonly name: string;
  /** What it resolves to is compared too. */
  readonly change?: (kube: Kube) => Promise<unknown>;
  /** Waits until this hook has recorded something. */
  readonly awaits?: string;
  readonly known?: readonly Known[];
}

export interface Recorded {
  readonly hook: string;
  readonly context: { readonly binding: string; readonly groupName?: string };
}

export const EVERY_RIGHT = [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }];

/** The objects of some kinds in some namespaces, by kind, namespace and name. */
export async function objectsIn(
  kube: Kube,
  kinds: readonly { apiVersion: string; kind: string }[],
  namespaces: readonly string[],
) {
  const objects = (await Promise.all(kinds.map((kind) => kube.list(kind)))).flat();
  return Object.fromEntries(
    objects
      .filter(({ metadata }) => namespaces.includes(metadata.namespace!))
      .map((object) => [`${object.kind}/${object.metadata.namespace}/${object.metadata.name}`, object]),
  );
}

export function groupedBy<Item>(items: readonly Item[], keyOf: (item: Item) => string): Record<string, Item[]> {
  const groups: Record<string, Item[]> = {};
  for (const item of items) (groups[keyOf(item)] ??= []).push(item);
  return groups;
}
