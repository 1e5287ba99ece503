import { describe, expect, test } from 'vitest';
import { resolveFinalizers } from '../../cli/operate/finalizers/choice.ts';
import { ownershipOfStack, readOwnership } from '../../cli/operate/finalizers/ownership.ts';
import { finalizerName } from '../../core/contract/finalizer.ts';
import { readState, writeState } from '../../local/state.ts';
import { recordFinalizer } from '../../watcher/publish/finalizer-record.ts';
import devState from '../fixtures/formats/dev-state-v1.json' with { type: 'json' };
import records from '../fixtures/formats/finalizer-record-v1.json' with { type: 'json' };
import { createProject } from '../support/project.ts';
import { memoryBucket } from '../watcher/harness.ts';

const [retired, renamed, used] = ['old', 'older', 'new'].map((binding) => finalizerName('prod', 'backup', binding));
const theirs = finalizerName('staging', 'backup', 'old');
const prod = { deployment: 'prod', own: new Set([retired, renamed, used]), inUse: new Map([[used, 'backup.new']]) };

describe("a handler's name", () => {
  test("means the deployment's retired finalizers, and none of another deployment's", () => {
    expect(resolveFinalizers('backup', [theirs, retired, used, renamed], prod)).toEqual([retired, renamed]);
  });

  test.each([
    [[theirs], prod, `prod has no record of ${theirs}`],
    [[theirs, used], prod, 'backup.new still uses'],
    [[retired], { own: new Set(), inUse: new Map() }, 'give the whole name'],
    [[], prod, 'No object has a finalizer'],
  ])('is refused among %j', (found, ownership, message) => {
    expect(() => resolveFinalizers('backup', found, ownership)).toThrow(message);
  });
});

test('a whole name means that finalizer, whoever set it, unless the deployment still uses it', () => {
  expect(resolveFinalizers(theirs, [theirs, retired], prod)).toEqual([theirs]);
  expect(() => resolveFinalizers(used, [used], prod)).toThrow('still uses');
});

test("a stack knows its finalizers from the watcher's records", async () => {
  const bucket = memoryBucket();
  const finalizer = 'hookline.dev/backup.3f9a1c0b7d2e';
  await recordFinalizer(finalizer, { bucket, signal: new AbortController().signal });
  expect([...bucket.files].map(([key, json]) => [key, JSON.parse(json)])).toEqual(Object.entries(records));
  expect((await ownershipOfStack({ name: 'prod', bucket })).own).toEqual(new Set([finalizer]));
});

test('dev knows its finalizers after their handlers are gone, and after it has stopped', async () => {
  const { dir } = await createProject();
  // Port 0 is nobody's.
  const state = { ...devState, endpoint: 'http://127.0.0.1:0' };
  for (const finalizers of [[retired], undefined, [renamed]]) await writeState(dir, { ...state, finalizers });
  expect((await readState(dir))?.finalizers).toEqual([retired, renamed]);
  expect(await readOwnership({ project: dir, state: dir })).toEqual({
    deployment: devState.deployment,
    own: new Set([retired, renamed]),
    inUse: new Map(),
  });
});
