import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import type { WatchBinding } from '../../core/contract/manifest.ts';
import { BindingState } from '../../watcher/checkpoint/binding-state.ts';
import type { Change } from '../../watcher/events.ts';
import { FilterGroup } from '../../watcher/watch/filter-group.ts';
import { SharedWatch } from '../../watcher/watch/shared-watch.ts';
import { Subscription, type SubscriptionOptions } from '../../watcher/watch/subscription.ts';
import { watchBinding } from '../support/specs.ts';
import { modelCluster, turn } from './model-cluster.ts';

const valueOf = (object: object) => (object as { value: string }).value;

function subscribe(state: BindingState, options: Partial<SubscriptionOptions> = {}) {
  const sink = {
    isMuted: false,
    backpressure: undefined,
    sent: [] as string[],
    filteredCount: 0,
    emit({ event, ref, version }: Change, acknowledge: () => void) {
      sink.sent.push(`${event} ${ref.name} ${version}`);
      acknowledge();
    },
    filtered: () => void sink.filteredCount++,
  };
  const digester = vi.fn(valueOf);
  const subscription = new Subscription({ binding: watchBinding(), state, sink, digester, ...options });
  return { state, sink, digester, subscription };
}

function stateAt(position: number) {
  const state = new BindingState('a');
  state.position = String(position);
  return state;
}

test('bindings in a group send, count and record what each would alone, however their records differ', async () => {
  const write = fc.tuple(fc.constantFrom('a', 'b'), fc.constantFrom('x', 'x', 'x', 'x', 'y', 'out', 'rest', undefined));
  const member = fc.record({
    position: fc.nat(6),
    digest: fc.constantFrom(undefined, 'x', 'of an earlier filter'),
    binding: fc.constantFrom<Partial<WatchBinding>>({}, {}, {}, { when: 'in' }, { when: 'in' }, { events: ['added'] }),
  });
  const [writes, members] = [fc.array(write, { size: 'medium' }), fc.array(member, { minLength: 2, maxLength: 6 })];
  const condition = (object: object) => (valueOf(object) === 'rest' ? undefined : valueOf(object) !== 'out');
  await fc.assert(
    fc.asyncProperty(writes, members, fc.boolean(), async (writes, members, isAsync) => {
      const cluster = modelCluster();
      for (const [name, value] of [['a', 'x'], ...writes]) cluster.write('ConfigMap', 'one', name!, value);
      async function run(groupsOf: (all: Subscription[]) => FilterGroup[]) {
        const all = members.map(({ position, digest, binding }) => {
          const state = stateAt(position);
          if (digest) state.put('one/a', { uid: 'u0', version: '1', digest, finalizing: false, list: 0 });
          return subscribe(state, {
            binding: watchBinding(binding),
            condition: binding.when ? condition : undefined,
            digester: isAsync ? async (object) => valueOf(object) : valueOf,
          });
        });
        const groups = groupsOf(all.map(({ subscription }) => subscription));
        for (const { type, object } of cluster.log) {
          for (const group of groups)
            await (type === 'DELETED' ? group.gone(object, async () => 'deleted') : group.present(object));
        }
        return all.map(({ sink, state }) => [sink.sent, sink.filteredCount, state.position, [...state.objects]]);
      }
      expect(await run(FilterGroup.of)).toEqual(await run((all) => all.flatMap((each) => FilterGroup.of([each]))));
    }),
    { seed: 5, numRuns: 400 },
  );
});

test('once all have ignored a change to an object, only the first looks at the next', async () => {
  const cluster = modelCluster();
  for (const value of 'xxxxx') cluster.write('ConfigMap', 'one', 'a', value);
  const all = [0, 0, 0].map((position) => subscribe(stateAt(position)));
  const [group] = FilterGroup.of(all.map(({ subscription }) => subscription));
  for (const { object } of cluster.log) await group!.present(object);
  expect(all.map(({ digester }) => digester.mock.calls.length)).toEqual([5, 2, 2]);
  expect(all.map(({ sink, state }) => [sink.filteredCount, state.position])).toEqual(Array(3).fill([4, '5']));
});

test.each([
  ['that was ignored before the checkpoint is not sent', [], []],
  ['since the checkpoint is sent, whatever the filter says', ['x'], ['modified a 3']],
])('after a crash and with the history expired, a change %s', async (_, later, expected) => {
  const cluster = modelCluster();
  async function lead(state: BindingState, values: string[] = []) {
    const stopping = new AbortController();
    onTestFinished(() => stopping.abort());
    const health = { heard() {}, working() {}, failed() {} };
    const watch = new SharedWatch({ api: cluster.api('ConfigMap'), health, signal: stopping.signal });
    const { subscription, sink } = subscribe(state);
    watch.subscribers.add(subscription, { following() {}, unserved() {} });
    void watch.run();
    while (watch.position === undefined) await turn();
    for (const value of values) cluster.write('ConfigMap', 'one', 'a', value);
    while (watch.position !== String(cluster.log.length)) await turn();
    stopping.abort();
    return sink.sent;
  }
  const state = new BindingState('a');
  expect(await lead(state, ['x', 'x'])).toEqual(['added a 1']);

  for (const value of later) cluster.write('ConfigMap', 'one', 'a', value);
  cluster.write('Namespace', undefined, 'other', 'on');
  cluster.state.compactedTo = cluster.log.length;
  state.markCrashed();
  expect(await lead(state)).toEqual(expected);
});
