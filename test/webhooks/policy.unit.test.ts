import jsonPatch from 'fast-json-patch';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { defineAdmission, deny } from 'hookline';
import { runAdmission } from 'hookline/testing';
import { formatFault, type ProjectError } from '../../compiler/faults.ts';
import { compileAdmission } from '../../engines/webhooks/build/admission-compile.ts';
import { patchBetween } from '../../engines/webhooks/common/admission-patch.ts';
import { webhookFaults, webhookWarnings } from '../../project/webhooks.ts';
import { functionWith, webhook } from './specs.ts';

const PODS = { apiVersion: 'v1', kind: 'Pod' } as const;
const code = { $opaque: 'function' };

function compile(exported: object) {
  const loaded = {
    file: 'functions/p.ts',
    exported,
    code: '',
    shipped: { code: '', sourceMap: '', packages: [] },
    inputs: [],
    resources: [],
  };
  return compileAdmission(loaded as never, 'p', { defaults: { timeout: 300 } } as never);
}

describe('a declaration', () => {
  test('becomes a mutating webhook that skips deletions, and a validating one', async () => {
    const declared = { for: PODS, operations: ['create', 'delete'], runOn: 'cluster', mutate: code, validate: code };
    const [{ spec }] = (await compile(declared)).functions;
    const shared = { name: 'p.hookline.dev', failurePolicy: 'Fail', timeoutSeconds: 10 };
    expect(spec.hooks[0].webhooks).toMatchObject([
      { ...shared, type: 'mutating', rules: [{ apiGroups: [''], resources: ['pods'], operations: ['CREATE'] }] },
      { ...shared, type: 'validating', rules: [{ operations: ['CREATE', 'DELETE'] }] },
    ]);
    expect([spec.rules, spec.pod?.replicas]).toEqual([[], 2]);
  });

  test.for([
    [{ validate: undefined }, 'validate: is missing: add validate'],
    [{ failurePolicy: 'Fail' }, 'failurePolicy: must be "fail" or "ignore", not "Fail"'],
    [{ timeout: '1m' }, 'timeout: must be whole seconds from 1 to 30'],
    [{ labels: 'size>3' }, 'labels: a webhook cannot compare "size" with < or >'],
    [{ mutate: code, operations: ['delete'] }, 'mutate: is never called for a deletion'],
    [{ for: { apiVersion: 'v1', kind: 'Node' }, namespaces: ['a'] }, 'namespaces: a Node is not in a namespace'],
    [{ retry: { attempts: 2 } }, 'retry: is not a field'],
  ])('with %j is refused', async ([own, message]) => {
    const { faults } = (await compile({ for: PODS, validate: code, ...own }).catch((error) => error)) as ProjectError;
    expect(faults.map(formatFault)).toEqual([expect.stringContaining(`functions/p.ts: ${message}`)]);
  });
});

describe('the build', () => {
  test('refuses conditions that the API server would, and two converters of one CRD', () => {
    const matchConditions = ['a', 'a', 'not valid', 'hookline.dev/deploy'].map((name) => ({
      name,
      expression: 'true',
    }));
    const converts = [{ type: 'conversion', name: 'as.example.com' } as const];
    const functions = [
      functionWith('p', [webhook({ matchConditions })]),
      functionWith('a', converts),
      functionWith('b', converts),
    ];
    expect(webhookFaults(functions).map(formatFault)).toEqual([
      expect.stringContaining('matchConditions[1].name: is used twice'),
      expect.stringContaining('matchConditions[2].name: must be up to 63 letters'),
      expect.stringContaining('matchConditions[3].name: starts with "hookline.dev/"'),
      expect.stringContaining('functions/b.ts: converts as.example.com, and so does functions/a.ts'),
    ]);
  });

  test('warns of what is never reviewed', () => {
    const functions = [functionWith('p', [webhook({ namespaces: ['kube-system', 'cni', 'shop'] })])];
    expect(webhookWarnings(functions, ['cni']).map(({ message }) => message.split(' is ')[0])).toEqual([
      'nothing in the namespace kube-system',
      'nothing in the namespace cni',
    ]);
  });
});

test('the patch between two values turns the one into the other', () => {
  const { tree } = fc.letrec((tie) => ({
    tree: fc.dictionary(fc.constantFrom('a', 'b/c', '~0', '', '0'), tie('value'), { noNullPrototype: true }),
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, 1, 'x', true),
      fc.array(tie('value'), { maxLength: 2 }),
      tie('tree'),
    ),
  }));
  const property = fc.property(tree, tree, (before, after) => {
    expect(
      jsonPatch.applyPatch(structuredClone(before), patchBetween(before, after) as never, true).newDocument,
    ).toEqual(after);
    expect(patchBetween(before, structuredClone(before))).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

describe('runAdmission', () => {
  const policy = defineAdmission({
    for: PODS,
    mutate: (pod) => void ((pod.metadata.labels ??= {}).checked = 'yes'),
    validate(pod, { request, warn }) {
      warn(`${request.operation} ${pod.metadata.labels!.checked}`);
      if (!pod.metadata.labels?.team) return deny(`${request.userInfo.username}: add a team`);
    },
  });
  const bare = { metadata: { name: 'a' } };

  test('validates what it has mutated', async () => {
    expect(await runAdmission(policy, { metadata: { labels: { team: 'a' } } }, { oldObject: bare })).toMatchObject({
      allowed: true,
      warnings: ['UPDATE yes'],
      object: { kind: 'Pod', metadata: { labels: { team: 'a', checked: 'yes' } } },
    });
    expect(await runAdmission(policy, bare)).toMatchObject({ allowed: false, denial: 'test: add a team' });
    expect(await runAdmission({ ...policy, enforce: false }, bare)).toMatchObject({
      allowed: true,
      denial: 'test: add a team',
    });
  });

  test('takes a thrown denial, and refuses results that would silently allow', async () => {
    const thrown = () => Promise.reject(deny('no'));
    expect(await runAdmission({ for: PODS, validate: thrown }, bare)).toMatchObject({ denial: 'no' });
    await expect(runAdmission({ for: PODS, validate: () => 'no' } as never, bare)).rejects.toThrow(
      'must return nothing, or deny',
    );
    await expect(runAdmission({ for: PODS, mutate: (pod) => ({ ...pod }) } as never, bare)).rejects.toThrow(
      'edit the object in place',
    );
  });
});
