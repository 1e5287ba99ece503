import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { NestedStack, Stack } from 'aws-cdk-lib';
import { PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { AwsSolutionsChecks } from 'cdk-nag';
import { beforeAll, describe, expect, test } from 'vitest';
import { functionServiceAccountName, workerDeploymentName } from '../../core/cluster-objects/names.ts';
import { deliverySettings } from '../../core/contract/delivery-settings.ts';
import { Hookline, loadProject } from '../../infra/index.ts';
import { stackNameOf } from '../../infra/stack-name.ts';
import { StandardStack } from '../../infra/stack-settings.ts';
import { installCondaPackages } from '../../local/programs/conda.ts';
import { createProject } from '../support/project.ts';
import {
  cdkSynth,
  CHECKOUT,
  dashboardOf,
  dependenciesOf,
  readAssembly,
  readJson,
  resourcesOf,
  run,
  templateFiles,
} from './support/assembly.ts';
import { idleHandler, MEASURE } from './support/scenario.ts';
import { runStandardApp, testApp } from './support/synth.ts';

const EKS = { type: 'eks', name: 'prod' };
const NETWORK = { subnetIds: ['subnet-0a1b2c3d'], securityGroupIds: ['sg-0a1b2c3d'] };
const OIDC = 'arn:aws:iam::111122223333:oidc-provider/oidc.example.com/edge';
const KEY = 'arn:aws:kms:eu-west-1:111122223333:key/0a1b2c3d';
const PROXY = { url: 'http://proxy.example.com:3128', noProxy: ['.example.com'] };
const REVIEWED = {
  kmsKeyArn: KEY,
  logRetentionDays: 400,
  lambda: { tmpMb: 2048, architecture: 'arm64', tracing: true },
  proxy: PROXY,
  watcher: { priorityClassName: 'high', imagePullSecrets: [{ name: 'mirror' }], metricsFrom: ['monitoring'] },
};
const VARIANTS = {
  // Its name is long enough for every queue to need one of its own.
  ['Reviewed'.padEnd(40, 'x')]: { cluster: EKS, ...REVIEWED },
  ['EksLong'.padEnd(40, 'x')]: { cluster: EKS },
  Rotating: { cluster: { type: 'external', keyVersions: [2, 1] }, ...REVIEWED },
  Eks: { cluster: EKS },
  Private: { cluster: EKS, network: NETWORK, alarms: { email: 'oncall@example.com' } },
  Key: { cluster: { type: 'external' } },
  Oidc: { cluster: { type: 'external', oidcProviderArn: OIDC }, network: NETWORK },
};
/** These have three handlers. One is enough for the others. */
const WITH_THREE = ['Eks', 'Private', 'Rotating'];
/** CloudFormation would replace this if it were in a template. */
const REFERENCE = '{{resolve:ssm:name}}';
let project, single, app, dir, eks;

beforeAll(async () => {
  const files = {
    'functions/measure.ts': MEASURE,
    'functions/a-b.ts': idleHandler(),
    'functions/ab.ts': idleHandler(),
  };
  project = await loadProject((await createProject(files)).dir);
  app = testApp();
  single = withHandlers(['measure']);
  for (const [name, props] of Object.entries(VARIANTS)) {
    new Hookline(new Stack(app, name), 'Hookline', { project: WITH_THREE.includes(name) ? project : single, ...props });
  }
  const inCluster = idleHandler().replace('run() {}', "runOn: 'cluster', run() {}");
  const withWorker = await loadProject((await createProject({ 'functions/long.ts': inCluster })).dir);
  for (const name of ['Eks', 'Key', 'Oidc']) {
    new Hookline(new Stack(app, `${name}Worker`), 'Hookline', { project: withWorker, ...VARIANTS[name] });
  }
  new Hookline(new Stack(app, 'ReviewedWorker'), 'Hookline', { project: withWorker, cluster: EKS, ...REVIEWED });
  const withInboxes = await loadProject(
    (
      await createProject({
        'functions/nodes.ts':
          "export default { for: { apiVersion: 'v1', kind: 'Node' }, reconcile: (_, { store }) => store.get('a') };",
        'hookline.config.ts':
          "export default { environment: { spot: { LEVEL: 'debug', TOKEN: { secret: 'prod/chat', field: 'token' } } } };",
        'functions/spot.ts':
          "export default { on: { warning: { eventBridge: { source: ['aws.ec2'] }, bus: 'ops' } }, run() {} };",
      })
    ).dir,
  );
  new Hookline(new Stack(app, 'Inboxes'), 'Hookline', { project: withInboxes, cluster: EKS, ...REVIEWED });
  const policy = (more: string) => `export default { for: { apiVersion: 'v1', kind: 'Pod' }, ${more}, validate() {} };`;
  const policies = {
    'functions/guard.ts': policy(`matchConditions: [{ name: 'a', expression: "object.kind != '${REFERENCE}'" }]`),
    'functions/inside.ts': policy("runOn: 'cluster'"),
    'functions/plain.ts': idleHandler(),
  };
  const withWebhooks = await loadProject((await createProject(policies)).dir);
  for (const name of ['Eks', 'Key']) {
    new Hookline(new Stack(app, `${name}Webhooks`), 'Hookline', { project: withWebhooks, ...VARIANTS[name] });
  }
  dir = app.synth().directory;
  eks = readAssembly(dir, 'Eks');
});

/** The project with these handlers, each a copy of `measure`. */
function withHandlers(names: string[]) {
  const { manifest, functionDirs } = project.build;
  const measure = manifest.functions.find(({ name }) => name === 'measure');
  const build = {
    ...project.build,
    manifest: { ...manifest, functions: names.map((name) => ({ ...measure, name })) },
    functionDirs: Object.fromEntries(names.map((name) => [name, functionDirs.measure])),
  };
  return { ...project, build };
}

function waitsFor(template, id: string): string[] {
  return [...new Set(dependenciesOf(template, id).flatMap((other) => [other, ...waitsFor(template, other)]))];
}

describe('linters', () => {
  test('cdk-nag has no finding that is not acknowledged, and would report one', () => {
    expect(new AwsSolutionsChecks().validateScope(app).violations).toEqual([]);

    const stack = new Stack(testApp(), 'Own');
    const hookline = new Hookline(stack, 'Hookline', { project: single, cluster: EKS });
    hookline.function('measure').lambda.addToRolePolicy(new PolicyStatement({ actions: ['sqs:*'], resources: ['*'] }));
    const found = new AwsSolutionsChecks().validateScope(stack).violations.map(({ ruleName }) => ruleName);
    expect(found).toContain('AwsSolutions-IAM5[Action::sqs:*]');
  });

  test('cfn-lint has no finding, and would report one', { timeout: 600_000 }, async () => {
    const python = join(await installCondaPackages(['cfn-lint=1.47.1']), 'python');
    const broken = join(dir, 'broken.json');
    writeFileSync(broken, JSON.stringify(eks.parent).replace('"FifoQueue"', '"FifoQueu"'));
    // The templates of the handlers a-b and ab differ from measure's only in their names.
    const distinct = templateFiles(dir).filter((name) => !name.includes('Functionsab'));
    const files = [broken, ...distinct.map((name) => join(dir, name))];
    // conda-forge's launcher is broken. W3005 is a redundant DependsOn, which CDK puts on every Lambda.
    const lint = ['-c', 'from cfnlint.runner import main; main()', '--format', 'json', '--ignore-checks', 'W3005'];
    const findings = JSON.parse((await run(python, [...lint, '--template', ...files])).stdout);
    expect(findings.filter(({ Filename }) => !Filename.endsWith('broken.json'))).toEqual([]);
    expect(findings.map(({ Rule }) => Rule.Id)).toContain('E3002');
  });
});

describe('what holds events', () => {
  // A changed id replaces the resource in every deployed stack.
  test('keeps its logical id', () => {
    const ids = (template, type: string) => resourcesOf(template, type).map(({ id }) => id);
    expect(ids(eks.parent, 'AWS::SQS::Queue')).toEqual(['HooklineDeadLetters659054E3']);
    expect(ids(eks.parent, 'AWS::S3::Bucket')).toEqual(['HooklineBucket897F086C']);
    expect(ids(eks.parent, 'Custom::HooklineObjects')).toEqual([
      'HooklineEksInstallerAccessBF400821',
      'HooklineEksInstallerWatcherF5762582',
    ]);
    expect(Object.keys(eks.nested)).toMatchInlineSnapshot(`
      [
        "FnABE2C60C0A",
        "FnAbD1AB1A7F",
        "FnMeasure1AF44BDF",
      ]
    `);
    for (const nested of Object.values(eks.nested)) expect(ids(nested, 'AWS::SQS::Queue')).toEqual(['Queue4A7E3555']);
  });

  test('is retained under a generated name, with its TLS-only policy', () => {
    const kept = [eks.parent, ...Object.values(eks.nested)]
      .flatMap((template) => Object.values(template.Resources))
      .filter(({ Type }) => /^AWS::(SQS|S3|Logs)::/.test(Type));
    expect(kept).toHaveLength(5 + 3 * 3);
    for (const { Type, Properties, ...policies } of kept) {
      expect(policies).toMatchObject({ DeletionPolicy: 'Retain', UpdateReplacePolicy: 'Retain' });
      expect(Object.keys(Properties).filter((key) => key.endsWith('Name'))).toEqual([]);
      if (Type.endsWith('Policy')) {
        const Condition = { Bool: { 'aws:SecureTransport': 'false' } };
        expect(Properties.PolicyDocument.Statement[0]).toMatchObject({ Effect: 'Deny', Condition });
      }
    }
  });
});

test('a function gets one event at a time, and its queue outwaits it', () => {
  const [nested] = Object.values(eks.nested);
  const properties = (type: string) => resourcesOf(nested, type)[0].Properties;
  expect(properties('AWS::Lambda::Function')).toMatchObject({
    Runtime: 'nodejs24.x',
    Timeout: 35,
    RecursiveLoop: 'Allow',
  });
  expect(properties('AWS::Lambda::Function')).not.toHaveProperty('ReservedConcurrentExecutions');
  expect(properties('AWS::SQS::Queue')).toMatchObject({
    FifoQueue: true,
    DeduplicationScope: 'messageGroup',
    FifoThroughputLimit: 'perMessageGroupId',
    SqsManagedSseEnabled: true,
    MaximumMessageSize: 1_048_576,
    MessageRetentionPeriod: 1_209_600,
    VisibilityTimeout: 65,
    RedrivePolicy: { maxReceiveCount: deliverySettings(project.build.manifest.functions[0]).maxReceiveCount },
  });
  expect(properties('AWS::Lambda::EventSourceMapping')).toMatchObject({
    BatchSize: 1,
    FunctionResponseTypes: ['ReportBatchItemFailures'],
    ScalingConfig: { MaximumConcurrency: 10 },
  });
});

test('the order is access entries, RBAC, functions, watcher', () => {
  const [access, watcher] = resourcesOf(eks.parent, 'Custom::HooklineObjects');
  const only = (template, type: string) => resourcesOf(template, type)[0].id;
  expect(waitsFor(eks.parent, access.id)).toContain(only(eks.parent, 'AWS::EKS::AccessEntry'));
  for (const [id, nested] of Object.entries(eks.nested)) {
    expect(waitsFor(eks.parent, id)).toContain(access.id);
    expect(waitsFor(nested, only(nested, 'AWS::Lambda::EventSourceMapping'))).toContain('AccessEntry');
    expect(waitsFor(eks.parent, watcher.id)).toContain(id);
  }
  expect(waitsFor(eks.parent, watcher.id)).toContain(only(eks.parent, 'AWS::EKS::PodIdentityAssociation'));
});

test('a network takes in every Lambda, the installer too, but not the one that answers for it', () => {
  const { parent, nested } = readAssembly(dir, 'Private');
  const lambdas = [parent, ...Object.values(nested)].flatMap((template) =>
    resourcesOf(template, 'AWS::Lambda::Function').filter(({ id }) => !id.includes('Responder')),
  );
  const expected = { SubnetIds: NETWORK.subnetIds, SecurityGroupIds: NETWORK.securityGroupIds };
  expect(lambdas.map(({ Properties }) => Properties.VpcConfig)).toEqual(Array(4).fill(expected));
  // Lambda refuses a function whose role cannot make network interfaces yet.
  for (const { DependsOn } of lambdas) expect(DependsOn).toContainEqual(expect.stringContaining('RoleNetwork'));
});

const templatesOf = (name: string) => {
  const { parent, nested } = readAssembly(dir, name);
  return [parent, ...Object.values(nested)];
};
const propertiesOf = (name: string, type: string) =>
  templatesOf(name).flatMap((template) => resourcesOf(template, type).map(({ Properties }) => Properties));
const statementsOf = (template) =>
  resourcesOf(template, 'AWS::IAM::Policy').flatMap(({ Properties }) => Properties.PolicyDocument.Statement);

test("a function alone gets the variables and secrets that the project's configuration gives it", () => {
  const variables = propertiesOf('Inboxes', 'AWS::Lambda::Function').map(({ Environment }) => Environment?.Variables);
  expect(variables.filter((each) => each?.LEVEL)).toMatchObject([{ HOOKLINE_SECRET_TOKEN: 'prod/chat#token' }]);
  const statements = templatesOf('Inboxes').flatMap(statementsOf);
  expect(statements.filter(({ Resource }) => JSON.stringify(Resource).includes('prod/chat'))).toMatchObject([
    { Action: 'secretsmanager:GetSecretValue' },
  ]);
});

/** The Deployments and their policies, with `ref` for each value that CloudFormation fills in. */
function workloadsOf(name: string) {
  const [, parts] = propertiesOf(name, 'Custom::HooklineObjects').at(-1).LateObjects['Fn::Join'];
  return JSON.parse(parts.map((part) => (typeof part === 'string' ? part : 'ref')).join(''));
}

describe('by default', () => {
  test('the alarms can publish to an encrypted topic, and say when they are over', () => {
    const [{ id, Properties }] = resourcesOf(eks.parent, 'AWS::KMS::Key');
    expect(propertiesOf('Eks', 'AWS::SNS::Topic')[0].KmsMasterKeyId).toEqual({ 'Fn::GetAtt': [id, 'Arn'] });
    expect(Properties.KeyPolicy.Statement.at(-1)).toMatchObject({
      Principal: { Service: 'cloudwatch.amazonaws.com' },
      Action: ['kms:Decrypt', 'kms:GenerateDataKey*'],
    });
    const alarms = propertiesOf('Eks', 'AWS::CloudWatch::Alarm');
    expect(alarms.length).toBeGreaterThan(10);
    for (const { AlarmActions, OKActions } of alarms)
      expect([OKActions, AlarmActions.length]).toEqual([AlarmActions, 1]);
  });

  test('the heartbeat alarm comes after the watcher', () => {
    const { id } = resourcesOf(eks.parent, 'AWS::CloudWatch::Alarm').find((alarm) => alarm.id.includes('Heartbeat'));
    expect(waitsFor(eks.parent, id)).toContain(resourcesOf(eks.parent, 'Custom::HooklineObjects').at(-1).id);
  });

  test('the bucket keeps old versions, but not for ever', () => {
    const [{ VersioningConfiguration, LifecycleConfiguration }] = propertiesOf('Eks', 'AWS::S3::Bucket');
    expect(VersioningConfiguration).toEqual({ Status: 'Enabled' });
    expect(LifecycleConfiguration.Rules.find(({ Prefix }) => !Prefix)).toMatchObject({
      NoncurrentVersionExpiration: { NoncurrentDays: 7 },
      ExpiredObjectDeleteMarker: true,
    });
  });

  test('a handler may list the bucket, so that S3 says 404 for expired data', () => {
    expect(statementsOf(Object.values(eks.nested)[0]).map(({ Action }) => Action)).toContain('s3:ListBucket');
  });

  test('the pods have a pinned image, a request of half their limit, and one open port between them', () => {
    const ofKind = (kind: string) => workloadsOf('EksWorker').filter((object) => object.kind === kind);
    const pods = ofKind('Deployment').map(({ spec }) => spec.template);
    const containers = pods.map(({ spec }) => spec.containers[0]);
    for (const { image } of containers) expect(image).toMatch(/@sha256:[0-9a-f]{64}$/);
    expect(containers.map(({ resources }) => [resources.requests.memory, resources.limits.memory])).toEqual([
      ['960Mi', '1920Mi'],
      ['256Mi', '512Mi'],
    ]);
    const [ofWorker, ofWatcher] = pods.map(({ metadata }) => ({ matchLabels: metadata.labels }));
    const ingress = [{ from: [{ namespaceSelector: {} }], ports: [{ port: 8080 }] }];
    expect(ofKind('NetworkPolicy').map(({ spec }) => spec)).toEqual([
      { podSelector: ofWorker, policyTypes: ['Ingress'] },
      { podSelector: ofWatcher, policyTypes: ['Ingress'], ingress },
    ]);
  });
});

describe('as settings', () => {
  test.each([
    ['AWS::SQS::Queue', { KmsMasterKeyId: KEY }],
    ['AWS::SNS::Topic', { KmsMasterKeyId: KEY }],
    ['AWS::Logs::LogGroup', { KmsKeyId: KEY, RetentionInDays: 400 }],
    ['AWS::Lambda::Function', { KmsKeyArn: KEY }],
    ['AWS::SecretsManager::Secret', { KmsKeyId: KEY }],
  ])('every %s has %j', (type, expected) => {
    const all = [Object.keys(VARIANTS)[0], 'Rotating', 'ReviewedWorker'].flatMap((name) => propertiesOf(name, type));
    expect(all.length).toBeGreaterThan(2);
    expect(all).toMatchObject(all.map(() => expected));
  });

  test("the customer's key is the only one, and all who touch the data may use it", () => {
    expect(propertiesOf('Rotating', 'AWS::KMS::Key')).toEqual([]);
    expect(JSON.stringify(propertiesOf('Rotating', 'AWS::S3::Bucket')[0].BucketEncryption)).toContain(KEY);
    const grants = (name: string) =>
      templatesOf(name).map((template) => statementsOf(template).filter(({ Resource }) => Resource === KEY).length);
    // The watcher and the sender role, then each function.
    expect([grants('Rotating'), grants('ReviewedWorker')]).toEqual([
      [2, 1, 1, 1],
      [2, 1],
    ]);
  });

  test('handlers get /tmp, arm64, tracing and the proxy', () => {
    const [lambda] = propertiesOf('Rotating', 'AWS::Lambda::Function');
    expect(lambda).toMatchObject({
      EphemeralStorage: { Size: 2048 },
      Architectures: ['arm64'],
      TracingConfig: { Mode: 'Active' },
      Environment: { Variables: { HTTPS_PROXY: PROXY.url, no_proxy: 'localhost,127.0.0.1,::1,.example.com' } },
    });
    expect(statementsOf(templatesOf('Rotating')[1]).flatMap(({ Action }) => Action)).toContain('xray:PutTraceSegments');
  });

  test('the pods get the pull secret and the proxy, which they bypass inside the cluster', () => {
    const objects = workloadsOf('ReviewedWorker');
    const pods = objects.filter(({ kind }) => kind === 'Deployment').map(({ spec }) => spec.template.spec);
    expect(pods.map(({ priorityClassName }) => priorityClassName)).toEqual([undefined, 'high']);
    for (const { imagePullSecrets, containers } of pods) {
      expect(imagePullSecrets).toEqual([{ name: 'mirror' }]);
      const env = Object.fromEntries(containers[0].env.map(({ name, value }) => [name, value]));
      expect(env.HTTPS_PROXY).toBe(PROXY.url);
      expect(env.NO_PROXY.split(',')).toEqual(
        expect.arrayContaining(['$(KUBERNETES_SERVICE_HOST)', '169.254.170.23', '.example.com']),
      );
    }
    const [{ from }] = objects.findLast(({ kind }) => kind === 'NetworkPolicy').spec.ingress;
    expect(from[0].namespaceSelector.matchExpressions[0].values).toEqual(['monitoring']);
  });

  test('a rotation keeps the first key, and stores the second', () => {
    const keys = (name: string) => resourcesOf(templatesOf(name)[0], 'AWS::IAM::AccessKey').map(({ id }) => id);
    const [first, second] = keys('Rotating');
    expect(keys('Key')).toEqual([first]);
    const stored = JSON.stringify(propertiesOf('Rotating', 'AWS::SecretsManager::Secret')[0].SecretString);
    expect([stored.includes(first), stored.includes(second)]).toEqual([false, true]);
  });
});

describe("a Lambda's environment", () => {
  function synthesize(variables: Record<string, string>, variant = VARIANTS.Key) {
    const stack = new Stack(testApp(), 'Own');
    const { lambda } = new Hookline(stack, 'Hookline', { project: single, ...variant }).function('measure');
    for (const [name, value] of Object.entries(variables)) lambda.addEnvironment(name, value);
    return stack.node.root.synth().stacks[0].messages.map(({ entry }) => entry.data);
  }

  test('past 4 KB is refused, in bytes, with the largest variables', () => {
    expect(() => synthesize({ RULES: 'é'.repeat(2050) })).toThrow(
      /of measure take at least 4\d+ bytes.*RULES \(4100\)/,
    );
  });

  test("holds the cluster's CA on EKS", () => {
    expect(() => synthesize({ RULES: 'x'.repeat(2600) }, VARIANTS.Eks)).toThrow('HOOKLINE_EKS_CA (1600)');
  });

  test('that only the deploy can measure gets a warning when it is close', () => {
    expect(synthesize({ RULES: 'x'.repeat(3700) })).toEqual([expect.stringContaining('of measure may take up to')]);
    expect(synthesize({ RULES: 'x'.repeat(3000) })).toEqual([]);
  });
});

test('a role that the app lets send to a queue is exempt from its denial', () => {
  const stack = new Stack(testApp(), 'Own');
  const { queue } = new Hookline(stack, 'Hookline', { project: single, ...VARIANTS.Key }).function('measure');
  queue.grantSendMessages(new Role(stack, 'Mine', { assumedBy: new ServicePrincipal('ecs-tasks.amazonaws.com') }));
  const { parent, nested } = readAssembly(stack.node.root.synth().directory, 'Own');
  const { Tags } = resourcesOf(parent, 'AWS::IAM::Role').find(({ id }) => id.startsWith('Mine')).Properties;
  expect(Tags).toEqual([{ Key: 'hookline:sender', Value: 'Own' }]);
  const [{ Properties }] = resourcesOf(nested.FnMeasure1AF44BDF, 'AWS::SQS::QueuePolicy');
  expect(Properties.PolicyDocument.Statement.at(-1)).toMatchObject({
    Effect: 'Deny',
    Condition: { StringNotEquals: { 'aws:PrincipalTag/hookline:sender': 'Own' } },
  });
});

test('two deployments share no name in a cluster', () => {
  const owners = (name: string) =>
    resourcesOf(readJson(dir, `${name}.template.json`), 'Custom::HooklineObjects').map((r) => r.Properties.Owner);
  expect(new Set([...owners('Eks'), ...owners('Private')]).size).toBe(4);
  // The names of objects in deployed clusters derive from this.
  expect(owners('Eks')).toMatchInlineSnapshot(`
    [
      "hookline-94ff7c9d",
      "hookline-94ff7c9d.watcher",
    ]
  `);
});

test("a user's own app, with the feature flags of `cdk init`, can grant a function more", () => {
  const own = testApp({ context: readJson(CHECKOUT, 'node_modules/aws-cdk-lib/recommended-feature-flags.json') });
  new Hookline(new Stack(own, 'Key'), 'Hookline', { project: single, ...VARIANTS.Key });
  const stack = new Stack(own, 'Own');
  const hookline = new Hookline(stack, 'Hookline', { project, cluster: EKS });
  const reports = new Bucket(stack, 'Reports');
  const { lambda } = hookline.function('measure');
  reports.grantPut(lambda);
  lambda.addEnvironment('REPORTS', reports.bucketName);

  const texts = Object.values(readAssembly(own.synth().directory, 'Own').nested).map((nested) =>
    JSON.stringify(nested),
  );
  expect(texts.filter((text) => text.includes('"REPORTS"') && text.includes('s3:PutObjectTagging'))).toHaveLength(1);
  expect(() => hookline.function('mesure')).toThrow('no function "mesure". It has: a-b, ab, measure');
});

test.each([
  [{ project: Promise.resolve() }, 'await loadProject'],
  [{ cluster: 'prod' }, "cluster must be { type: 'eks', name }"],
  [{ cluster: { type: 'eks', name: 'arn:aws:eks:eu-west-1:111122223333:cluster/prod' } }, 'after "cluster/"'],
  [{ cluster: { type: 'external', oidcProviderArn: 'https://oidc.example.com' } }, 'oidc-provider/ISSUER'],
  [{ namespace: 'Hook_line' }, 'namespace "Hook_line"'],
  [{ network: { subnetIds: [], securityGroupIds: ['sg-1'] } }, 'at least one id in subnetIds'],
  [{ watcher: { memoryMb: 1 } }, 'watcher.memoryMb'],
  [{ lambda: { tmpMb: 100 } }, 'lambda.tmpMb: must be a whole number of MB'],
  [{ kmsKeyArn: 'alias/mine' }, "kmsKeyArn: must be a key's ARN"],
  [{ proxy: { url: 'http://a:b@proxy' } }, 'proxy.url: must hold no user or password'],
  [{ watcher: { imag: 'node' } }, 'imag'],
  [{ alarms: { email: 'a@example.com, b@example.com' } }, 'alarms.email: must be one address'],
  [{ alarms: { runbookUrl: 'https://example.com/runbook#top' } }, 'alarms.runbookUrl'],
  [{ alarms: { topic: 'arn:aws:sns:eu-west-1:111122223333:pager' } }, 'Topic.fromTopicArn'],
])('refuses %j', (props, message) => {
  expect(() => new Hookline(new Stack(), 'Hookline', { project, cluster: EKS, ...props })).toThrow(message);
});

test('refuses a nested stack, and a second Hookline in one stack', () => {
  const stack = new Stack();
  const create = (scope, id: string) => new Hookline(scope, id, { project, cluster: EKS });
  expect(() => create(new NestedStack(stack, 'Nested'), 'Hookline')).toThrow('top-level stack');
  create(stack, 'First');
  expect(() => create(stack, 'Second')).toThrow('a stack of its own');
});

test('refuses a project that is not there', async () => {
  await expect(loadProject(join(dir, 'missing'))).rejects.toThrow(/missing is not a folder$/);
});

test('an inbox takes reports from its controller alone, and events from its own rules alone', () => {
  const [nodes, spot] = Object.values(readAssembly(dir, 'Inboxes').nested);
  const inboxOf = (template) => Object.entries(template.Resources).find(([id]) => /^Inbox[0-9A-F]+$/.test(id))?.[0];
  const statements = (template, type) =>
    resourcesOf(template, type).flatMap(({ Properties }) => Properties.PolicyDocument.Statement);
  const onInbox = (template, type) =>
    statements(template, type).filter(({ Resource }) => JSON.stringify(Resource).includes(inboxOf(template)));
  expect(onInbox(nodes, 'AWS::IAM::Policy')).toMatchObject([{ Action: 'sqs:SendMessage' }]);
  expect(onInbox(spot, 'AWS::IAM::Policy')).toEqual([]);

  const [ruleId, { Properties: rule }] = Object.entries(spot.Resources).find(
    ([, { Type }]) => Type === 'AWS::Events::Rule',
  );
  expect(rule).toMatchObject({ EventBusName: 'ops', EventPattern: { source: ['aws.ec2'] } });
  expect(onInbox(spot, 'AWS::SQS::QueuePolicy').filter(({ Principal }) => Principal.Service)).toMatchObject([
    { Condition: { ArnEquals: { 'aws:SourceArn': [{ 'Fn::GetAtt': [ruleId, 'Arn'] }] } } },
  ]);
  expect([nodes, spot].map((template) => JSON.stringify(template).includes('/store/'))).toEqual([true, false]);
  expect(Object.values(eks.nested).map(inboxOf)).toEqual([undefined, undefined, undefined]);
});

describe('webhooks', () => {
  const nestedOf = ({ nested }, name: string) => Object.entries(nested).find(([id]) => id.startsWith(`Fn${name}`));

  test.each(['Eks', 'Key'])('leave no trace in a stack without any: %s', (name) => {
    const { parent, nested } = readAssembly(dir, name);
    expect(JSON.stringify([parent, nested])).not.toMatch(/webhook|listener|retire|ReviewFailures|InvokeFunction/i);
  });

  test.each(['EksWebhooks', 'KeyWebhooks'])(
    'let the watcher invoke only their own Lambdas, and have alarms: %s',
    (name) => {
      const assembly = readAssembly(dir, name);
      const permissions = (of: string) => resourcesOf(nestedOf(assembly, of)[1], 'AWS::Lambda::Permission');
      expect(['Guard', 'Inside', 'Plain'].map((of) => permissions(of).length)).toEqual([1, 0, 0]);
      expect(JSON.stringify(permissions('Guard')[0].Properties.Principal)).toMatch(/Watcher(Role|User)/);
      expect(JSON.stringify(assembly.parent)).not.toContain('InvokeFunction');
      const metrics = resourcesOf(assembly.parent, 'AWS::CloudWatch::Alarm').map(
        ({ Properties }) => Properties.MetricName,
      );
      expect(metrics).toEqual(expect.arrayContaining(['ReviewFailures', 'WebhooksBroken']));
      expect(JSON.stringify(dashboardOf(assembly.parent))).toContain('{Hookline,Deployment,Function} MetricName');
    },
  );

  test("on EKS keep users' text out of the template, and are removed before the functions", () => {
    const { parent, nested, assetPath } = readAssembly(dir, 'EksWebhooks');
    const { id, Properties } = resourcesOf(parent, 'Custom::HooklineObjects').at(-1);
    expect(JSON.stringify([parent, nested])).not.toMatch(/resolve:ssm:name|HooklineRetirement/);
    expect(JSON.stringify(readJson(assetPath(Properties.ObjectsKey)))).toContain(REFERENCE);
    expect(Object.keys(Properties.Lambdas)).toEqual(['guard']);
    expect(waitsFor(parent, id)).toEqual(expect.arrayContaining(Object.keys(nested)));
  });

  test.each(['Guard', 'Inside'])(
    "elsewhere are retired before all else of %s, and before the watcher's key",
    (name) => {
      const assembly = readAssembly(dir, 'KeyWebhooks');
      const [stackId, template] = nestedOf(assembly, name);
      const [{ id }] = resourcesOf(template, 'Custom::HooklineRetirement');
      const others = Object.keys(template.Resources).filter(
        (other) => other !== id && !/Alarm|CDKMetadata/.test(other),
      );
      expect(waitsFor(template, id).sort()).toEqual(others.sort());
      const ofWatcher = Object.keys(assembly.parent.Resources).filter((other) => other.includes('ExternalWatcher'));
      expect(ofWatcher.join()).toContain('WatcherKey');
      expect(waitsFor(assembly.parent, stackId)).toEqual(expect.arrayContaining(ofWatcher));
    },
  );
});

describe('cdk synth', () => {
  test('of the checkout passes the validator that CDK has built in', async () => {
    const { code, stderr } = await cdkSynth({ cluster: 'prod' }, { CDK_VALIDATION: 'true' });
    expect(stderr).toMatch(/Stack Hookline-prod: \d+ functions for the EKS cluster prod\./);
    // The tests are offline, so jq cannot be downloaded.
    expect(stderr).not.toMatch(/^WARNING (?!Hooks get a slow stand-in for jq)/m);
    expect(code, stderr).toBe(0);
  });

  test('with no cluster and no functions says what it made, and applies the stack-wide settings', async () => {
    const settings = { tags: 'team=platform', permissionsBoundary: 'Boundary', terminationProtection: 'true' };
    const { code, stderr, dir: out } = await runStandardApp({ project: (await createProject()).dir, ...settings });
    expect(stderr).toContain('Stack Hookline: 0 functions for an EKS cluster that is not named yet');
    expect(code).toBe(0);
    expect(readJson(out, 'Hookline.template.json').Parameters.ClusterName).not.toHaveProperty('Default');
    const { properties } = readJson(out, 'manifest.json').artifacts.Hookline;
    expect(properties).toMatchObject({ terminationProtection: true, tags: { team: 'platform' } });
    const roles = resourcesOf(readJson(out, 'Hookline.template.json'), 'AWS::IAM::Role');
    expect(roles).toHaveLength(3);
    for (const { Properties } of roles) {
      expect(JSON.stringify(Properties.PermissionsBoundary)).toContain(':policy/Boundary');
      expect(Properties.Tags).toContainEqual({ Key: 'team', Value: 'platform' });
    }
  });

  test('reports a fault in the project with no stack trace', async () => {
    const broken = await createProject({ 'functions/bad.ts': idleHandler().replace("labels: 'unused'", 'lables: 1') });
    const { code, stderr } = await runStandardApp({ project: broken.dir });
    expect(stderr).toContain('functions/bad.ts: on.it');
    expect(stderr).not.toMatch(/^\s+at /m);
    expect(code).toBe(1);
  });

  test("fits 100 handlers with the longest names into CloudFormation's quotas", { timeout: 400_000 }, () => {
    const names = Array.from({ length: 100 }, (_, index) => `handler-${index}-`.padEnd(40, 'x'));
    const cluster = 'c'.repeat(100);
    const large = testApp();
    const stack = new StandardStack(large, stackNameOf(cluster), {});
    new Hookline(stack, 'Hookline', { project: withHandlers(names), cluster: { type: 'eks', name: cluster } });
    const { directory: out, stacks } = large.synth();
    expect(stacks[0].messages.filter(({ level }) => level !== 'info')).toEqual([]);

    const { parent, nested } = readAssembly(out, `Hookline-${cluster}`);
    const templates = [parent, ...Object.values(nested)];
    expect(templates).toHaveLength(101);
    for (const name of templateFiles(out)) expect(statSync(join(out, name)).size).toBeLessThan(1_000_000);
    for (const { Resources, Parameters = {}, Outputs = {} } of templates) {
      expect(Object.keys(Resources).length).toBeLessThanOrEqual(500);
      expect(Math.max(Object.keys(Parameters).length, Object.keys(Outputs).length)).toBeLessThanOrEqual(200);
      expect(Object.keys({ ...Resources, ...Parameters, ...Outputs }).filter((id) => id.length > 255)).toEqual([]);
    }
    expect(templates.flatMap(({ Resources }) => Object.keys(Resources)).length).toBeLessThanOrEqual(2500);

    // CloudFormation shortens the names that it generates, apart from a FIFO queue's. These are Hookline's own.
    const longest = (type: string, pick) =>
      Math.max(...templates.flatMap((t) => resourcesOf(t, type).map((r) => pick(r.Properties).length)));
    const withRegion = ({ 'Fn::Join': [, parts] }) => parts.map((p) => (p.Ref ? 'r'.repeat(30) : p)).join('');
    expect(longest('AWS::CloudWatch::Dashboard', (p) => withRegion(p.DashboardName))).toBeLessThanOrEqual(255);
    expect(longest('AWS::CloudWatch::Alarm', (p) => p.AlarmDescription)).toBeLessThanOrEqual(1024 - 500);
    expect(longest('AWS::IAM::Policy', (p) => p.PolicyName)).toBeLessThanOrEqual(128);
    expect(longest('AWS::EKS::AccessEntry', (p) => p.KubernetesGroups?.[0] ?? '')).toBeLessThanOrEqual(63);
    for (const nameOf of [workerDeploymentName, functionServiceAccountName]) {
      expect(nameOf('hookline-0a1b2c3d', names[0]).length).toBeLessThanOrEqual(63);
    }
    const queues = templates.flatMap((template) => resourcesOf(template, 'AWS::SQS::Queue'));
    expect(queues.filter(({ Properties }) => !Properties.QueueName)).toEqual([]);

    // CloudWatch takes 500 metrics in a widget, and 2,500 in a dashboard.
    const lines = dashboardOf(parent).widgets.map(({ properties }) => properties.metrics?.length ?? 0);
    expect(Math.max(...lines)).toBe(100);
    expect(lines.reduce((total, count) => total + count)).toBeLessThan(500);

    // IAM limits a role's policies to 10,240 characters, so they must not grow with the project.
    const statements = (template) =>
      resourcesOf(template, 'AWS::IAM::Policy').map((r) => r.Properties.PolicyDocument.Statement.length);
    expect(statements(parent)).toEqual(statements(templatesOf('EksLong'.padEnd(40, 'x'))[0]));
    const startAtOnce = Object.keys(nested).filter(
      (id) => !dependenciesOf(parent, id).some((other) => other in nested),
    );
    expect(startAtOnce).toHaveLength(15);
  });
});
