import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { SourceMap } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import WebSocket from 'ws';
import { inspectQueue } from '../../local/aws/peek.ts';
import { freePort } from '../../local/free-port.ts';
import { readState } from '../../local/state.ts';
import { startTestCluster, type TestCluster } from '../support/cluster.ts';
import { namespace } from '../support/objects.ts';
import { createProject, type TestProject } from '../support/project.ts';
import { startCli, type Cli } from './run-cli.ts';

const TOKEN = 'token-from-the-file';
const stepped = (word: string) => `import { defineHandler } from 'hookline';
export default defineHandler({
  on: { seen: { watch: { apiVersion: 'v1', kind: 'Namespace' }, labels: 'step' } },
  timeout: 1,
  async run(event, { kube, log }) {
    const { name }: { name: string } = event.data.ref;
    debugger;
    await kube.get(event.data.ref);
    log.info('${word} ' + name, { token: process.env.CHAT_TOKEN ?? 'none' });
  },
});`;
const FILES = {
  'functions/stepped.ts': stepped('passed'),
  'functions/broken.ts': `import { defineHandler } from 'hookline';
    import { connect } from '../lib/chat.ts';
    export default defineHandler({ on: { boot: { startup: true } }, retry: { attempts: 900 }, run: connect });`,
  'lib/chat.ts': `interface Chat { url?: string }
    export function connect(): void {
      const chat: Chat = { url: process.env.CHAT_URL };
      console.log(new Error('where').stack);
      throw new Error(chat.url + ' refuses ' + process.env.CHAT_TOKEN);
    }`,
  'hookline.config.ts': `export default {
    environment: { broken: { CHAT_URL: 'https://chat.example.com', CHAT_TOKEN: { secret: 'prod/chat' } } },
  };`,
  '.env.broken': `CHAT_TOKEN=${TOKEN}\n`,
};

let project: TestProject;
let cluster: TestCluster;
let dev: Cli;
let port: number;

beforeAll(async () => {
  [project, cluster, port] = await Promise.all([createProject(FILES), startTestCluster(), freePort('127.0.0.1')]);
  const flags = ['--kubeconfig', cluster.kubeconfigPath, '--inspect', 'stepped', '--inspect-port', String(port)];
  dev = startCli(['dev', ...flags], { cwd: project.dir });
  await dev.printed(/^ready/m);
});
afterAll(async () => {
  dev.child.kill('SIGKILL');
  await dev.ended;
  await cluster.stop();
});

/** A debugger, attached to the newest instance. */
async function attach() {
  await dev.printed(/Debugger listening/);
  const url = [...dev.output.stdout.matchAll(/Debugger listening on (\S+)/g)].at(-1)![1]!;
  expect(url).toMatch(`ws://127.0.0.1:${port}/`);
  const socket = new WebSocket(url);
  onTestFinished(() => socket.terminate());
  const messages = [];
  socket.on('message', (data) => messages.push(JSON.parse(String(data))));
  await once(socket, 'open');
  let lastId = 0;
  async function first(matches: (message) => boolean) {
    await expect.poll(() => messages.some(matches), { timeout: 60_000 }).toBe(true);
    return messages.find(matches);
  }
  async function call(method: string, params = {}) {
    const id = ++lastId;
    socket.send(JSON.stringify({ id, method, params }));
    return (await first((message) => message.id === id)).result;
  }
  await call('Debugger.enable');
  return { call, first };
}

test('a startup that keeps failing does not hold up the start, and dev says why', () => {
  expect(dev.output.stdout).toMatch(
    /the bindings of broken wait for its startup: .*(broken.boot fails|It is slow)[^]*^ready: 2 functions/m,
  );
});

test("stack traces name the lines of the user's own files", async () => {
  await dev.printed(/retry +broken.boot .* at lib\/chat.ts:5$/m);
  expect(dev.output.stdout).toContain(`(${join(project.dir, 'lib/chat.ts')}:4:19)`);
});

test('a function has its own variables, a save changes them, and its secrets are in no log', async () => {
  await dev.printed(/https:\/\/chat.example.com refuses (?!undefined)/);
  await project.write({ '.env.broken': `CHAT_TOKEN=${TOKEN}\nCHAT_URL=http://chat.test\n` });
  await dev.printed(/http:\/\/chat.test refuses/);
  expect(dev.output.stdout + readFileSync(join(project.dir, '.hookline/logs.jsonl'), 'utf8')).not.toContain(TOKEN);
});

test('a debugger sees the TypeScript, holds a run past its time limits, and attaches again after a save', async () => {
  const { call, first } = await attach();
  await cluster.kube.apply(namespace('one', { step: '' }));
  const [{ location, callFrameId }] = (await first(({ method }) => method === 'Debugger.paused')).params.callFrames;
  const script = await first(({ params }) => params?.scriptId === location.scriptId);
  const map = JSON.parse(Buffer.from(script.params.sourceMapURL.split(',')[1], 'base64').toString());
  expect(new SourceMap(map).findEntry(location.lineNumber, location.columnNumber)).toMatchObject({
    originalSource: pathToFileURL(join(project.dir, 'functions/stepped.ts')).href,
    originalLine: 6,
  });
  expect(map.sourcesContent).toContain(stepped('passed'));
  const { result } = await call('Debugger.evaluateOnCallFrame', { callFrameId, expression: 'name' });
  expect(result.value).toBe('one');

  // The host holds the event for longer than the queue would, and renews that while the function cannot.
  const { endpoint, deployment } = (await readState(join(project.dir, '.hookline')))!;
  const { inflight } = await inspectQueue(endpoint, `${deployment}-fn-stepped.fifo`);
  expect(inflight[0]!.visibilityDeadline - inflight[0]!.message.sentTimestamp).toBeGreaterThanOrEqual(90_000);

  // The handler's timeout is 1 s, and its process would be killed after 6 s.
  const pausedAt = Date.now();
  await project.write({ 'functions/stepped.ts': stepped('changed') });
  await expect.poll(() => Date.now() - pausedAt, { timeout: 60_000 }).toBeGreaterThan(6500);
  const since = dev.output.stdout.length;
  await call('Debugger.resume');
  await dev.printed(/stepped: passed one .*token=none[^]*done +stepped.seen added Namespace\/one \(\d+ ms\)/, since);

  await dev.printed(/Debugger listening/, since);
  const again = await attach();
  await cluster.kube.apply(namespace('two', { step: '' }));
  await again.first(({ method }) => method === 'Debugger.paused');
  await again.call('Debugger.resume');
  await dev.printed(/stepped: changed two/);
  expect(dev.output.stdout.match(/stepped: \w+ one/g)).toHaveLength(1);
});
