import { describe, expect, test } from 'vitest';
import { formatFault } from '../../compiler/faults.ts';
import { exactJson } from '../../core/lib/exact-json.ts';
import { parseConfig } from '../../engines/shell/build/parse-config.ts';
import { webhookClashes } from '../../engines/shell/build/webhook-clashes.ts';
import { convertAlongChains, shortestChain } from '../../engines/shell/common/conversion-chain.ts';
import { parseAdmissionResponse, parseConversionResponse } from '../../engines/shell/run/response-files.ts';
import { v1 } from './support.ts';

describe('--config', () => {
  const RULE = { apiGroups: ['apps'], apiVersions: ['v1'], resources: ['deployments'], operations: ['CREATE'] };
  const parse = (config) => parseConfig('h', JSON.stringify(v1(config)));
  const mutating = (fields) => ({ kubernetesMutating: [{ name: 'a.shop.test', rules: [RULE], ...fields }] });
  const ruled = (fields) => mutating({ rules: [{ ...RULE, ...fields }] });
  const converting = (fields) => {
    const conversions = [{ fromVersion: 'v1', toVersion: 'shop.test/v2' }];
    return { kubernetesCustomResourceConversion: [{ name: 'up', crdName: 'carts.shop.test', conversions, ...fields }] };
  };

  test('has the defaults of shell-operator', async () => {
    const { config, warnings } = await parse(mutating({ labelSelector: {}, matchConditions: [] }));
    const defaults = { failurePolicy: 'Fail', sideEffects: 'None', timeoutSeconds: 10 };
    expect(config.webhooks[0].webhook).toEqual({ type: 'mutating', name: 'a.shop.test', rules: [RULE], ...defaults });
    expect(warnings).toEqual([]);
  });

  test('takes selectors, conditions, snapshots and groups', async () => {
    const { config } = await parse({
      kubernetes: [{ name: 'maps', kind: 'cm' }, { kind: 'Pod', group: 'g' }, { kind: 'Node' }],
      ...mutating({
        labelSelector: { matchLabels: { tier: 'web' } },
        namespace: { labelSelector: { matchExpressions: [{ key: 'team', operator: 'Exists' }] } },
        matchConditions: [{ name: 'shop.test/named', expression: 'true', note: 'dropped' }],
        includeSnapshotsFrom: ['maps'],
        group: 'g',
      }),
    });
    const [{ webhook, snapshots }] = config.webhooks;
    expect(snapshots).toEqual(['maps', 'pods']);
    expect(webhook).toMatchObject({ labels: 'tier=web', namespaceLabels: 'team' });
    expect(webhook).toHaveProperty('matchConditions', [{ name: 'shop.test/named', expression: 'true' }]);
  });

  test('leaves no trace in what the revision of a hook without webhooks is made of', async () => {
    const { config } = await parse({ onStartup: 1, kubernetesValidating: [] });
    expect(JSON.stringify(config)).toBe('{"version":"v1","onStartup":1,"bindings":[]}');
  });

  test.each([
    [mutating({ name: 'shop.test' }), '[0].name: must be a lower-case DNS name with two dots'],
    [mutating({ name: undefined }), '[0].name: is missing'],
    [mutating({ timeoutSeconds: 31 }), 'timeoutSeconds: must be a whole number from 1 to 30'],
    [mutating({ timeoutSeconds: '5' }), 'timeoutSeconds: must be a number, not "5"'],
    [mutating({ failurePolicy: 'ignore' }), 'failurePolicy: must be "Fail" or "Ignore"'],
    [mutating({ queue: 'main' }), 'queue: is not a field'],
    [mutating({ namespace: { nameSelector: {} } }), 'namespace.nameSelector: is not a field'],
    [mutating({ includeSnapshotsFrom: ['pods'] }), 'includeSnapshotsFrom[0]: no kubernetes binding'],
    [mutating({ matchConditions: [{ name: 'a' }] }), 'matchConditions[0].expression: is missing'],
    [ruled({ operations: [] }), 'rules[0].operations: is empty'],
    [ruled({ operations: ['*', 'CREATE'] }), 'operations: has "*", which covers "CREATE"'],
    [ruled({ apiGroups: ['apps/v1'] }), 'apiGroups[0]: is not a group'],
    [ruled({ apiVersions: ['apps/v1'] }), 'apiVersions[0]: is not a version'],
    [ruled({ resources: ['NetworkPolicy'] }), 'such as "networkpolicies"'],
    [ruled({ resources: ['pods', '*'] }), 'has "*", which covers "pods"'],
    [ruled({ resources: ['*/*', 'pods'] }), 'has "*/*", which covers "pods"'],
    [ruled({ resources: ['pods/*', 'pods/exec'] }), 'has "pods/*", which covers "pods/exec"'],
    [ruled({ resources: ['*/scale', 'deployments/scale'] }), 'has "*/scale"'],
    [converting({ crdName: 'Cart' }), "crdName: must be a CRD's name"],
    [converting({ conversions: [] }), 'conversions: is empty'],
    [converting({ conversions: [{ fromVersion: 'v1', toVersion: 'v1' }] }), 'toVersion: is the same'],
    [converting({ conversions: [{ fromVersion: 'a/b/v1', toVersion: 'v1' }] }), 'fromVersion: is not a version'],
  ])('refuses %j', async (config, message) => {
    await expect(parse(config)).rejects.toThrow(message);
  });

  test.each([
    [ruled({ resources: ['*', 'pods/exec', 'deployments/*'], apiGroups: ['', 'apps'] }), undefined],
    [ruled({ resources: ['services'], apiGroups: ['serving.shop.test'] }), undefined],
    [mutating({ rules: undefined }), 'rules: is missing, so nothing is reviewed'],
    [ruled({ resources: ['deployment'] }), '"deployment" matches nothing: write "deployments"'],
    [ruled({ apiGroups: [''] }), '"deployments" matches nothing: its group is "apps"'],
    [ruled({ apiGroups: ['core'], resources: ['pods'] }), '"core" matches nothing'],
    [
      { ...converting({ group: 'g' }), kubernetes: [{ apiVersion: 'shop.test/v2', kind: 'Cart', group: 'g' }] },
      'crdName: is also listed for the snapshot',
    ],
  ])('warns of what cannot be meant in %j', async (config, message) => {
    const { warnings } = await parse(config);
    expect(warnings.map(formatFault)).toEqual(message ? [expect.stringContaining(message)] : []);
  });

  test('a name is used once in a list', async () => {
    const { config } = await parse({ kubernetesValidating: [{ name: 'a.shop.test' }, { name: 'a.shop.test' }] });
    expect(webhookClashes([{ file: 'h', config }])).toMatchObject([{ field: 'kubernetesValidating[1].name' }]);
  });
});

