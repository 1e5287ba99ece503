import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import type { ModuleCatalog } from '../../../engines/addons/common/catalog.ts';
import type { PatchOperation } from '../../../engines/addons/common/patch.ts';
import { DEFAULT_MODULE_SETTINGS } from '../../../engines/addons/common/settings.ts';
import { moduleStatusSchema } from '../../../engines/addons/common/status.ts';
import {
  decodeRecord,
  encodeRecord,
  globalRecordSchema,
  moduleRecordSchema,
  type GlobalRecord,
} from '../../../engines/addons/common/store-format.ts';
import { carryOver } from '../../../engines/addons/run/carry-over.ts';
import { isLooping, withChange, type ValuesChange } from '../../../engines/addons/run/value-loops.ts';
import { changes } from '../../../engines/addons/run/handler-hook.ts';
import { failuresOf, obsoleteFailures } from '../../../engines/addons/run/hook-failures.ts';
import { valuesInputs, type Deploy } from '../../../engines/addons/run/inputs.ts';
import { reportIn } from '../../../engines/addons/run/lane-messages.ts';
import { planOf } from '../../../engines/addons/run/plan.ts';
import { leftBehind } from '../../../engines/addons/run/reload.ts';
import { statusOf } from '../../../engines/addons/run/status.ts';
import { PROD, read } from '../values/support.ts';

const blank = decodeRecord(globalRecordSchema, undefined);
let deploy: Deploy;

beforeAll(async () => {
  const { set } = await read({
    '10-net/values.yaml': 'net: { debug: true }',
    '10-net/openapi/values.yaml': `type: object
properties:
  debug: { type: boolean }
  ports: { type: array, items: { type: integer } }
  internal: { type: object, properties: { password: { type: string } } }`,
    '10-dns/values.yaml': '',
    '20-app/hookline.yaml': 'requires: [net]',
    '30-web/hookline.yaml': 'requires: [app]',
    '30-logs/values.yaml': '',
  });
  deploy = { cluster: PROD, catalog: { revision: 'r', set, settings: DEFAULT_MODULE_SETTINGS } as ModuleCatalog };
});

