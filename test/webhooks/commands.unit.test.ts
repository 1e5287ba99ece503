import { describe, expect, test } from 'vitest';
import { conditionsOf } from '../../cli/audit/conditions.ts';
import { auditableRules, auditedResources, passesNamespaceSelector } from '../../cli/audit/matching.ts';
import { choosePolicies } from '../../cli/audit/policies.ts';
import { webhooksVerdict } from '../../cli/doctor/webhooks.ts';
import { problemsOf } from '../../cli/operate/status/problems.ts';
import { webhookReports } from '../../cli/operate/status/webhooks.ts';
import { planRevision } from '../../core/contract/webhook-plan.ts';
import { readCloudWatch } from '../../watcher/telemetry/aws-families.ts';

const webhooks = [{ type: 'validating', name: 'guard.hookline.dev' }];
const manifest = {
  functions: [
    { name: 'greet', hooks: [{ name: 'greet' }] },
    { name: 'guard', hooks: [{ name: 'guard', file: 'functions/guard.ts', webhooks }] },
  ],
};

describe('audit', () => {
  const resource = (apiVersion, plural, namespaced = true, verbs = ['create', 'update']) => ({
    apiVersion,
    plural,
    namespaced,
    verbs,
  });
  const served = [
    resource('v1', 'pods'),
    resource('v1', 'nodes', false),
    resource('autoscaling/v2', 'scalers'),
    resource('autoscaling/v1', 'scalers'),
    resource('coordination.k8s.io/v1', 'leases'),
    resource('metrics.k8s.io/v1beta1', 'pods', true, []),
  ];
  test.each([
    [{}, 'CREATE v1 pods, CREATE v1 nodes, CREATE autoscaling/v2 scalers'],
    [{ scope: 'Cluster', operations: ['UPDATE', 'DELETE'] }, 'UPDATE v1 nodes'],
    [{ apiGroups: ['autoscaling'], apiVersions: ['v1'] }, 'CREATE autoscaling/v1 scalers'],
    [{ resources: ['pods/*'] }, 'CREATE v1 pods'],
    [{ resources: ['pods/exec', '*/scale'] }, ''],
    [{ operations: ['DELETE', 'CONNECT'] }, ''],
  ])('resolves the rule %j', (fields, expected) => {
    const rules = [{ apiGroups: ['*'], apiVersions: ['*'], resources: ['*'], operations: ['*'], ...fields }];
    const audited = auditedResources(auditableRules({ rules }), served);
    expect(audited.map(({ operation, apiVersion, plural }) => `${operation} ${apiVersion} ${plural}`).join(', ')).toBe(
      expected,
    );
  });

  test('judges a Namespace by its own name, and passes other objects that are in none', () => {
    const passes = (kind, name) =>
      passesNamespaceSelector(
        { namespaces: ['shop', 'kube-system'] },
        { apiVersion: 'v1', kind, metadata: { name } },
        { exempt: ['kube-system'] },
      );
    expect(['shop', 'other', 'kube-system'].map((name) => passes('Namespace', name))).toEqual([true, false, false]);
    expect(passes('Node', 'other')).toBe(true);
  });

  test('evaluates conditions as the API server does', () => {
    const request = { operation: 'CREATE', object: { n: 2, big: 2n ** 53n + 1n, constructor: 0.5 }, oldObject: null };
    const hold = (...expressions) =>
      conditionsOf({ matchConditions: expressions.map((expression) => ({ name: 'c', expression })) }).hold(request);
    expect(hold('object.n + 1 == 3', 'object.big == 9007199254740993', 'object.constructor < 1.0')).toBe(true);
    expect(hold('oldObject == null', 'request.operation == "CREATE"', '!has(request.namespace)')).toBe(true);
    expect(hold('object.missing == 1', 'false')).toBe(false);
    expect(() => hold('object.missing == 1', 'true')).toThrow('The condition c fails: No such key: missing');
  });

  test('finds a policy by its file, and suggests a name', () => {
    expect(choosePolicies(manifest, './functions/guard.ts')).toMatchObject([{ webhook: webhooks[0] }]);
    expect(() => choosePolicies(manifest, 'gaurd')).toThrow('Did you mean guard?');
  });
});

test.each([
  ['serving', []],
  ['waiting', []],
  ['starting', ['The webhooks of guard are starting']],
  ['broken', ['The webhooks of guard are broken']],
  [undefined, ['The webhooks of guard are in an unknown state: No listener has reported on them']],
])('status judges webhooks that are %s', (health, messages) => {
  const reports = webhookReports(manifest, health && { functions: [{ name: 'guard', health }] });
  const observed = { webhooks: reports, queues: [], retainedQueues: [], deadLetters: { count: 0 }, unread: [] };
  const problems = problemsOf(observed, 0).filter(({ code }) => code === 'webhook-broken');
  expect(problems.map(({ message }) => message)).toEqual(messages);
});

describe('doctor', () => {
  const verdictOf = (reason, plan = planRevision('{}')) => {
    const status = { version: 1, plan, functions: [{ name: 'guard', health: 'broken', reason }] };
    return webhooksVerdict(
      { 'plan.json': '{}', 'status.json': JSON.stringify(status) },
      { prefix: 'p', namespace: 'n' },
    );
  };
  test.each([
    ['context deadline exceeded', /port 9443[^]*networkpolicies[^]*overlay[^]*endpoint for lambda/],
    ['Address is not allowed', /^On EKS.*overlay.*$/],
    ['no endpoints available for service', /^No listener is ready/],
    ['the function could not be run', /^The Pods need a route to Lambda/],
  ])('has advice for "%s"', (cause, fix) => {
    expect(verdictOf(`The API server cannot reach it: ${cause}`).fix).toMatch(fix);
  });

  test("does not believe the status of an earlier deploy's plan", () => {
    expect(verdictOf('', 'earlier')).toMatchObject({
      status: 'failed',
      fix: 'kubectl -n n logs deployment/p-watcher -c listener',
    });
  });
});

test('Prometheus gets the counts of reviews, only for functions that have webhooks', async () => {
  const isDenials = ({ MetricName, Dimensions }) =>
    MetricName === 'ReviewDenials' &&
    Dimensions.map(({ Name, Value }) => `${Name}=${Value}`).join() === 'Deployment=d,Function=guard';
  const cloudWatch = {
    send: async ({ input }) => ({
      MetricDataResults: input.MetricDataQueries.map(({ Id, MetricStat }) => ({
        Id,
        Values: isDenials(MetricStat.Metric) ? [2, 3] : [],
      })),
    }),
  };
  const familiesOf = async (functions) => {
    const { families } = await readCloudWatch(cloudWatch, { deployment: 'd', manifest: { functions }, queueUrls: {} });
    return Object.fromEntries(
      families.filter(({ name }) => name.startsWith('webhook')).map(({ name, samples }) => [name, samples]),
    );
  };
  expect(await familiesOf(manifest.functions)).toMatchObject({
    webhook_recent_denials: [[{ function: 'guard' }, 5]],
    webhook_recent_failures: [[{ function: 'guard' }, 0]],
  });
  expect(await familiesOf(manifest.functions.slice(0, 1))).toEqual({});
});
