// One dev session, from healthy to dead letters and a retired handler.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { send } from '../../core/aws/send-message.ts';
import { RUNBOOK_ENTRIES } from '../../core/contract/telemetry.ts';
import { loadProject } from '../../infra/index.ts';
import { metricsLine } from '../../runtime/telemetry/built-in-metrics.ts';
import { heartbeat } from '../../watcher/telemetry/heartbeat.ts';
import { resourcesOf } from '../infra/support/assembly.ts';
import { synthesizeStack } from '../infra/support/synth.ts';
import { startTestPipeline } from '../support/pipeline.ts';
import { createProject } from '../support/project.ts';
import { story } from '../support/story.ts';
import { metricsInLog, metricsNamedBy, metricsPut } from './metric-names.ts';
import { fixture, hookline } from './support.ts';

const handler = (definition: string) => `
  import { defineHandler, permanentFailure } from 'hookline';
  export default defineHandler({ ${definition} });
`;
const COPY = handler(`
  on: { maps: { watch: { apiVersion: 'v1', kind: 'ConfigMap' }, labels: 'copy', changes: '.data.state', events: ['added'] } },
  retry: { attempts: 2 },
  run({ type, data: { object } }, { log }) {
    if (!object) return;
    log.info('saw', { state: object.data.state, padding: object.data.padding?.length });
    if (object.data.state === 'bad') throw new Error('the state is bad');
  },
`);
const NIGHTLY = handler(`on: { night: { schedule: '0 3 1 1 *' } }, run() {}`);
const CLEAN = handler(`
  on: { accounts: { watch: { apiVersion: 'v1', kind: 'ServiceAccount' }, labels: 'clean', finalizer: true } },
  run: ({ type }) => (type.endsWith('deleted') ? permanentFailure('cannot clean up') : undefined),
`);
const FILES = { 'functions/copy.ts': COPY, 'functions/nightly.ts': NIGHTLY, 'functions/clean.ts': CLEAN };

const step = story();
let dev, stateDir;
const run = (...args: string[]) => hookline(...args, '--state', stateDir);
const seen = () => dev.logs.filter(({ msg }) => msg === 'saw');
const deadLetters = async () => (await run('dlq', 'list', '--json')).json;
const object = (kind: string, name: string, metadata = {}) => ({
  apiVersion: 'v1',
  kind,
  metadata: { name, namespace: 'default', ...metadata },
});

beforeAll(async () => {
  ({ dir: stateDir } = await createProject());
  dev = await startTestPipeline(FILES, { stateDir });
});
afterAll(() => dev?.stop());

step('dev is healthy once it is ready, and its watcher serves on loopback', async () => {
  const { code, json } = await run('status', '--json');
  expect(json).toMatchObject({ healthy: true, watcher: { ready: true }, queues: { length: 3 } });
  expect(code).toBe(0);
  const get = (path: string) => fetch(dev.pipeline.state.watcherUrl + path);
  expect((await get('/readyz')).status).toBe(200);
  expect(await (await get('/metrics')).text()).toMatch(/^hookline_watches\{.*health="healthy"\} 2$/m);
});

step('run triggers that handler and no other', async () => {
  const { json } = await run('run', 'nightly', '--json');
  await expect.poll(() => dev.runs).toMatchObject([{ hook: 'nightly', eventId: json.eventIds[0], outcome: 'done' }]);
  expect(await run('run', 'nighty')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Did you mean nightly?'),
  });
});

