import { expect, test } from 'vitest';
import { EventType } from '../../core/contract/event.ts';
import { JqFailure } from '../../core/jq/engine.ts';
import { bindingContext } from '../../engines/shell/run/binding-context.ts';
import { filterEach } from '../../engines/shell/run/entries.ts';

const kind = { apiVersion: 'example.com/v1', kind: 'Widget' };
const widget = (name: string, depth: number) => ({
  ...kind,
  metadata: { name },
  spec: JSON.parse(`${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`),
});
const bindingWith = (changes?: string) => ({ name: 'w', keepObjects: true, snapshots: [], watch: { changes } });

test.each([undefined, '.spec'])('a snapshot with the filter %s leaves out only what jq cannot read', async (filter) => {
  const objects = [widget('node', 6000), widget('fine', 100), widget('jq', 130), widget('flat', 0)];
  const entries = await filterEach(objects, bindingWith(filter));
  expect(entries.map((entry) => entry?.object?.metadata.name)).toEqual([undefined, 'fine', undefined, 'flat']);
  expect(entries[3]?.filterResult).toBe(filter && 1);
});

test("such an object's event is skipped, but its deletion arrives", async () => {
  const data = { ref: { ...kind, name: 'deep', uid: 'u' }, object: widget('deep', 6000) };
  const contextOf = (type: string) => bindingContext({ type, data }, bindingWith(), { version: 'v1' }, {});
  await expect(contextOf(EventType.added)).rejects.toThrow(JqFailure);
  expect(await contextOf(EventType.deleted)).toEqual({
    binding: 'w',
    type: 'Event',
    watchEvent: 'Deleted',
    object: { ...kind, metadata: { name: 'deep', uid: 'u' } },
  });
});
