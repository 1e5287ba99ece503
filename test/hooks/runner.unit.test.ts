import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { parseConfig } from '../../engines/shell/build/parse-config.ts';
import { EventType } from '../../core/contract/event.ts';
import { relocate, underRoot } from '../../engines/shell/common/relocate.ts';
import { KubeError } from '../../core/kube/errors.ts';
import { bindingContext } from '../../engines/shell/run/binding-context.ts';
import { entriesOf, filterEach, jqOutputs } from '../../engines/shell/run/entries.ts';
import { createPacer } from '../../engines/shell/run/pacing.ts';
import { parseJsonStream } from '../../engines/shell/common/json-stream.ts';
import { Markers } from '../../runtime/services/markers.ts';
import { metricLines, parseMetrics } from '../../engines/shell/run/metrics-file.ts';
import { applyOperations } from '../../engines/shell/run/operations.ts';
import { HookOutput } from '../../engines/shell/run/output.ts';
import { parseOperations } from '../../engines/shell/run/patch-file.ts';
import { pauseForTurn, takeToken, waitForTurn } from '../../engines/shell/run/rate-limit.ts';
import { approximated } from '../../core/lib/rounded-numbers.ts';
import { SecretMask } from '../../core/lib/secret-mask.ts';
import { v1 } from './support.ts';