describe('a dead letter with a large object', () => {
  const map = object('ConfigMap', 'large', { labels: { copy: 'yes' } });

  step('makes status exit 1', async () => {
    await dev.kube.create({ ...map, data: { state: 'bad', padding: 'x'.repeat(300_000) } });
    await expect
      .poll(deadLetters)
      .toMatchObject([{ hook: 'copy', attempts: 2, error: { message: 'the state is bad' } }]);
    const { code, stdout } = await run('status');
    expect(stdout).toMatch(/^dead letters +1 \(the oldest \d+s\)$[^]*^unhealthy: 1 problem$/m);
    expect(code).toBe(1);
  });

  step('is redriven with the current state, and replayed from a file with the saved one', async () => {
    const saved = await run('dlq', 'show', '--object', 'large', '--json');
    await dev.kube.patch(map, { data: { state: 'good' } });
    await run('dlq', 'redrive', '--all');
    await expect.poll(seen).toMatchObject([{ state: 'bad' }, { state: 'bad' }, { state: 'good' }]);

    const [{ event }] = saved.json;
    event.data.object.data.state = 'saved';
    await dev.project.write({ 'letter.json': `\uFEFF${JSON.stringify(saved.json, null, 2).replaceAll('\n', '\r\n')}` });
    expect((await run('run', 'copy', '--event', join(dev.project.dir, 'letter.json'))).stderr).toBe('');
    await expect.poll(() => seen()[3]).toMatchObject({ state: 'saved', padding: 300_000 });

    for (const [content, message] of [
      ['{ "hook": ', 'not JSON'],
      [JSON.stringify({ ...event, hook: 'nightly' }), 'hook: the event is for nightly'],
      [JSON.stringify({ ...event, binding: 'old' }), 'binding: The binding "old"'],
      [JSON.stringify({ ...event, dataref: 's3://prod/events/copy/1.json' }), 'dataref: s3://prod'],
    ]) {
      await dev.project.write({ 'bad.json': content });
      const { code, stderr } = await run('run', 'copy', '--event', join(dev.project.dir, 'bad.json'));
      expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining(`bad.json: ${message}`) });
    }
  });
});

