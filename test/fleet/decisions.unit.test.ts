import { describe, expect, test } from 'vitest';
import { diffCommand } from '../../cli/commands/diff.ts';
import { runCommand } from '../../cli/commands/run.ts';
import { statusCommand } from '../../cli/commands/status.ts';
import { advanceGate, NOT_YET } from '../../cli/operate/status/gate.ts';
import { liveLeader, problemsOf } from '../../cli/operate/status/problems.ts';
import { validate } from '../../compiler/schemas/validate.ts';
import { clusterIdentity, identityOf, stagesOf } from '../../core/contract/fleet.ts';
import { configSchema } from '../../project/read-config.ts';
import { fixture } from '../operate/support.ts';

const A = { name: 'a', stage: 'canary' };
const PIPELINE = { repository: 'o/r', connection: 'arn:aws:codeconnections:eu-west-1:111111111111:connection/1' };

describe('the config', () => {
  test('orders stages as it lists them, or else as clusters first name them', () => {
    const clusters = [{ name: 'p', stage: 'production' }, A, { name: 'q', stage: 'production' }];
    const order = (stages?) => stagesOf({ clusters, stages }).map((stage) => stage.clusters.map(({ name }) => name));
    expect(order()).toEqual([['p', 'q'], ['a']]);
    expect(order(['canary', 'empty', 'production'])).toEqual([['a'], ['p', 'q']]);
  });

  test("gives functions a cluster's identity, and not its account", () => {
    const json = JSON.stringify(identityOf({ ...A, classes: ['gpu'], account: '111111111111' }));
    expect(clusterIdentity(json)).toEqual({ ...A, classes: ['gpu'] });
    for (const bad of ['a', 'null', '{"name":"a","classes":"gpu"}'])
      expect(() => clusterIdentity(bad)).toThrow('must be JSON');
  });

  test.each([
    [{ clusters: { a: A } }, 'clusters: must be a list'],
    [{ clusters: [{ name: 'a' }] }, 'clusters[0].stage: is missing'],
    [{ clusters: [A, { ...A, name: 'A' }] }, 'clusters[1].name: "A" is taken by clusters[0]'],
    [{ clusters: [A, { name: 'b', stage: 'Canary' }] }, 'is written "canary" further up'],
    [{ clusters: [A], stages: ['canery'] }, 'is not in stages: did you mean canery?'],
    [{ clusters: [A], stages: ['canary', 'canary'] }, 'stages[1]: "canary" is listed twice'],
    [{ clusters: [{ ...A, stage: 'a; reboot' }] }, 'is not a stage name'],
    [{ clusters: [{ ...A, account: 111111111111 }] }, 'must be 12 digits in quotes'],
    [{ clusters: [{ ...A, region: 'eu-west-1a' }] }, 'must be an AWS region'],
    [{ clusters: [{ ...A, class: ['gpu'] }] }, 'did you mean classes?'],
    [{ clusters: [{ ...A, classes: 'gpu' }] }, 'write ["gpu"]'],
    [{ clusters: [{ ...A, subnets: ['subnet-1'] }] }, 'go together'],
    [{ clusters: [null] }, 'clusters[0]: must be an object'],
    [{ pipeline: PIPELINE }, 'pipeline: has nothing to deploy to'],
    [{ clusters: [A], pipeline: { ...PIPELINE, repository: 'https://example.com/o/r' } }, 'must be OWNER/NAME'],
    [{ clusters: [A], pipeline: { ...PIPELINE, startedBy: ['b'] } }, '"b" is not in clusters'],
    [{ clusters: [A], pipeline: { ...PIPELINE, rollback: ['nowhere'] } }, '"nowhere" is not a stage'],
  ])('%j is refused', async (config, message) => {
    await expect(validate('hookline.config.ts', configSchema(), config)).rejects.toThrow(message);
  });
});