describe('chains', () => {
  const rulesOf = (text: string) =>
    text.split(' ').map((file) => ({ file, fromVersion: file.split('>')[0], toVersion: file.split('>')[1] }));

  test.each([
    ['v1>v2 v2>v3', 'v1>v2 v2>v3'],
    ['v1>v2 v2>v4 v4>v3 v2>v1 v2>v3', 'v1>v2 v2>v3'],
    ['v1>v3 g/v1>g/v3', 'g/v1>g/v3'],
    ['v1>h/v2 g/v2>v3 h/v2>g/v3', 'v1>h/v2 h/v2>g/v3'],
    ['v3>v1', undefined],
    ['v1>v2 v2>v1', undefined],
    ['v1beta1>v3 v1>v3beta1', undefined],
    ['h/v1>v3', undefined],
  ])('from g/v1 to g/v3 with %s: %s', (rules, expected) => {
    const chain = shortestChain(rulesOf(rules), 'g/v1', 'g/v3');
    expect(chain?.map(({ file }) => file).join(' ')).toBe(expected);
  });

  const objectsOf = (...versions) =>
    versions.map((version, index) => ({ apiVersion: `g/${version}`, kind: 'K', metadata: { name: String(index) } }));
  const moved = (objects, version) => ({ objects: objects.map((each) => ({ ...each, apiVersion: `g/${version}` })) });

  async function convert(versions, step = (rule, objects): object => moved(objects, rule.toVersion)) {
    const calls = [];
    const result = await convertAlongChains(
      rulesOf('v1>v2 v2>v3'),
      objectsOf(...versions),
      'g/v3',
      async (...given) => {
        calls.push(`${given[0].file} ${given[1].map(({ metadata }) => metadata.name).join()}`);
        return step(...given);
      },
    );
    return { calls, result };
  }

  test('each version takes its own chain, and the order is restored', async () => {
    expect(await convert(['v2', 'v1', 'v3', 'v2', 'v1'])).toEqual({
      calls: ['v2>v3 0,3', 'v1>v2 1,4', 'v2>v3 1,4'],
      result: { objects: objectsOf('v3', 'v3', 'v3', 'v3', 'v3') },
    });
  });

  test('a chain stops at the desired version, and at a refusal', async () => {
    expect((await convert(['v1'], (_, objects) => moved(objects, 'v3'))).calls).toEqual(['v1>v2 0']);
    expect(await convert(['v1'], () => ({ refusal: 'no' }))).toEqual({ calls: ['v1>v2 0'], result: { refusal: 'no' } });
  });

  test('nothing runs if one version has no chain', async () => {
    const refusal = expect.stringContaining('No hook converts g/v9 to g/v3');
    expect(await convert(['v1', 'v9'])).toEqual({ calls: [], result: { refusal } });
  });

  test('a hook that loses an object, or leaves its version, is named', async () => {
    await expect(convert(['v1', 'v1'], (_, [one]) => moved([one], 'v2'))).rejects.toThrow(
      'v1>v2 was given 2 objects, and returned 1',
    );
    await expect(convert(['v2'], (_, objects) => ({ objects }))).rejects.toThrow('v2>v3 must set the apiVersion');
  });
});