function recordingLog() {
  const records = [];
  const at = (level) => (msg, fields) => records.push({ level, msg, ...fields });
  return { records, log: { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') } };
}

describe('paths from the image', () => {
  const locate = underRoot('/R', ['/hooks', '/shell_lib.sh'], ['hooks/lib/a.sh', 'shell_lib.sh']);

  test.each([
    'source @/shell_lib.sh',
    '. "@/hooks/lib/$name.sh"',
    'for f in @/hooks/lib/*.sh; do',
    'dir=${DIR:-@/hooks}; cd @/hooks && PATH=$PATH:@/hooks/lib',
    `jq -L@/hooks/lib; sys.path.append('@/hooks')`,
  ])('are moved in %s', (line) => {
    expect(relocate(line.replaceAll('@', ''), locate)).toBe(line.replaceAll('@', '/R'));
  });

  test.each([
    'curl "$URL"/hooks/lib $URL/hooks/lib https://example.com/hooks/lib',
    'source $FRAMEWORK_DIR/shell_lib.sh ${ROOT}/hooks/lib/a.sh ../hooks/lib/a.sh',
    'post /hooks/deploy /hookshot /shell_lib.sh.txt',
    '  mountPath: /hooks\n{"path":"/hooks"}',
  ])('are not seen in %s', (line) => {
    expect(relocate(line, locate)).toBe(line);
  });
});

describe('output', () => {
  function print(...chunks) {
    const { records, log } = recordingLog();
    const output = new HookOutput(log, (text) => text.replaceAll('secret-value', '***'));
    for (const chunk of chunks) output.write('stderr', chunk);
    output.end();
    return { records: records.map(({ output, ...rest }) => rest), tail: output.stderrTail };
  }

  test('is cut into lines and records, wherever the writes end', () => {
    expect(
      print('  a', 'b \r\n\n{not json\n{\n  "level": "ERROR",\n  "time": 1, "k": [', '1]\n}\n{\nlast').records,
    ).toEqual([
      { level: 'info', msg: 'ab' },
      { level: 'info', msg: '{not json' },
      { level: 'error', msg: 'hook result', hook_k: [1] },
      { level: 'info', msg: '{' },
      { level: 'info', msg: 'last' },
    ]);
  });

  test('a long line is masked before it is cut', () => {
    const [{ msg }] = print(`${'x'.repeat(9995)}secret-value`, 'y'.repeat(1_000_000)).records;
    expect(msg.slice(9994)).toBe('x***yy:truncated');
  });

  test('a flood is counted, and its end is kept', () => {
    const { records, tail } = print('again\n'.repeat(6000), 'the cause');
    expect([records.length, records.at(-1).msg]).toEqual([
      5001,
      'the hook printed 1001 more lines, which are not logged',
    ]);
    expect(tail).toMatch(/again\nthe cause$/);
  });
});

describe('output files', () => {
  const metrics = (...items) => parseMetrics(items.map((item) => JSON.stringify(item)).join('\n'), recordingLog().log);

  test('any stream of JSON objects is read back', () => {
    const objects = fc.array(fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 2 })), { maxLength: 4 });
    fc.assert(
      fc.property(objects, fc.constantFrom(0, 2), (items, indent) => {
        const texts = items.map((item) => JSON.stringify(item, null, indent));
        expect(approximated(parseJsonStream(texts.join(' '.repeat(indent)))).values).toEqual(
          texts.map((text) => JSON.parse(text)),
        );
      }),
      { seed: 1 },
    );
  });

  test.each([
    '{"id":9223372036854775807,"limit":-9007199254740993,"small":1e-400,"zero":-0}',
    '{"__proto__":{"a":1},"twice":1,"twice":2}',
    '{"text":"\uFEFFa \\ufeff \\ud83d\\ude00 \\ud83d x \\ude00 😀 \u2028"}',
  ])('%s is read as JSON.parse reads it', (text) => {
    expect(approximated(parseJsonStream(text + text))).toEqual({ values: [JSON.parse(text), JSON.parse(text)] });
  });

  test("a hook's name and labels become dimensions that CloudWatch takes, with secrets masked", () => {
    const mask = new SecretMask();
    mask.learn({ apiVersion: 'v1', kind: 'Secret' }, { stringData: { password: 'blåbær-42' } });
    const series = metrics({ name: 'n', add: 1, labels: { city: 'Tromsø\n', login: 'blåbær-42' } });
    const [line] = metricLines(series, 'købe.sh', { deployment: 'd', mask });
    expect(JSON.parse(line)).toMatchObject({ Hook: 'k\\u{f8}be.sh', city: 'Troms\\u{f8}\\u{a}', login: '***', n: 1 });
  });

  test('metrics add up, overwrite, collect and expire, by label set', () => {
    expect(
      metrics(
        { name: 'gone', set: 1, group: 'g' },
        { name: 'n', add: 1, labels: { a: '1', b: '2' } },
        { name: 'n', action: 'add', value: 2, labels: { b: '2', a: '1', empty: '' } },
        { name: 'n', add: 5 },
        { name: 'level', set: 1 },
        { name: 'level', set: 0, action: 'add', value: 9 },
        ...[1, 2].map((value) => ({ name: 'seconds', action: 'observe', value, buckets: [1] })),
        { name: 'unknown', action: 'multiply' },
        { name: 'both', add: 1, set: 1 },
        { group: 'g', action: 'expire' },
      ).map(({ name, labels, values }) => [name, labels, values]),
    ).toEqual([
      ['n', { a: '1', b: '2' }, [3]],
      ['n', {}, [5]],
      ['level', {}, [0]],
      ['seconds', {}, [1, 2]],
    ]);
  });

  test('expire without a group drops the metrics that have none', () => {
    const written = [
      { name: 'old', set: 1 },
      { name: 'kept', set: 1, group: 'g' },
      { action: 'expire' },
      { name: 'new', set: 1 },
    ];
    expect(metrics(...written).map(({ name }) => name)).toEqual(['kept', 'new']);
  });

  test.each([
    [[{ name: 'n', add: 1 }], 'not in an array'],
    [{ name: 'n', add: 1, labels: { code: 200 } }, 'item 1: labels.code'],
    [{ name: 'n', action: 'set' }, 'set needs a name and a value'],
    [{ name: 'n', action: 'observe', value: 1 }, 'observe needs buckets'],
    [{ name: 'n', add: 1, labels: { n: 'x' } }, '"n" is taken'],
  ])('the metric %j fails the run', (item, message) => {
    expect(() => metrics(item)).toThrow(message);
  });

  test.each(['{"name":"n","add":1,}', '{"name":"n","add":}', '{"name":"n","add":NaN}', 'hunter2', '{"name":"hunter2'])(
    '%s after a good item is refused by its line, and not quoted',
    async (bad) => {
      const message = /^(?!.*hunter2).*what starts on line 3 is no JSON object/s;
      const text = `{"name":"n","add":1}\r\n\r\n${bad}\r\n`;
      expect(() => parseMetrics(text, recordingLog().log)).toThrow(message);
      await expect(parseOperations(text)).rejects.toThrow(message);
    },
  );

  test.each([
    ['[{"operation":"Delete","kind":"a","name":"b"}]', 'not in a list'],
    ['operation: Create\nobject:\n\tkind: a', 'Tabs are not allowed as indentation at line 3'],
    ['operation: Upsert', 'item 1: operation'],
    ['{"operation":"Create","object":{}}', 'object.kind'],
    ['{"operation":"JSONPatch","kind":"a","name":"b","jsonPatch":[{"op":"add","path":"/a"}]}', 'jsonPatch.0.value'],
    ['{"operation":"JQPatch","kind":"a","name":"b","jqFilter":".a |"}', 'jqFilter that is not valid'],
    ['{"operation":"Delete","kind":"a","name":"b"}\n{"operation":', 'neither JSON nor YAML'],
  ])('the patch file %s is refused', async (text, message) => {
    await expect(parseOperations(text)).rejects.toThrow(message);
  });

  test.each(['hooks', 'modules'])('a refused operation says where %s get their rules', async (functionName) => {
    const refusal = new KubeError({ code: 403, message: 'User "u" cannot delete resource "nodes"' });
    const cluster = { functionName, discovery: { resolveIn: () => Promise.reject(refusal) } };
    const operations = await parseOperations('{"operation": "Delete", "kind": "Node", "name": "n"}');
    await expect(
      applyOperations(operations, cluster, { fieldManager: 'f', signal: new AbortController().signal }),
    ).rejects.toThrow(`add a rule to ${functionName}/rbac.yaml, or to ${functionName}.rules`);
  });

  test('a throttled operation is sent again by itself, and one that stays throttled shows an outage', async () => {
    const throttle = new KubeError({ code: 429, details: { retryAfterSeconds: 0 } });
    const operations = await parseOperations('{"operation": "DeleteInBackground", "kind": "Node", "name": "n"}');
    const resource = { apiVersion: 'v1', kind: 'Node', plural: 'nodes', namespaced: false };
    async function applyWith(throttles: number) {
      let sent = 0;
      const transport = { json: async () => (++sent <= throttles ? Promise.reject(throttle) : { metadata: {} }) };
      const cluster = { transport, mask: new SecretMask(), discovery: { resolveIn: async () => resource } };
      await applyOperations(operations, cluster, { fieldManager: 'f', signal: new AbortController().signal });
      return sent;
    }
    expect(await applyWith(2)).toBe(3);
    await expect(applyWith(Infinity)).rejects.toHaveProperty('cause', throttle);
  });

  test('a file mode in a YAML patch is octal', async () => {
    const [{ mergePatch }] = await parseOperations(
      '{operation: MergePatch, kind: a, name: b, mergePatch: {mode: 0644, a: no}}',
    );
    expect(mergePatch).toEqual({ mode: 420, a: 'no' });
  });
});

