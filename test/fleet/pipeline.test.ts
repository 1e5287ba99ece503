import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { Pipeline } from 'aws-cdk-lib/aws-codepipeline';
import { ArnPrincipal, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { ManualApprovalStep } from 'aws-cdk-lib/pipelines';
import { AwsSolutionsChecks } from 'cdk-nag';
import { beforeAll, describe, expect, test } from 'vitest';
import { createTempDir } from '../../core/process/leftovers.ts';
import { checkQuotas } from '../../infra/fleet/quotas.ts';
import { rollBackOnFailure } from '../../infra/fleet/rollback.ts';
import { gateCommand } from '../../infra/fleet/steps.ts';
import { HooklinePipeline, loadProject } from '../../infra/index.ts';
import { installCondaPackages } from '../../local/programs/conda.ts';
import { readJson, resourcesOf, run } from '../infra/support/assembly.ts';
import { testApp } from '../infra/support/synth.ts';
import { createProject } from '../support/project.ts';
import { assumable, configFile, fleetApp, HOME, PIPELINE, pipelineIn, templatesIn } from './assembly.ts';
import { measureQuotas, SEVENTY_CLUSTERS, WITH_ASSETS } from './quotas.ts';

const FAR = { account: '222222222222', region: 'us-east-2' };
const keyIn = ({ account, region }) => `arn:aws:kms:${region}:${account}:key/0a1b`;
/** For the whole fleet, as cdk.json would give them. */
const CONTEXT = {
  kmsKey: keyIn(HOME),
  tags: { team: 'platform', cost: 'shared' },
  permissionsBoundary: 'fleet-boundary',
  terminationProtection: true,
  logRetention: 90,
  proxy: 'http://proxy.example.com:3128',
  priorityClass: 'important',
  pullSecret: 'mirror',
  tmpSize: 1024,
};
const FAR_SETTINGS = {
  kmsKey: keyIn(FAR),
  tags: { cost: 'far' },
  permissionsBoundary: 'far-boundary',
  terminationProtection: false,
  proxy: 'http://far.example.com:3128',
  pullSecret: ['far-mirror'],
};
const PROVIDER = `arn:aws:iam::${HOME.account}:oidc-provider/oidc.example.com/id/A`;
const CONFIG = {
  stages: ['canary', 'production'],
  clusters: [
    { name: 'far_away', stage: 'production', eks: false, ...FAR, ...FAR_SETTINGS },
    { name: 'eu-1', stage: 'canary', classes: ['gpu'], oidcProvider: PROVIDER },
  ],
  pipeline: { ...PIPELINE, startedBy: ['eu-1'], gateTimeout: '45m', rollback: ['canary'] },
};
const HOOK = `
  import { defineModuleHook } from 'hookline';
  export default defineModuleHook({ on: { first: { beforeAll: 1 } }, run() {} });
`;
let project, small;

async function synthesize(config: object, context = {}, loaded = project) {
  const { path: dir } = await createTempDir('cdk-out');
  const { app } = fleetApp(loaded, config, context, dir);
  app.synth();
  return { app, dir, templates: templatesIn(dir) };
}

/** A cluster's own template, or with `nested` that of its one function. */
function templateOf({ templates }, stackName: string, { nested = false } = {}) {
  const isMeant = (path: string) =>
    path.replaceAll('-', '').includes(stackName.replaceAll('-', '')) && path.includes('.nested.') === nested;
  return [...templates].find(([path]) => isMeant(path))[1];
}

const turnOf = ({ RunOrder, Name }) => `${RunOrder} ${Name.split('.').at(-1)}`;
const stepOf = ({ actions }, name: string) => actions.find(({ Name }) => Name.split('.').at(-1) === name);
const statementsOf = (template) =>
  resourcesOf(template, 'AWS::IAM::Policy').flatMap(({ Properties }) => Properties.PolicyDocument.Statement);
const roleNamed = (template, prefix: string) =>
  resourcesOf(template, 'AWS::IAM::Role').find(({ Properties }) => Properties.RoleName?.startsWith(prefix));

beforeAll(async () => {
  const { dir } = await createProject({
    'hookline.config.ts': configFile(CONFIG),
    'modules/global-hooks/first.ts': HOOK,
  });
  project = await loadProject(dir);
  small = await synthesize(project.build.config, CONTEXT);
});

describe('the pipeline', () => {
  test('validates, updates itself, and then publishes, deploys and gates each stage in turn', () => {
    const { stages } = pipelineIn(small.dir);
    expect(stages.map(({ name, actions }) => [name, ...actions.map(turnOf).sort()])).toEqual([
      ['Source', '1 example_platform'],
      ['Build', '1 Synth'],
      ['UpdatePipeline', '1 SelfMutate'],
      ['Deploy-canary', '1 Prepare', '1 Publish', '2 Deploy', '3 Gate', '3 Protect'],
      ['Deploy-production', '1 Prepare', '1 Publish', '2 Deploy', '3 Gate'],
    ]);
    expect(stages[1].actions[0].commands[0]).toBe('npx hookline check');
    expect(stages[2].actions[0].commands).toEqual([expect.stringContaining('deploy HooklinePipeline')]);
    expect(stages.slice(3).map((stage) => stepOf(stage, 'Gate').commands)).toEqual(
      CONFIG.stages.map((stage) => [gateCommand(stage, 2700)]),
    );
    expect(stepOf(stages[3], 'Gate').project.TimeoutInMinutes).toBeGreaterThan(45);
    expect(stepOf(stages[4], 'Deploy')).toMatchObject({
      Region: FAR.region,
      Configuration: { StackName: expect.stringMatching(/^Hookline-far-away-/) },
    });
  });

  test('rolls back the stages that the config names, and no others', () => {
    const failures = pipelineIn(small.dir).stages.flatMap(({ name, onFailure }) =>
      onFailure ? [[name, onFailure]] : [],
    );
    expect(failures).toEqual([['Deploy-canary', { Result: 'ROLLBACK' }]]);
    const split = { stages: [{ stageName: 'Deploy-big.1' }, { stageName: 'Deploy-big.2' }] };
    expect(() => rollBackOnFailure(split, 'big', 'Deploy-big')).toThrow('the stage big takes over 50 actions');
  });

  test('gates on the revision that it built, which is no part of its own definition', async () => {
    const { stages, template } = pipelineIn(small.dir);
    const { Namespace, commands } = stages[1].actions[0];
    const [variable] = JSON.parse(stepOf(stages[3], 'Gate').Configuration.EnvironmentVariables);
    expect(variable.value).toBe(`#{${Namespace}.${variable.name}}`);
    const { stdout } = await run('sh', [
      '-c',
      `${commands.at(-1).replace('cdk.out', small.dir)}; printenv ${variable.name}`,
    ]);
    expect(stdout.trim()).toBe(project.build.manifest.revision);
    expect(JSON.stringify(template)).not.toContain(project.build.manifest.revision);
  });

  test("publishes every asset of a stage, with the right to assume each one's role", async () => {
    for (const stage of pipelineIn(small.dir).stages.slice(3)) {
      const { commands, statements } = stepOf(stage, 'Publish');
      const { stdout } = await run('sh', [
        '-c',
        `cd ${small.dir} && ${commands[0].replace('cdk-assets publish --path', 'echo')}`,
      ]);
      const destinations = stdout
        .trim()
        .split('\n')
        .flatMap((path) =>
          Object.values(readJson(small.dir, path).files).flatMap((file) => Object.values(file.destinations)),
        );
      const roles = new Set(destinations.map(({ assumeRoleArn }) => assumeRoleArn.replace('${AWS::Partition}', 'aws')));
      expect(assumable(statements)).toEqual([...roles]);
    }
  });

  test("lets a gate assume its own stage's status role and no other, which can only read", () => {
    const stack = templateOf(small, 'Hookline-far-away');
    const { id, Properties } = roleNamed(stack, 'hookline-status-');
    expect(assumable(stepOf(pipelineIn(small.dir).stages[4], 'Gate').statements)).toEqual([
      `arn:aws:iam::${FAR.account}:role/${Properties.RoleName}`,
    ]);
    expect(JSON.stringify(Properties.AssumeRolePolicyDocument)).toContain(`::${HOME.account}:root`);
    const actions = resourcesOf(stack, 'AWS::IAM::Policy')
      .filter((policy) => policy.Properties.Roles?.[0].Ref === id)
      .flatMap((policy) => policy.Properties.PolicyDocument.Statement.flatMap(({ Action }) => Action));
    expect(actions).toContain('sqs:GetQueueAttributes');
    expect(actions.filter((action) => !/:(Get|List|Describe)|^kms:/.test(action))).toEqual([]);
  });

  test('may be started by the modules of the clusters in startedBy, and no others', () => {
    const { Properties } = roleNamed(pipelineIn(small.dir).template, 'hookline-start-');
    const tags = {
      'aws:PrincipalTag/hookline:deployment': 'Hookline-eu-1',
      'aws:PrincipalTag/hookline:function': 'modules',
    };
    expect(Properties.AssumeRolePolicyDocument.Statement).toMatchObject([{ Condition: { StringEquals: tags } }]);

    const starter = templateOf(small, 'Hookline-eu-1', { nested: true });
    const carried = resourcesOf(starter, 'AWS::IAM::Role')[0].Properties.Tags.map(({ Key, Value }) => [
      `aws:PrincipalTag/${Key}`,
      Value,
    ]);
    expect(Object.fromEntries(carried)).toMatchObject(tags);
    expect(assumable(statementsOf(starter))).toEqual([`arn:aws:iam::${HOME.account}:role/${Properties.RoleName}`]);
    const { Variables } = resourcesOf(starter, 'AWS::Lambda::Function')[0].Properties.Environment;
    expect(JSON.stringify(Variables.FLEET_PIPELINE)).toContain(Properties.RoleName);
    expect(JSON.parse(Variables.HOOKLINE_CLUSTER)).toEqual({ name: 'eu-1', stage: 'canary', classes: ['gpu'] });
    expect(JSON.stringify(templateOf(small, 'Hookline-far-away', { nested: true }))).not.toContain(Properties.RoleName);
  });

  test('clones the repository, which keeps its links and execute bits', () => {
    const { stages } = pipelineIn(small.dir);
    expect(stages[0].actions[0].Configuration.OutputArtifactFormat).toBe('CODEBUILD_CLONE_REF');
    const [{ Name: source }] = stages[0].actions[0].OutputArtifacts;
    const users = stages
      .flatMap(({ actions }) => actions)
      .filter((action) => action.InputArtifacts?.[0].Name === source);
    expect(users.map(({ Name }) => Name)).toEqual(['Synth', 'Gate', 'Gate']);
    for (const { statements } of users) {
      const actions = statements
        .filter(({ Resource }) => Resource === PIPELINE.connection)
        .flatMap(({ Action }) => Action);
      expect(actions.sort()).toEqual(['codeconnections:UseConnection', 'codestar-connections:UseConnection']);
    }
  });

  test.each([
    [
      4,
      'Prepare',
      'delete_if_never_created',
      /^Hookline-far-away-\w+ us-east-2 (arn:aws:iam::2{12}:role\/.*deploy-role.*)\n$/,
    ],
    [3, 'Protect', 'protect', /^Hookline-eu-1 eu-west-1 (arn:aws:iam::1{12}:role\/.*deploy-role.*)\n$/],
  ])("in stage %i, %s works on that stage's stacks as the role that deploys them", (index, step, command, line) => {
    const { commands, statements } = stepOf(pipelineIn(small.dir).stages[index], step);
    const [, script, given, list] = commands[0].split(' ');
    expect(given).toBe(command);
    expect(readFileSync(join(small.dir, script), 'utf8')).toContain(`${command}()`);
    expect(assumable(statements)).toEqual([line.exec(readFileSync(join(small.dir, list), 'utf8'))[1]]);
  });

  test('has no finding of cdk-nag or cfn-lint', { timeout: 600_000 }, async () => {
    expect(new AwsSolutionsChecks().validateScope(small.app).violations.map(({ ruleName }) => ruleName)).toEqual([]);
    const python = join(await installCondaPackages(['cfn-lint=1.47.1']), 'python');
    const lint = ['-c', 'from cfnlint.runner import main; main()', '--format', 'json', '--ignore-checks', 'W3005'];
    const files = [...small.templates.keys()].filter((path) => !path.includes('.nested.') && !path.includes('faraway'));
    const findings = JSON.parse((await run(python, [...lint, '--template', ...files])).stdout);
    // Its check of an action's settings lets this hint on style through as an error.
    expect(findings.filter(({ Message }) => !Message.startsWith('Prefer using Fn::Sub'))).toEqual([]);
  });
});

describe('settings', () => {
  const tagsOf = ({ Properties }) => Object.fromEntries(Properties.Tags.map(({ Key, Value }) => [Key, Value]));
  function expectOnEachRole(templates, boundary: string, tags: object) {
    const roles = templates.flatMap((template) => resourcesOf(template, 'AWS::IAM::Role'));
    expect(roles.length).toBeGreaterThan(3);
    for (const role of roles) {
      expect(JSON.stringify(role.Properties.PermissionsBoundary), role.id).toContain(`policy/${boundary}`);
      expect(tagsOf(role), role.id).toMatchObject(tags);
    }
  }

  test.each([
    ['Hookline-eu-1', { ...CONTEXT, pullSecret: ['mirror'] }, PROVIDER],
    ['Hookline-far-away', { ...FAR_SETTINGS, tags: { team: 'platform', cost: 'far' } }, 'accessKey'],
  ])("%s has its own, and otherwise the fleet's", (name, settings, credentials) => {
    const [parent, nested] = [false, true].map((nested) => templateOf(small, name, { nested }));
    expectOnEachRole([parent, nested], settings.permissionsBoundary, settings.tags);
    const own = (type: string) => resourcesOf(nested, type)[0].Properties;
    expect(own('AWS::SQS::Queue').KmsMasterKeyId).toBe(settings.kmsKey);
    expect(own('AWS::Logs::LogGroup').RetentionInDays).toBe(90);
    expect(own('AWS::Lambda::Function')).toMatchObject({
      EphemeralStorage: { Size: 1024 },
      Environment: { Variables: { HTTPS_PROXY: settings.proxy } },
    });
    const output = JSON.stringify(parent.Outputs.HooklineDeployment).replaceAll('\\', '');
    expect(output).toContain('"priorityClassName":"important"');
    expect(output).toContain(`"imagePullSecrets":[{"name":"${settings.pullSecret[0]}"}]`);
    expect(JSON.stringify(parent)).toContain(credentials);
  });

  test("the pipeline's stacks have the tags, the boundary and the protection", () => {
    expectOnEachRole([pipelineIn(small.dir).template], CONTEXT.permissionsBoundary, CONTEXT.tags);
    const stacks = Object.values(readJson(small.dir, 'manifest.json').artifacts).filter(({ type }) =>
      type.endsWith(':stack'),
    );
    const expected = { properties: { tags: CONTEXT.tags, terminationProtection: true } };
    expect(stacks).toMatchObject([expected, expected]);
  });

  test("the run role passes the queues' denial, and both roles can use the key", () => {
    const stack = templateOf(small, 'Hookline-eu-1');
    const [status, runner] = ['status', 'run'].map((kind) => roleNamed(stack, `hookline-${kind}-`));
    expect([status, runner].map((role) => tagsOf(role)['hookline:sender'])).toEqual([undefined, 'Hookline-eu-1']);
    for (const { id } of [status, runner]) {
      const policies = resourcesOf(stack, 'AWS::IAM::Policy').filter(
        ({ Properties }) => Properties.Roles?.[0].Ref === id,
      );
      expect(JSON.stringify(policies)).toContain(CONTEXT.kmsKey);
    }
  });

  test.each([
    [{}, { kmsKey: keyIn(HOME) }, 'the cluster far is in us-east-2, and the key in eu-west-1'],
    [{}, { permissionsBoundary: `arn:aws:iam::${HOME.account}:policy/b` }, 'the permissions boundary in 111111111111'],
    [{ logRetention: 2 }, {}, 'hookline.config.ts: the cluster far: logRetention must be one of'],
  ])('a cluster with %j in a fleet with %j is refused', (own, context, message) => {
    expect(() => fleetApp(project, { clusters: [{ name: 'far', stage: 'a', ...FAR, ...own }] }, context)).toThrow(
      message,
    );
  });
});

test('the longest names of a cluster, a stage and a function give names that AWS accepts', async () => {
  const [name, stage] = [`${'c'.repeat(98)}_c`, 's'.repeat(40)];
  const [spec] = project.build.manifest.functions;
  const longest = 'f'.repeat(40);
  const build = {
    ...project.build,
    manifest: {
      ...project.build.manifest,
      functions: [spec, { ...spec, kind: 'handler', runsPrograms: false, name: longest }],
    },
    functionDirs: { ...project.build.functionDirs, [longest]: project.build.functionDirs[spec.name] },
  };
  const config = {
    clusters: [{ name, stage, region: 'ap-southeast-7' }],
    pipeline: { ...PIPELINE, startedBy: [name] },
  };
  const { path: dir } = await createTempDir('cdk-out');
  fleetApp({ ...project, build }, config, { terminationProtection: true }, dir).app.synth();

  const templates = [...templatesIn(dir).values()];
  const named = (type: string, field: string) =>
    templates.flatMap((template) => resourcesOf(template, type)).flatMap(({ Properties }) => Properties[field] ?? []);
  const { stages } = pipelineIn(dir);
  const actions = stages.flatMap(({ actions }) => actions);
  const limits = [
    [64, named('AWS::IAM::Role', 'RoleName')],
    [128, named('AWS::IAM::Policy', 'PolicyName')],
    [63, named('AWS::S3::Bucket', 'BucketName')],
    [256, named('AWS::KMS::Alias', 'AliasName')],
    [255, named('AWS::CodeBuild::Project', 'Description')],
    [100, [...stages.map((one) => one.name), ...actions.flatMap(({ Name, Namespace }) => [Name, Namespace ?? Name])]],
    [128, actions.flatMap(({ Configuration }) => Configuration.StackName ?? [])],
    [1000, actions.flatMap(({ Configuration }) => Configuration.TemplatePath ?? [])],
    [
      255,
      templates.flatMap(({ Resources, Parameters, Outputs }) =>
        Object.keys({ ...Resources, ...Parameters, ...Outputs }),
      ),
    ],
  ];
  expect(limits.filter(([, names]) => names.length === 0)).toEqual([]);
  expect(limits.flatMap(([limit, names]) => names.filter(({ length }) => !(length <= limit)))).toEqual([]);
});

test('a cluster that is deployed past the pipeline keeps every resource', async () => {
  const alone = await synthesize(project.build.config, { ...CONTEXT, cluster: 'eu-1' });
  // The parameters and outputs of a nested stack are named after its path, which also changes its template's hash.
  const resources = (template) =>
    JSON.stringify(template.Resources)
      .replaceAll('HooklinePipelineFleetDeploycanary', '')
      .replace(/((?:referenceto|Outputs\.)\w+)[\dA-F]{8}(?=[A-Z][a-z])/g, '$1')
      .replace(/[\da-f]{64}\.json|(?<="Functions":")[\da-f]{32}/g, '');
  for (const nested of [false, true]) {
    const [direct, piped] = [alone, small].map((app) => resources(templateOf(app, 'Hookline-eu-1', { nested })));
    expect(JSON.parse(direct)).toEqual(JSON.parse(piped));
  }
  expect(alone.templates.size).toBe(2);
});

test('modules that run in the cluster can start the pipeline too', () => {
  const [spec] = project.build.manifest.functions;
  const manifest = { ...project.build.manifest, functions: [{ ...spec, pod: { replicas: 1 } }] };
  const inCluster = {
    ...project,
    podPrograms: { ...project.podPrograms, worker: Buffer.from('worker') },
    build: { ...project.build, manifest },
  };
  const { deployments } = fleetApp(inCluster, project.build.config, { cluster: 'eu-1' });
  expect(deployments.get('eu-1').function('modules').output.worker.config.environment).toHaveProperty('FLEET_PIPELINE');
});

test('in an app of your own, it takes checks, steps before a stage, and changes to its clusters', async () => {
  const { path: outdir } = await createTempDir('cdk-out');
  const app = testApp({ outdir });
  const own = {
    ...project,
    build: {
      ...project.build,
      config: {
        clusters: [
          { name: 'eu-1', stage: 'canary', eks: false },
          { name: 'eu-2', stage: 'last', eks: false },
        ],
        pipeline: { ...PIPELINE, rollback: ['last'] },
      },
    },
  };
  const before = { canary: [new ManualApprovalStep('Approve')], last: [new ManualApprovalStep('Approve')] };
  const props = { project: own, checks: ['npm test'], before };
  const pipeline = new HooklinePipeline(new Stack(app, 'HooklinePipeline', { env: HOME }), 'Fleet', props);
  pipeline.clusters.get('eu-1').function('modules').addEnvironment('TEAM', 'platform');
  app.synth();
  const { stages } = pipelineIn(outdir);
  expect(stages[1].actions[0].commands).toContain('npm test');
  expect(stages[3].actions.map(turnOf).sort()).toEqual(['1 Approve', '1 Prepare', '1 Publish', '2 Deploy', '3 Gate']);
  expect(stages.slice(4).map(({ name, actions, onFailure }) => [name, actions.length, onFailure?.Result])).toEqual([
    ['Before-last', 1, undefined],
    ['Deploy-last', 4, 'ROLLBACK'],
  ]);
  expect(JSON.stringify([...templatesIn(outdir).values()])).toContain('"TEAM":"platform"');

  const inStack =
    (env, more = {}) =>
    () =>
      new HooklinePipeline(new Stack(new App(), 'S', { env }), 'Fleet', { project, ...more });
  expect(inStack(undefined)).toThrow('give it an env with an account and a region');
  expect(inStack(HOME, { before: { prod: [] } })).toThrow('there is no stage "prod"');
});

test.each([
  [{ cluster: 'eu-2' }, '-c cluster=eu-2 is not in hookline.config.ts: did you mean eu-1?'],
  [{ stage: 'canery' }, 'did you mean canary?'],
  [{ eks: 'false' }, '-c eks is not for a fleet'],
])('-c %j is refused', (context, message) => {
  expect(() => fleetApp(project, CONFIG, context)).toThrow(message);
});

describe('quotas', () => {
  test('70 clusters in 70 accounts and 3 regions are within them, and no stage starts before the gate of the last', async () => {
    // Functions add to no quota of the pipeline, and test/infra/construct.test.ts checks those of a stack.
    const empty = await loadProject((await createProject()).dir);
    const { dir } = await synthesize(SEVENTY_CLUSTERS, WITH_ASSETS, empty);
    expect(measureQuotas(dir).filter(({ size, limit }) => !(size > 0 && size <= limit))).toEqual([]);

    // CDK splits a stage of over 50 actions in two.
    const order = pipelineIn(dir)
      .stages.slice(3)
      .flatMap(({ actions }) => [1, 2, 3].map((turn) => actions.filter(({ RunOrder }) => RunOrder === turn)))
      .filter((together) => together.length > 0);
    const steps = order.map(
      (together) => `${together.length} ${[...new Set(together.map(({ Name }) => Name.split('.').at(-1)))]}`,
    );
    expect(steps.join(', ')).toBe(
      '2 Prepare,Publish, 2 Deploy, 1 Gate, 2 Prepare,Publish, 8 Deploy, 1 Gate, 2 Prepare,Publish, 48 Deploy, 12 Deploy, 1 Gate',
    );
    expect(assumable(order.at(-1)[0].statements)).toHaveLength(60);
  }, 600_000);

  test('a pipeline that is past one fails at synth, with the fix', () => {
    const pipeline = new Pipeline(new Stack(new App(), 'S', { env: HOME }), 'Pipeline');
    expect(checkQuotas(pipeline, small.dir)).toEqual([]);
    for (let index = 0; index <= 50; index++) pipeline.addStage({ stageName: `stage-${index}` });
    const principals = Array.from(
      { length: 600 },
      (_, index) => new ArnPrincipal(`arn:aws:iam::${HOME.account}:role/deploy-${index}`),
    );
    pipeline.artifactBucket.addToResourcePolicy(
      new PolicyStatement({ principals, actions: ['s3:GetObject'], resources: ['*'] }),
    );
    expect(checkQuotas(pipeline, small.dir)).toEqual([
      'Stages in the pipeline: 51, and AWS allows 50: use fewer stages',
      expect.stringMatching(/Policy.*AWS allows 20480: set ".*minimizePolicies" to true/),
    ]);
  });
});