describe('response files', () => {
  const patched = (patch: string) => JSON.stringify({ allowed: true, patch: Buffer.from(patch).toString('base64') });
  const EXACT = '[{"op":"add","path":"/é","value":9007199254740993}]';

  test.each([
    ['{"allowed":true,"message":"dropped","warnings":["w"]}', { warnings: ['w'] }],
    ['{"allowed":false,"message":"no","warnings":["w"],"patch":"AAAA"}', { denial: 'no', warnings: ['w'] }],
    ['{}', { denial: '' }],
    ['{"Allowed":true,"patch":null}', {}],
    [' {"message":"né"}\n{"allowed":true} and more', { denial: 'né' }],
    [patched(EXACT), { patch: EXACT }],
    [patched(EXACT).replace(/(patch":"....)/, '$1\\n'), { patch: EXACT }],
    [patched('[]'), {}],
    [patched('\n'), {}],
  ])('reads %s', (content, verdict) => {
    expect(parseAdmissionResponse(content, 'R')).toEqual(verdict);
  });

  test.each([
    ['', 'is empty'],
    [' \n', 'is empty'],
    ['hunter2', 'is no JSON object'],
    ['"hunter2"', 'is no JSON object'],
    ['{"allowed":false,"message":"a "hunter2" b"}', 'is no JSON object'],
    ['{"allowed":true,"message":"hunter2', 'is no JSON object'],
    ['{"allowed":"hunter2"}', 'allowed: must be true or false'],
    ['{"allowed":true,"warnings":"hunter2"}', 'warnings: must be a list'],
    ['{"allowed":true,"patch":["hunter2"]}', 'patch: must be text'],
    ['{"allowed":true,"patch":"[hunter2]"}', 'patch: is not base64'],
    [patched('[hunter2]'), 'patch: must be the base64 of a JSON array'],
    [patched('[{"op":"hunter2","path":"/a"}]'), 'patch.0.op: must be add,'],
    [patched('[{"op":"remove","path":"hunter2"}]'), 'patch.0.path: must start with "/"'],
    [patched('[{"op":"add","path":"/hunter2"}]'), 'patch.0.value: '],
  ])('refuses %j, and does not quote it', (content, message) => {
    const parse = () => parseAdmissionResponse(content, 'R');
    expect(parse).toThrow(message);
    expect(parse).not.toThrow('hunter2');
  });

  test('converted objects stay exact', () => {
    const objects = '[{"z":9223372036854775807,"__proto__":{"a":null},"a":[0.5]}]';
    const converted = parseConversionResponse(`{"convertedObjects":${objects}}\n{}`, 'R');
    expect(exactJson(converted)).toBe(`{"objects":${objects}}`);
    expect(parseConversionResponse('{"failedMessage":"no","convertedObjects":[]}', 'R')).toEqual({ refusal: 'no' });
    expect(() => parseConversionResponse('{}', 'R')).toThrow('has neither');
    expect(() => parseConversionResponse('{"convertedObjects":[1]}', 'R')).toThrow('.0: must be an object');
  });
});