describe('the stack', () => {
  const runbookUrl = 'https://example.com/runbook';

  async function synthesize() {
    const project = await loadProject((await createProject(FILES)).dir);
    const props = { project, cluster: { type: 'external' }, alarms: { runbookUrl } };
    const assembly = synthesizeStack(dev.pipeline.state.deployment, props);
    return [assembly.parent, ...Object.values(assembly.nested)];
  }
  let templates;

  step('names only metrics that the functions and the watcher emit, with the same dimensions', async () => {
    const requests = [];
    const { watcher } = (await run('status', '--json')).json;
    await heartbeat({ send: ({ input }) => requests.push(input) }, dev.pipeline.state.deployment).write(watcher, 0);
    // That one takes two minutes of failures, which test/runtime/delivery.test.ts makes pass.
    const lasting = metricsLine(dev.pipeline.state.deployment, 'copy', { LastingFailures: 1 }, 0);
    const emitted = new Set([...metricsInLog([...dev.lines, { json: lasting }]), ...metricsPut(requests)]);

    templates = await synthesize();
    const named = templates.flatMap(metricsNamedBy);
    const own = named.filter((metric) => !metric.startsWith('AWS/'));
    expect(own.filter((metric) => !emitted.has(metric))).toEqual([]);
    expect(new Set(own).size).toBe(10 + 6 + 2);
    expect(new Set(named.filter((metric) => metric.startsWith('AWS/')))).toEqual(
      new Set([
        'AWS/Lambda Throttles FunctionName=ref',
        'AWS/SQS ApproximateAgeOfOldestMessage QueueName=ref',
        'AWS/SQS ApproximateNumberOfMessagesVisible QueueName=ref',
      ]),
    );
  });

  step(
    'has alarms that may notify the topic, and each links to an entry of the runbook that starts with its command',
    () => {
      const runbook = readFileSync(new URL('../../docs/runbook.md', import.meta.url), 'utf8');
      const anchors = runbook.match(/(?<=^## ).*/gm).map((title) => title.toLowerCase().replaceAll(' ', '-'));
      expect(anchors).toEqual(RUNBOOK_ENTRIES);

      const alarms = templates.flatMap((template) => resourcesOf(template, 'AWS::CloudWatch::Alarm'));
      expect(alarms).toHaveLength(9 + 2 * 3);
      expect(JSON.stringify(alarms)).not.toContain('FILL(');
      for (const { Properties } of alarms) {
        const [, command, entry] = /npx hookline (.*) --stack[^]*#(.*)$/.exec(Properties.AlarmDescription);
        const section = runbook.split(/^## .*\n\n/m)[anchors.indexOf(entry) + 1];
        expect(section.split('\n').slice(0, 2)).toEqual(['```sh', `npx hookline ${command} --cluster prod`]);
        expect(Properties.AlarmDescription).toContain(`${runbookUrl}#${entry}`);
        expect(Properties.AlarmActions).toEqual([{ Ref: expect.stringContaining('Topic') }]);
      }
      expect(resourcesOf(templates[0], 'AWS::SNS::TopicPolicy')[0].Properties.PolicyDocument.Statement).toContainEqual(
        expect.objectContaining({ Effect: 'Allow', Principal: { Service: 'cloudwatch.amazonaws.com' } }),
      );
    },
  );
});

describe('finalizers', () => {
  const finalizersOf = async (name: string) =>
    (await dev.kube.get(object('ServiceAccount', name)))?.metadata.finalizers;
  const others = ['example.com/keep', 'hookline.dev/clean'];

  step('a dead letter keeps its object until it is dropped', async () => {
    await dev.kube.create(object('ServiceAccount', 'brief', { labels: { clean: 'yes' } }));
    await expect.poll(() => finalizersOf('brief')).toHaveLength(1);
    await dev.kube.delete(object('ServiceAccount', 'brief'));
    await expect.poll(deadLetters).toMatchObject([{ hook: 'clean' }]);
    expect((await run('finalizers', 'list')).stdout).toMatch(/ServiceAccount\/default\/brief +yes +clean\.accounts$/m);

    await run('dlq', 'drop', '--hook', 'clean', '--yes');
    await expect.poll(() => dev.kube.get(object('ServiceAccount', 'brief'))).toBeUndefined();
  });

  step("a replay leaves the finalizer of the event's own deployment alone", async () => {
    const finalizer = 'hookline.dev/clean.0123456789ab';
    const { metadata } = await dev.kube.create(object('ServiceAccount', 'shared'));
    const ref = { apiVersion: 'v1', kind: 'ServiceAccount', namespace: 'default', name: 'shared', uid: metadata.uid };
    const envelope = { ...fixture('events-v1')[0], id: 'shared', hook: 'clean', binding: 'accounts', finalizer };
    const event = { ...envelope, type: 'dev.hookline.resource.added', data: { ref, object: { metadata } } };
    await dev.project.write({ 'prod.json': JSON.stringify(event) });
    await run('run', 'clean', '--event', join(dev.project.dir, 'prod.json'));
    await expect.poll(() => dev.runs.at(-1)).toMatchObject({ eventId: 'shared', outcome: 'done' });
    expect((await finalizersOf('shared')) ?? []).not.toContain(finalizer);
    await dev.kube.patch(ref, { metadata: { finalizers: null } });
  });

  step("are removed once their handler is retired, and nobody else's are", async () => {
    await dev.kube.create(object('ServiceAccount', 'kept', { labels: { clean: 'yes' }, finalizers: others }));
    await expect.poll(() => finalizersOf('kept')).toHaveLength(3);
    expect((await run('finalizers', 'remove', 'clean', '--yes')).stderr).toContain('clean.accounts still uses');

    const { clean: queueUrl } = dev.pipeline.state.queueUrls;
    await dev.update({ 'functions/clean.ts': null });
    expect((await run('finalizers', 'remove', 'example.com/keep', '--yes')).code).toBe(1);
    expect(await run('finalizers', 'remove', 'clean', '--yes')).toMatchObject({
      code: 0,
      stdout: '1 finalizer removed.\n',
    });
    expect(await finalizersOf('kept')).toEqual(others);

    await send(dev.pipeline.aws.sqs, { queueUrl, body: '{}', group: 'late' });
    expect((await run('status')).stdout).toMatch(/No function reads the \d events? for clean/);
  });
});

describe('a stray message', () => {
  step('adds no metric of a hook', async () => {
    const body = JSON.stringify({
      ...JSON.parse(readFileSync('test/fixtures/formats/events-v1.json', 'utf8'))[0],
      hook: 'stray',
    });
    await send(dev.pipeline.aws.sqs, { queueUrl: dev.pipeline.state.queueUrls.nightly, body, group: 'stray' });
    await expect.poll(() => dev.runs.at(-1)).toMatchObject({ hook: 'stray', outcome: 'deadLetter' });
    const counted = () => dev.lines.map(({ json }) => JSON.parse(json)).filter(({ DeadLetters }) => DeadLetters);
    await expect.poll(() => counted().map(({ Hook }) => Hook)).toEqual(['copy', 'clean', undefined]);
  });
});