describe('contexts', () => {
  const ref = { apiVersion: 'v1', kind: 'Secret', namespace: 'a', name: 'b', uid: 'u' };
  const sources = { log: recordingLog().log, snapshot: async ({ key }) => [{ filterResult: key }] };
  const configOf = async (...kubernetes) => (await parseConfig('h', JSON.stringify(v1({ kubernetes })))).config;

  test('a deletion arrives even without its object, and though its filter fails', async () => {
    const config = await configOf({ kind: 'Secret', jqFilter: '.data | keys' });
    expect(
      await bindingContext({ type: EventType.deleted, data: { ref } }, config.bindings[0], config, sources),
    ).toEqual({
      binding: 'kubernetes',
      type: 'Event',
      watchEvent: 'Deleted',
      object: { apiVersion: 'v1', kind: 'Secret', metadata: { namespace: 'a', name: 'b', uid: 'u' } },
      filterResult: null,
    });
  });

  test("a filter's error names the object, and does not quote a Secret", async () => {
    const [binding] = (await configOf({ kind: 'Secret', jqFilter: '.data.key | tonumber' })).bindings;
    const secrets = ['1', 'hidden'].map((key, index) => ({ ...ref, metadata: { name: `s${index}` }, data: { key } }));
    await expect(entriesOf(secrets, binding)).rejects.toThrow(/^jqFilter fails on Secret\/a\/s1$/);
  });

  test.each(['.n | tonumber', 'if .n == "x" then halt_error else .n | tonumber end'])(
    'the filter %s gives entries for the objects beside one on which it fails',
    async (jqFilter) => {
      const [binding] = (await configOf({ kind: 'Pod', jqFilter, keepFullObjectsInMemory: false })).bindings;
      const objects = ['1', 'x', '2'].map((n) => ({ ...ref, metadata: { name: n }, n }));
      expect(await filterEach(objects, binding)).toEqual([{ filterResult: 1 }, undefined, { filterResult: 2 }]);
    },
  );

  test.each([
    '.a.b',
    '{b: .a.b, c}',
    '.a.b | length',
    '[.a.b, .a, .c.d] | tojson',
    '.a.b // .c',
    '.a | keys',
    'del(.c)',
  ])('the filter %s gives what jq gives for the whole object', async (jqFilter) => {
    const [binding] = (await configOf({ kind: 'Pod', jqFilter, keepFullObjectsInMemory: false })).bindings;
    const shapes = [
      {},
      { a: { b: [1], x: 2 }, c: { d: 3, y: 4 } },
      { a: null, c: 5 },
      { a: 'text' },
      { a: [{ b: 1 }] },
    ];
    const objects = shapes.map((shape) => ({ metadata: { name: 'n' }, ...shape }));
    const whole = (object) =>
      jqOutputs(jqFilter, object).then(
        ([filterResult]) => ({ filterResult }),
        () => undefined,
      );
    const expected = await Promise.all(objects.map(whole));
    expect(await filterEach(objects, binding)).toEqual(expected);
    expect(await filterEach(objects.slice(0, 2), binding)).toEqual(expected.slice(0, 2));
  });

  test('a run by request shows the first binding anew, and unnamed bindings keep their own objects', async () => {
    const config = await configOf({ kind: 'Pod' }, { kind: 'Node' });
    const objects = async (type, binding) => (await bindingContext({ type }, binding, config, sources)).objects;
    expect(await objects(EventType.runRequested, undefined)).toEqual([{ filterResult: 'pods' }]);
    expect(await objects(EventType.synchronized, config.bindings[1])).toEqual([{ filterResult: 'nodes' }]);
  });
});

