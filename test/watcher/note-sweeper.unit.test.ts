import { expect, test } from 'vitest';
import { manifestOf, type WatchBinding } from '../../core/contract/manifest.ts';
import { rereadNotePrefix } from '../../core/contract/reread-note.ts';
import { bindingStatesFor } from '../../watcher/checkpoint/bindings.ts';
import { sweepNotes } from '../../watcher/publish/note-sweeper.ts';
import { functionSpec, watchBinding } from '../support/specs.ts';
import { memoryBucket } from './harness.ts';

const PREFIX = rereadNotePrefix('f', 'f', 'maps');

function setUp(selectors: Partial<WatchBinding>, notes: string[]) {
  const manifest = manifestOf([functionSpec('f', [watchBinding(selectors)])]);
  const states = bindingStatesFor(manifest, new Map());
  const bucket = memoryBucket();
  for (const note of notes) bucket.files.set(note.includes('markers/') ? note : PREFIX + note, '{}');
  const left = () => [...bucket.files.keys()].map((key) => key.replace(PREFIX, ''));
  return {
    selections: [...states.values()].slice(1),
    left,
    async sweep(whenSaved = (saved: () => void) => saved()) {
      await sweepNotes(manifest, { bucket, stateOf: (key) => states.get(key)!, whenSaved });
      return left();
    },
  };
}

test('a note goes once every selection of its binding has passed it', async () => {
  const { selections, sweep } = setUp({ namespaces: ['a', 'b'] }, ['9', '10', '11', '100']);
  selections[0]!.position = '100';
  expect(await sweep()).toEqual(['9', '10', '11', '100']);
  selections[1]!.position = '10';
  expect(await sweep()).toEqual(['11', '100']);
});

test('a note stays while an event before it is unsent, or a list is due', async () => {
  const { selections, sweep } = setUp({}, ['5', '15']);
  const state = selections[0]!;
  state.position = '10';
  const acknowledge = state.putPending('a/b', undefined, 'uid');
  state.position = '20';
  expect(await sweep()).toEqual(['15']);
  acknowledge();
  state.position = undefined;
  expect(await sweep()).toEqual(['15']);
  state.position = '30';
  expect(await sweep()).toEqual([]);
});

test("with namespaceLabels, a note waits for the namespaces' position too", async () => {
  const { selections, sweep } = setUp({ namespaceLabels: 'on' }, ['5/uid', '15/uid']);
  Object.assign(selections[0]!, { position: '20', namespacePosition: '10' });
  expect(await sweep()).toEqual(['15/uid']);
});

test("a removed binding's notes go, but only after a checkpoint, and no other marker does", async () => {
  const others = ['markers/f/startup.json', 'markers/read/tick-1.json'];
  const { sweep, left } = setUp({}, [`${rereadNotePrefix('gone', 'gone', 'maps')}7`, ...others]);
  let leftAtSave: string[] = [];
  const whenSaved = (saved: () => void) => setImmediate(() => ((leftAtSave = left()), saved()));
  expect(await sweep(whenSaved)).toEqual(others);
  expect(leftAtSave).toHaveLength(3);
});