describe('whose turn it is', () => {
  const ALL = ['dns', 'net', 'app', 'logs', 'web'];

  /** The lane messages in which each module has answered what it is asked now. A `!` marks an answer to earlier inputs. */
  function messagesOf(global: GlobalRecord, ended: Record<string, string>) {
    const asked = planOf(deploy, global, {});
    const entries = Object.entries(ended).map(([name, state]) => {
      const { wanted, inputs } = state.endsWith('!') ? { wanted: 'old', inputs: 'old' } : asked.get(name)!;
      if (state.startsWith('unready')) return [`rollout.${name}`, JSON.stringify({ version: 1, wanted, unready: 'a' })];
      return [
        `report.${name}`,
        JSON.stringify({ version: 1, wanted, inputs, state: state.replace('!', ''), time: 't' }),
      ];
    });
    return Object.fromEntries(entries);
  }

  test.each<[string, Partial<GlobalRecord>, Record<string, string>, string]>([
    ['the lowest order goes first, side by side', {}, {}, 'due due waiting waiting waiting'],
    ['the next order waits for all of it', {}, { net: 'kept' }, 'due settled waiting waiting waiting'],
    [
      'a failure holds back only what requires it',
      {},
      { dns: 'kept', net: 'failed' },
      'settled settled heldBack due heldBack',
    ],
    [
      'a module that nothing requires holds back none',
      {},
      { dns: 'failed', net: 'kept' },
      'settled settled due waiting waiting',
    ],
    ['nor does its next try', {}, { dns: 'failed!', net: 'kept' }, 'due settled due waiting waiting'],
    ['what requires it awaits that try', {}, { dns: 'kept', net: 'failed!' }, 'settled due waiting waiting waiting'],
    [
      'a failing script holds back like a failure',
      { scriptErrors: { net: 'no' } },
      { dns: 'kept' },
      'settled due heldBack due heldBack',
    ],
    [
      'a rollout holds up only what requires it',
      {},
      { dns: 'kept', net: 'unready' },
      'settled due waiting due waiting',
    ],
    ['that of earlier values is no news', {}, { dns: 'kept', net: 'unready!' }, 'settled due waiting waiting waiting'],
    ['a pause holds up only what requires it', { paused: ['net'] }, { dns: 'kept' }, 'settled due waiting due waiting'],
    ['the others keep their order meanwhile', { paused: ['net'] }, {}, 'due due waiting waiting waiting'],
    [
      'a paused removal holds up that of what it requires',
      { enabled: ['dns'], owedDeletes: ['net', 'app'], paused: ['app'] },
      {},
      'due waiting due - -',
    ],
    ['what requires a module that is off is held back', { enabled: ['app', 'logs'] }, {}, '- - heldBack due -'],
    [
      'deletes go first, from the last',
      { enabled: ['dns'], owedDeletes: ['net', 'app'] },
      {},
      'waiting waiting due - -',
    ],
    [
      'a failed delete holds up nothing',
      { enabled: ['dns'], owedDeletes: ['logs'] },
      { logs: 'failed' },
      'due - - settled -',
    ],
  ])('%s', (_, record, ended, turns) => {
    const global = { ...blank, enabled: ALL, ...record };
    const plan = planOf(deploy, global, messagesOf(global, ended));
    expect(ALL.map((name) => plan.get(name)?.turn ?? '-').join(' ')).toBe(turns);
  });

  const config = (sections: object) => ({ config: { sections, flags: {}, maintenance: [] } });
  test.each<[string, object, object, string[]]>([
    ['nothing', {}, {}, []],
    ["a module's section", config({ app: { a: 1 } }), {}, ['app']],
    ['the global section', config({ global: { a: 1 } }), {}, ALL],
    ["a global hook's patch", { patches: [{ op: 'add', path: '/global/a', value: 1 }] }, {}, ALL],
    ['a class for one module', { defined: { logs: ['urgent'] } }, {}, ['logs']],
    ['a request', {}, { 'ask.dns': 'new' }, ['dns']],
    ['a report that cannot be read', {}, { 'report.web': '{' }, ['web']],
  ])('%s unsettles the modules that it concerns', (_, change, entries, unsettled) => {
    const global = { ...blank, enabled: ALL };
    const messages = { ...messagesOf(global, Object.fromEntries(ALL.map((name) => [name, 'kept']))), ...entries };
    const changed = { ...global, ...change };
    const { modules, settled } = statusOf(deploy, changed, planOf(deploy, changed, messages));
    expect(modules.filter(({ state }) => state === 'pending').map(({ name }) => name)).toEqual(unsettled);
    expect(settled).toBe(unsettled.length === 0);
  });

  test('nothing is removed while a fact has never worked', () => {
    const set = { ...deploy.catalog.set, facts: ['modules/facts/disk'] };
    const turnsWith = (factOutputs: Record<string, string>) => {
      const global = { ...blank, enabled: ['dns'], owedDeletes: ['logs'], factOutputs };
      return [...planOf({ ...deploy, catalog: { ...deploy.catalog, set } }, global, {}).values()].map(
        ({ turn }) => turn,
      );
    };
    expect(turnsWith({})).toEqual(['heldBack', 'due']);
    expect(turnsWith({ 'modules/facts/disk': '' })).toEqual(['due', 'waiting']);
  });

  test("the wording of a script's error is no new input, which would mean a new dead letter", () => {
    const inputsWith = (net: string) => planOf(deploy, { ...blank, scriptErrors: { net } }, {}).get('net')!.inputs;
    expect(inputsWith('failed at 10:00')).toBe(inputsWith('failed at 10:05'));
  });
});

test.each<[string, boolean, (step: number) => Partial<ValuesChange>, number?]>([
  ['two states in turn', true, (step) => ({ to: `${step % 2}` })],
  ['the same, minutes apart', false, (step) => ({ to: `${step % 2}` }), 120],
  ['a cluster that keeps growing', false, () => ({})],
  ["a chart's object that is rewritten each time", true, (step) => ({ object: ['Deployment/a', step + 1] })],
  ['two of them in turn, of a kind without generations', true, (step) => ({ object: [`Secret/${step % 2}`, 0] })],
  ['the statuses of one rollout', false, () => ({ object: ['Deployment/a', 7] })],
  ['the objects of many modules, each written once', false, (step) => ({ object: [`Deployment/${step}`, 1] })],
])('%s: a loop is %s', (_, isLoop, changeAt, seconds = 1) => {
  let history;
  for (let step = 0; step < 15; step++) {
    history = withChange(history, { from: 'start', to: `new ${step}`, ...changeAt(step) }, step * seconds * 1000);
  }
  expect(isLooping(history!)).toBe(isLoop);
});

test.each<[string, Partial<GlobalRecord>, string[] | undefined, string[], string[]]>([
  ['a module that is switched off', { enabled: ['dns'] }, undefined, ['dns'], []],
  ['a release that the store has lost track of', {}, ['dns', 'old'], ['dns'], ['old']],
  ['a removed module that has no release', { enabled: ['old'], missing: ['older'], charts: ['old'] }, [], [], []],
  [
    'removed modules, where releases cannot be listed',
    { enabled: ['old', 'bare'], charts: ['old'] },
    undefined,
    [],
    ['old'],
  ],
  ['one that was missing already', { missing: ['old'] }, undefined, [], ['old']],
])('what is left behind by %s', (_, before, installed, owedDeletes, missing) => {
  expect(leftBehind(deploy, { ...blank, ...before }, ['net'], installed)).toMatchObject({ owedDeletes, missing });
});

