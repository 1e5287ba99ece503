import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { lastWriterOf, type LastWriter } from '../../watcher/publish/last-writer.ts';
import { LoopThrottle } from '../../watcher/publish/loop-throttle.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** `react` stands for the hook: it is called 20 ms after each event that gets through. */
function startThrottle(react?: (write: (writer: LastWriter, name?: string, event?: string) => void) => void) {
  const [sent, reports, acknowledged] = [[] as string[], [] as string[], [] as number[]];
  let version = 0;
  const write = (writer: LastWriter, name = 'a', event = 'modified') => {
    const own = ++version;
    throttle.pass({ event, ref: { kind: 'Pod', name }, version: String(own) } as never, writer, () =>
      acknowledged.push(own),
    );
  };
  const throttle = new LoopThrottle(
    (change, acknowledge) => {
      sent.push(change.version);
      acknowledge();
      if (react) setTimeout(() => react(write), 20);
    },
    (subject) => reports.push(subject),
  );
  return { throttle, write, sent, reports, acknowledged, written: () => version };
}
const HOUR_MS = 3_600_000;

test.each<[string, Parameters<typeof startThrottle>[0]]>([
  ['writes its object', (write) => write('self')],
  ['writes it twice a run', (write) => [write('self'), write('self')]],
  ['writes it with kubectl', (write) => write('maybeSelf')],
  [
    'deletes it and makes it again',
    (write) => (turns++ % 2 ? write('self', 'a', 'added') : write('other', 'a', 'deleted')),
  ],
])('a hook that %s for ever is slowed to a few runs a minute, and reported', async (_, react) => {
  const { write, sent, reports, throttle } = startThrottle(react);
  write('other');
  await vi.advanceTimersByTimeAsync(HOUR_MS);
  expect(sent.length).toBeLessThan(320);
  expect([reports[0], throttle.looping]).toEqual(['Pod/a', ['Pod/a']]);
});
let turns = 0;

test('so is one that creates a new object at each run', async () => {
  let names = 0;
  const { write, sent, reports } = startThrottle((again) => again('self', `copy-${names++}`, 'added'));
  write('other');
  await vi.advanceTimersByTimeAsync(HOUR_MS);
  expect(sent.length).toBeLessThan(5400);
  expect(reports).not.toEqual([]);
});

test("someone else's change is never held, and releases the event before it", async () => {
  const { write, sent, acknowledged, written } = startThrottle();
  for (let count = 0; count < 40; count++) write('self');
  expect(sent).toHaveLength(30);
  write('other');
  expect(sent.slice(30)).toEqual(['40', '41']);
  expect(acknowledged).toEqual(Array.from({ length: written() }, (_, index) => index + 1));
});

test.each<LastWriter>(['other', 'maybeSelf'])(
  'a steady writer (%s) loses no event, and is not reported',
  async (writer) => {
    const { write, sent, reports } = startThrottle();
    for (let count = 0; count < 500; count++) {
      write(writer);
      await vi.advanceTimersByTimeAsync(700);
    }
    await vi.advanceTimersByTimeAsync(1000);
    expect([sent.length, reports]).toEqual([500, []]);
  },
);

test.each<[Record<string, number>, boolean, LastWriter]>([
  [{ 'hookline-f': 2, helm: 1 }, false, 'self'],
  [{ 'hookline-f': 2, helm: 2 }, false, 'other'],
  [{ 'hookline-f': 1, 'hookline-other': 2 }, false, 'maybeSelf'],
  [{ 'kubectl-label': 2 }, true, 'maybeSelf'],
  [{ 'kubectl-label': 2 }, false, 'other'],
  [{ 'hookline.kubectl': 2 }, true, 'maybeSelf'],
  [{}, false, 'maybeSelf'],
])('with writes at %j and kubectl %s, the last writer is %s', (writes, runsKubectl, writer) => {
  const managedFields = Object.entries(writes).map(([manager, second]) => ({
    manager,
    time: `2026-01-01T00:00:0${second}Z`,
  }));
  expect(lastWriterOf({ metadata: { managedFields } } as never, 'hookline-f', runsKubectl)).toBe(writer);
});
