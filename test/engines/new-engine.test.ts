// A new kind of function is a folder, here notes/, and a line in the list of engines.
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ENGINES } from '../../project/engines.ts';
import { buildProject } from '../../project/index.ts';
import { configMap } from '../support/objects.ts';
import { startTestPipeline } from '../support/pipeline.ts';
import { createProject, type Files } from '../support/project.ts';
import { noteEngine, notesEngine } from './notes/build.ts';

async function build(files: Files) {
  const { dir } = await createProject(files);
  return buildProject({ projectDir: dir, outDir: join(dir, 'out'), engines: [noteEngine, notesEngine, ...ENGINES] });
}

test("a new engine's functions are built, get their rights and their events, and run beside a handler", async () => {
  const built = await build({
    'hookline.config.ts': "export default { notes: { namespace: 'kube-public' } };",
    'notes/a.txt': 'from a folder',
    'functions/oneNote.ts': "export default { note: 'from a file' };",
    'functions/plain.ts': 'export default { on: { boot: { startup: true } }, run() {} };',
  });
  expect(built.manifest.functions.map(({ name, kind }) => [name, kind])).toEqual([
    ['notes', 'notes'],
    ['one-note', 'note'],
    ['plain', 'handler'],
  ]);

  const { kube, runs, stop } = await startTestPipeline({}, { adaptBuild: () => built });
  onTestFinished(stop);
  const outcomes = () => runs.map(({ hook, outcome }) => `${hook} ${outcome}`).sort();
  await expect.poll(outcomes).toEqual(['notes done', 'one-note done', 'plain done']);
  expect((await kube.get(configMap('kube-public', 'notes')))?.data).toEqual({ text: 'from a folder' });
  expect((await kube.get(configMap('default', 'one-note')))?.data).toEqual({ text: 'from a file' });
});

test("a new engine's folder, settings and declarations are checked like the others'", async () => {
  const building = build({
    'hookline.config.ts': "export default { notes: { namespace: 'a', colour: 'red' } };",
    notes: 'not a folder',
    'functions/a.ts': 'export default { note: 1 };',
    'functions/b.ts': 'export const b = 1;',
    'functions/notes.ts': "export default { note: 'text' };",
  });
  expect((await building.catch((error) => error.message)).split('\n')).toEqual([
    'functions/a.ts: note: must be text, not 1',
    expect.stringContaining(
      'functions/b.ts: export default: must be defineNote({ … }) or defineAdmission({ … }) or defineConversion({ … }) or defineController({ … }) or defineHandler({ … })',
    ),
    'functions/notes.ts: name: "notes" is a reserved name: rename the file, or set name',
    'hookline.config.ts: notes.colour: is not a field: use namespace',
    'notes: must be a folder of text files',
  ]);
});