describe('what a new revision keeps of the stored patches', () => {
  const add = (path: string, value: unknown): PatchOperation => ({ op: 'add', path: `/net/${path}`, value });
  const remove = (path: string): PatchOperation => ({ op: 'remove', path: `/net/${path}` });
  const password = add('internal/password', 'secret');

  test.each<[string, PatchOperation[], PatchOperation[], PatchOperation[], PatchOperation[]]>([
    ['what fits', [add('internal', {}), password], [], [add('internal', {}), password], []],
    ['no removal', [remove('debug')], [], [], []],
    [
      'nor what a removal hid',
      [add('internal', { password: 'a' }), remove('internal/password')],
      [],
      [add('internal', {})],
      [],
    ],
    ['a key that is gone, set aside', [add('old', 1), add('debug', false)], [], [add('debug', false)], [add('old', 1)]],
    [
      'the rest of a map',
      [add('internal', { password: 'a', old: 1 })],
      [],
      [add('internal', { password: 'a' })],
      [add('internal/old', 1)],
    ],
    ['a list that no longer fits, set aside', [add('ports', [1, 'b'])], [], [], [add('ports', [1, 'b'])]],
    ['a shelved value that fits again', [add('internal', {})], [password], [add('internal', {}), password], []],
    ['one that still does not', [], [add('old', 1)], [], [add('old', 1)]],
    ['one whose parent is gone', [], [password], [], [password]],
    ['a newer value in its place', [add('debug', false)], [add('debug', 'no')], [add('debug', false)], []],
  ])('%s', (_, stored, setAside, patches, shelved) => {
    const net = deploy.catalog.set.modules.find(({ name }) => name === 'net')!;
    expect(carryOver(valuesInputs(deploy, blank, 'net', stored), net, setAside)).toEqual({ patches, shelved });
  });
});

test("a TypeScript hook's edits become the smallest patch", () => {
  const before = { same: { a: 1 }, gone: 1, list: [1], map: { a: 1, b: 2 } };
  expect(changes(before, { same: { a: 1 }, list: [1, 2], map: { a: 1, b: null }, 'a/b~': {} }, '/m')).toEqual([
    { op: 'remove', path: '/m/gone' },
    { op: 'add', path: '/m/list', value: [1, 2] },
    { op: 'add', path: '/m/map/b', value: null },
    { op: 'add', path: '/m/a~1b~0', value: {} },
  ]);
});

// What a release has stored must open in every later one, so these fixtures are never edited.
describe('stored formats', () => {
  const fixture = (name: string) =>
    JSON.parse(readFileSync(new URL(`../../fixtures/formats/${name}.json`, import.meta.url), 'utf8'));
  const { global, module, outbox } = fixture('module-store-v1');

  test('the store of format 1 opens whole', () => {
    expect(decodeRecord(globalRecordSchema, global.secret)).toEqual(global.record);
    expect(decodeRecord(moduleRecordSchema, module.secret)).toEqual(module.record);
    expect(reportIn(outbox.data, 'db')).toEqual(JSON.parse(outbox.data['report.db']));
  });

  test("a hook's failure of format 1 is shown until the next deploy", () => {
    const { revision, detail } = JSON.parse(
      Object.entries(outbox.data).find(([key]) => key.startsWith('failure.'))![1],
    );
    expect(failuresOf({ ...deploy, catalog: { ...deploy.catalog, revision } }, outbox.data, 'db')).toEqual([detail]);
    expect(failuresOf(deploy, outbox.data, 'db')).toEqual([]);
    expect(obsoleteFailures(deploy, outbox.data, ['db'])).toHaveLength(1);
  });

  test('the status of format 1 opens whole', () => {
    expect(moduleStatusSchema.parse(fixture('module-status-v1'))).toEqual(fixture('module-status-v1'));
  });

  test('a later format is refused, and a later field survives', () => {
    const reopened = (more: object) =>
      decodeRecord(moduleRecordSchema, { ...module.secret, data: encodeRecord({ ...module.record, ...more }) });
    expect(reopened({ later: 1 })).toMatchObject({ later: 1 });
    expect(() => reopened({ version: 2 })).toThrow('hookline/hookline-values.module.db is damaged, or from a later');
  });
});
