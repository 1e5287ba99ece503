import type { Kube, Target } from '../../../core/kube/kube.ts';
import { describeObject, describeRef, type KindRef } from '../../../core/kube/objects.ts';
import type { Controller } from '../common/types.ts';

/** Gives a run's second pass the references that the first one read. A change of one since wakes the owner anyway. */
export class ReferenceReads {
  readonly recording: Kube;
  /** Gives each answer once, and then asks the cluster. */
  readonly replaying: Kube;
  /** Whether the user's code has written anything itself. */
  hasWritten = false;

  constructor(kube: Kube, { references = [], owns = [] }: Controller) {
    const answers = new Map<string, unknown>();
    // Code that writes must be able to read what it wrote.
    const writes = Object.entries(kube as unknown as Record<string, (...args: unknown[]) => unknown>)
      .filter(([name]) => name !== 'get' && name !== 'list')
      .map(([name, write]) => [name, (...args: unknown[]) => ((this.hasWritten = true), write(...args))] as const);
    const withGet = (get: (target: Target) => Promise<unknown>): Kube =>
      ({ ...kube, ...Object.fromEntries(writes), get }) as Kube;

    this.recording = withGet(async (target) => {
      const answer = await kube.get(target);
      if (isAmong(references, target) && !isAmong(owns, target)) answers.set(keyOf(target), structuredClone(answer));
      return answer;
    });
    this.replaying = withGet((target) => {
      const answer = answers.get(keyOf(target));
      return answers.delete(keyOf(target)) && !this.hasWritten ? Promise.resolve(answer) : kube.get(target);
    });
  }
}

const isAmong = (kinds: readonly KindRef[], { apiVersion, kind }: KindRef): boolean =>
  kinds.some((each) => each.apiVersion === apiVersion && each.kind === kind);

const keyOf = (target: Target): string =>
  `${target.apiVersion} ${'metadata' in target ? describeObject(target as Parameters<typeof describeObject>[0]) : describeRef(target)}`;