describe('the gate', () => {
  const START = Date.parse('2026-01-01T00:00:00Z');
  const queue = (inFlight: number, oldestSeconds?: number) => ({
    queues: [{ function: 'modules', waiting: 0, inFlight, oldestSeconds }],
  });
  const web = (state: string) => ({ settled: state !== 'pending', modules: [{ name: 'web', state, detail: 'why' }] });

  function reading({ seconds = 0, watcher = {}, modules = {}, ...more } = {}) {
    const time = START + seconds * 1000;
    const at = new Date(time).toISOString();
    const observed = {
      revision: 'new',
      watcher: { ...fixture('watcher-status-v1'), revision: 'new', expires: at, ...watcher },
      manifest: { revision: 'new', functions: [{ kind: 'modules', hooks: [{ name: 'global', revision: 'm-new' }] }] },
      modules: modules && {
        revision: 'm-new',
        time: at,
        convergeSeconds: 300,
        configErrors: [],
        globalErrors: [],
        ...web('kept'),
        ...modules,
      },
      ...queue(0),
      retainedQueues: [],
      deadLetters: { count: 0 },
      unread: [],
      ...more,
    };
    return { time, observed, leader: liveLeader(observed, time), problems: problemsOf(observed, time) };
  }
  const after = (...changes) => changes.reduce((state, change) => advanceGate(state, reading(change), 'new'), NOT_YET);

  test.each([
    [{}, 'converged', undefined],
    [{ modules: web('repaired') }, 'converged', undefined],
    [{ modules: web('disabled') }, 'converged', undefined],
    [{ modules: null, manifest: { revision: 'new', functions: [] } }, 'converged', undefined],
    [{ revision: 'old', watcher: { revision: 'old' } }, 'waiting', 'It runs revision old, not new'],
    [{ revision: 'newer' }, 'waiting', 'It runs revision newer'],
    [{ watcher: { revision: 'old' }, deadLetters: { count: 1 } }, 'waiting', 'It runs revision old'],
    [{ watcher: { ready: false } }, 'waiting', 'is still listing'],
    [{ watcherDown: 'gone' }, 'waiting', 'No leader is reporting'],
    [{ modules: null }, 'waiting', 'yet to start on this revision'],
    [{ modules: { revision: 'm-old' } }, 'waiting', 'yet to start on this revision'],
    [{ modules: web('pending') }, 'waiting', 'converging: web'],
    [{ modules: web('failed') }, 'waiting', 'The module web failed: why'],
    [{ modules: web('heldBack') }, 'waiting', 'The module web is held back: why'],
    [{ modules: { configErrors: ['web: bad'] } }, 'waiting', 'is not in force: web: bad'],
    [{ modules: { checkedAt: '2025-12-31T23:00:00Z' } }, 'waiting', 'last checked 60m ago'],
    [{ unread: ['Cannot read a queue'] }, 'waiting', 'Cannot read'],
    [queue(1), 'waiting', 'being retried: modules'],
    [{ deadLetters: { count: 2 } }, 'failed', 'holds 2 events'],
  ])('%j is %s', (change, outcome, reason) => {
    const state = after(change);
    expect([state.outcome, state.reason]).toEqual([outcome, reason && expect.stringContaining(reason)]);
  });

  test('remembers progress, but not health', () => {
    expect(after({}, { ...queue(3), modules: web('pending') }).outcome).toBe('converged');
    expect(after({}, { modules: web('failed') }).outcome).toBe('waiting');
    expect(after({}, { deadLetters: { count: 1 } }).outcome).toBe('failed');
    expect(after({}, { revision: 'newer' }, queue(1)).outcome).toBe('waiting');
  });

  test('passes a queue that is never empty once it holds only later events', () => {
    expect(after(queue(1, 5), { seconds: 100, ...queue(1, 5) }).outcome).toBe('waiting');
    expect(after(queue(1, 5), { seconds: 400, ...queue(1, 200) }).outcome).toBe('waiting');
    expect(after(queue(1, 5), { seconds: 400, ...queue(1, 5) }).outcome).toBe('converged');
  });
});

test.each([
  [runCommand, ['modules', '--define', 'a; reboot'], 'A class has up to 128 letters'],
  [runCommand, ['modules', '--define', ''], 'A class has up to 128 letters'],
  [diffCommand, ['--define', 'a b'], 'A class has up to 128 letters'],
  [runCommand, ['modules', '--select', 'aws..gpu'], "option '--select <expression>' argument"],
  [runCommand, ['modules', '--select', ''], "option '--select <expression>' argument"],
  [runCommand, ['modules', '--select', 'a', '--select', 'b'], 'only once'],
  [runCommand, ['modules', '--stage', ''], 'It is empty'],
  [runCommand, ['modules', '--all', '--event', 'saved.json'], 'cannot be used with'],
  [statusCommand, ['--wait', '--revision', ''], 'A revision is 16 hex digits'],
  [statusCommand, ['--wait', '--timeout', 'soon'], 'Write a number and a unit'],
  [statusCommand, ['--timeout', '1m'], 'need --wait'],
  [statusCommand, ['--all', '--cluster', 'a'], 'cannot be used with'],
])('bad flags are refused (%#)', async (create, args, message) => {
  const command = create()
    .exitOverride()
    .configureOutput({ writeErr() {} });
  await expect(command.parseAsync(args, { from: 'user' })).rejects.toThrow(message);
});