describe('markers', () => {
  function servicesWith(files = {}) {
    const bucket = { read: async (key) => files[key], write: async (key, json) => (files[key] = json) };
    return { functionName: 'hooks', bucket: async () => bucket };
  }
  const markersIn = (files?) => new Markers(servicesWith(files));
  const hook = { name: 'h', revision: '1', retry: { attempts: 2 } };
  const context = { attempt: 1, log: recordingLog().log };

  test('marker 1 opens, and a damaged one reads as none', async () => {
    const stored = readFileSync(new URL('../fixtures/formats/hook-marker-v1.json', import.meta.url), 'utf8');
    const markers = markersIn({ 'markers/hooks/stored': stored, 'markers/hooks/damaged': '{' });
    expect([await markers.read('stored'), await markers.read('damaged')]).toEqual([
      Date.UTC(2026, 11, 1, 10, 0, 0, 250),
      0,
    ]);
  });

  const binding = { type: 'watch', group: 'g', snapshots: ['a'] };
  async function isCovered(services, change, other?) {
    const run = { hook, context, event: { type: EventType.added }, ...change };
    return (await createPacer(services)(run, {}, { ...binding, ...other }, async () => {})) !== undefined;
  }

  test("a group's run covers, on any instance, only the changes queued well before it", async () => {
    const files = {};
    const sentAt = Date.now() - 1000;
    expect(await isCovered(servicesWith(files), { sentAt })).toBe(false);
    const began = Date.parse(JSON.parse(Object.values(files)[0]).time);
    const covered = (change, other?) => isCovered(servicesWith({ ...files }), { sentAt, ...change }, other);
    expect(await covered({})).toBe(true);
    const others = [
      covered({ sentAt: began - 100 }),
      covered({ hook: { ...hook, revision: '2' } }),
      covered({ event: { type: EventType.runRequested } }),
      covered({}, { snapshots: ['a', 'b'] }),
      covered({}, { type: 'schedule' }),
    ];
    expect(await Promise.all(others)).toEqual([false, false, false, false, false]);
  });

  test("the first release's marker of a group is found under its key, and one from the future covers nothing", async () => {
    const withMarker = (time) =>
      servicesWith({
        'markers/hooks/group-6501e548f108216d0d48aaee61d8c32b.json': JSON.stringify({ version: 1, time }),
      });
    expect(await isCovered(withMarker('2020-01-01T00:00:00.000Z'), { sentAt: 9000 })).toBe(true);
    expect(await isCovered(withMarker('2999-01-01T00:00:00.000Z'), { sentAt: 9000 })).toBe(false);
  });

  test('a bucket starts full, and then gives a token per interval', () => {
    let fullAt = 0;
    const waits = [1000, 1000, 1000, 1000, 9000].map((now) => {
      const taken = takeToken(fullAt, { intervalMs: 100, burst: 2 }, now);
      ({ fullAt } = taken);
      return taken.waitMs;
    });
    expect(waits).toEqual([0, 0, 100, 200, 0]);
  });

  test('runs that cannot wait for a long interval leave no debt behind', async () => {
    const files = {};
    const clock = vi.spyOn(Date, 'now').mockReturnValue(1e12);
    const rate = { intervalMs: 600_000, burst: 1 };
    await pauseForTurn('h', rate, markersIn(files), undefined);
    for (let runs = 0; runs < 3; runs++) {
      await expect(pauseForTurn('h', rate, markersIn(files), AbortSignal.abort())).rejects.toThrow('aborted');
    }
    clock.mockRestore();
    expect(Date.parse(JSON.parse(Object.values(files)[0]).time)).toBe(1e12 + 630_000);
  });

  test('a long wait goes back to the queue, and takes no token', async () => {
    const markers = markersIn();
    const turn = () => waitForTurn({ hook, binding: {}, context }, { intervalMs: 600_000, burst: 1 }, markers);
    const clock = vi.spyOn(Date, 'now').mockReturnValue(1e12);
    await turn();
    for (let tries = 0; tries < 2; tries++)
      await expect(turn()).rejects.toMatchObject({ name: 'RetryAfter', seconds: 600 });
    clock.mockRestore();
  });
});
