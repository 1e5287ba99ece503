// The commands with --stack, and the watcher's CloudWatch calls, against moto. The embedded emulator has no CloudWatch.
import { once } from 'node:events';
import { join } from 'node:path';
import { CloudFormationClient, CreateStackCommand } from '@aws-sdk/client-cloudformation';
import { EC2 } from '@aws-sdk/client-ec2';
import { AssumeRoleCommand, STSClient } from '@aws-sdk/client-sts';
import { CloudWatchClient, PutMetricDataCommand } from '@aws-sdk/client-cloudwatch';
import { CloudWatchLogsClient, CreateLogGroupCommand } from '@aws-sdk/client-cloudwatch-logs';
import { CreateBucketCommand } from '@aws-sdk/client-s3';
import { CreateQueueCommand, SQSClient } from '@aws-sdk/client-sqs';
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { readNodes } from '../../cli/doctor/network/vpc.ts';
import { openBucket } from '../../core/aws/bucket.ts';
import { dimensionList, readRecent } from '../../core/aws/cloudwatch.ts';
import { queueDepth } from '../../core/aws/queue-depth.ts';
import { send } from '../../core/aws/send-message.ts';
import { STATUS_PREFIX } from '../../core/contract/saved-status.ts';
import { createLogger } from '../../core/lib/log.ts';
import { Child } from '../../core/process/child.ts';
import { emulatorClients, emulatorVariables } from '../../local/aws/clients.ts';
import { freePort } from '../../local/free-port.ts';
import { installCondaPackages } from '../../local/programs/conda.ts';
import { createTelemetryServer } from '../../watcher/telemetry/server.ts';
import { LISTENING, startTelemetry } from '../../watcher/telemetry/telemetry.ts';
import { LogPublisher } from '../../worker/log-publisher.ts';
import { createProject } from '../support/project.ts';
import { functionSpec, watchBinding } from '../support/specs.ts';
import { drain, eventBody, fixture, hookline, recordingLog, sendReported, sendUnreported } from './support.ts';

const STACK = 'Hookline-edge';
const status = fixture('watcher-status-v1');
const manifest = { version: 1, revision: status.revision, functions: [functionSpec('greet', [watchBinding()])] };
const run = (...args: string[]) => hookline(...args, '--cluster', 'edge');
let moto, endpoint, clients, sqs, cloudWatch, dlq, queue, retired;

async function startMoto() {
  const python = join(await installCondaPackages(['moto=5.1.22', 'flask', 'flask-cors']), 'python');
  const port = await freePort('127.0.0.1');
  moto = new Child(python, ['-m', 'moto.server', '-H', '127.0.0.1', '-p', String(port)]);
  await vi.waitFor(() => fetch(`http://127.0.0.1:${port}/moto-api/`), { timeout: 60_000, interval: 200 });
  return `http://127.0.0.1:${port}`;
}

async function createQueue(name: string, attributes = {}) {
  const request = { QueueName: `${name}.fifo`, Attributes: { FifoQueue: 'true', ...attributes } };
  return (await sqs.send(new CreateQueueCommand({ ...request, tags: { 'hookline:function': name } }))).QueueUrl;
}

function createStack(StackName: string, changes: object, access = {}) {
  const Outputs = Object.fromEntries(
    Object.entries(fixture('stack-outputs-v1')).map(([key, json]) => {
      const own = key === 'HooklineDeployment' ? changes : { queueUrl: changes.queueUrl };
      return [key, { Value: JSON.stringify({ ...JSON.parse(json), ...own }) }];
    }),
  );
  const TemplateBody = JSON.stringify({ Resources: { Topic: { Type: 'AWS::SNS::Topic', Properties: {} } }, Outputs });
  return new CloudFormationClient(access).send(new CreateStackCommand({ StackName, TemplateBody }));
}

function putMetric(Namespace: string, MetricName: string, dimensions, Value: number) {
  const datum = { MetricName, Dimensions: dimensionList(dimensions), Value, Timestamp: new Date(Date.now() - 90_000) };
  return cloudWatch.send(new PutMetricDataCommand({ Namespace, MetricData: [datum] }));
}

beforeAll(async () => {
  endpoint = await startMoto();
  for (const name of Object.keys(process.env)) if (name.startsWith('AWS_')) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(emulatorVariables(endpoint))) vi.stubEnv(name, value);
  ({ sqs } = clients = emulatorClients(endpoint));
  cloudWatch = new CloudWatchClient({ endpoint });
}, 600_000);

beforeEach(async () => {
  await fetch(`${endpoint}/moto-api/reset`, { method: 'POST' });
  dlq = await createQueue('dead');
  const deadLetterTargetArn = 'arn:aws:sqs:us-east-1:123456789012:dead.fifo';
  const redrive = { RedrivePolicy: JSON.stringify({ deadLetterTargetArn, maxReceiveCount: 5 }) };
  [queue, retired] = await Promise.all(['greet', 'retired'].map((name) => createQueue(name, redrive)));
  await createQueue('someone-elses');
  await clients.s3.send(new CreateBucketCommand({ Bucket: 'example-bucket' }));
  await createStack(STACK, { deadLetterQueueUrl: dlq, queueUrl: queue });
});

afterAll(async () => {
  vi.unstubAllEnvs();
  clients?.close();
  await moto?.stop();
});

/** A leading watcher's telemetry. Resolves once it has saved its status and its manifest. */
async function startLeader() {
  const leader = { ...recordingLog(), isLeading: true };
  const replica = {
    status: () => (leader.isLeading ? { ...status, time: new Date().toISOString() } : undefined),
    isInTouch: () => true,
  };
  const bucket = openBucket('example-bucket');
  const telemetry = startTelemetry(
    { deployment: STACK, manifest, queueUrls: { greet: queue }, replica, sqs, log: leader.log, bucket },
    { HOOKLINE_CLOUDWATCH: 'true', HOOKLINE_DLQ_URL: dlq, HOOKLINE_HTTP_HOST: '127.0.0.1', HOOKLINE_HTTP_PORT: '0' },
  );
  onTestFinished(() => telemetry.stop());
  await expect.poll(() => bucket.list(STATUS_PREFIX)).toHaveLength(2);
  return leader;
}

/** An old event, a dead letter, and an event in a queue that no function reads. */
async function fillQueues() {
  for (const queueUrl of [queue, retired]) await send(sqs, { queueUrl, body: '{}', group: 'a' });
  await sendReported(sqs, dlq, eventBody('shop'));
  await putMetric('AWS/SQS', 'ApproximateAgeOfOldestMessage', { QueueName: 'greet.fifo' }, 4000);
}

test('before any watcher has led, status and run say so', async () => {
  expect(await run('status')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('no saved status could be read'),
  });
  expect(await run('run', 'greet')).toMatchObject({ code: 1, stderr: expect.stringContaining('has yet to list') });
});

test("a leader's heartbeat reaches CloudWatch, and its status the CLI", async () => {
  const { records } = await startLeader();
  const sent = { namespace: 'Hookline', name: 'EventsSent', dimensions: { Deployment: STACK }, statistic: 'Sum' };
  await expect.poll(async () => (await readRecent(cloudWatch, [sent]))[0], { interval: 500 }).toContain(12);

  await expect
    .poll(() => run('status'))
    .toMatchObject({ code: 0, stdout: expect.stringMatching(/term 3[^]*\nhealthy\n$/) });
  expect(records.filter(({ level }) => level !== 'info')).toEqual([]);
});

test('status finds a queue that is not moving, unless the metrics show a run', async () => {
  await startLeader();
  await send(sqs, { queueUrl: queue, body: '{}', group: 'a' });
  await putMetric('AWS/SQS', 'ApproximateAgeOfOldestMessage', { QueueName: 'greet.fifo' }, 400);
  const message = 'The queue of greet is not moving: it holds 1 event, and nothing reads it';
  expect((await run('status', '--json')).json.problems).toEqual([{ code: 'queue-stalled', message }]);
  await putMetric('Hookline', 'Runs', { Deployment: STACK, Hook: 'greet' }, 1);
  expect((await run('status', '--json')).json.problems).toEqual([]);
});

test("logs and history read the log group, to which a worker's log goes too", async () => {
  const logGroupName = Object.values(fixture('stack-outputs-v1')).flatMap((json) => JSON.parse(json).logGroup ?? [])[0];
  const client = new CloudWatchLogsClient({ endpoint });
  const { records, log } = recordingLog();
  const publisher = new LogPublisher(client, logGroupName, log);
  const context = { function: 'greet', hook: 'greet', eventId: 'e', eventSubject: 'Namespace/shop', attempt: 1 };
  const greet = createLogger({ context, write: (line) => publisher.add(line) });
  const writes = [{ verb: 'patch', object: 'ConfigMap/shop/hello', fields: ['data.text'] }];
  publisher.add('START RequestId: 1 Version: $LATEST');
  greet.info('working');
  greet.info('run finished', { outcome: 'done', durationMs: 5, subject: 'Namespace/shop', writes });
  publisher.add(JSON.stringify({ _aws: {}, Runs: 1 }));
  publisher.add('REPORT RequestId: 1\tDuration: 5 ms');
  publisher.add('REPORT RequestId: 2\tDuration: 35000 ms\tStatus: timeout');
  // The lines wait while the group is missing.
  await publisher.flush();
  expect(records).toMatchObject([{ level: 'warn' }]);
  await client.send(new CreateLogGroupCommand({ logGroupName }));
  await publisher.flush();
  await publisher.stop();

  const messages = async (...args: string[]) =>
    (await run('logs', ...args)).stdout.match(/working|done|Status: \w+|RequestId: 1|Runs/g);
  expect(await messages('greet')).toEqual(['working', 'done', 'Status: timeout']);
  expect(await messages('--object', 'namespace/shop')).toEqual(['working', 'done']);
  expect((await run('history', 'shop/hello', '--json')).json).toMatchObject([{ object: 'Namespace/shop', writes }]);
});

test('status finds a backlog, its age, dead letters and a queue that no function reads', async () => {
  await Promise.all([startLeader(), fillQueues()]);
  const { code, json } = await run('status', '--json');
  expect(code).toBe(1);
  expect(json).toMatchObject({
    healthy: false,
    problems: [
      { code: 'queue-stalled' },
      { code: 'dead-letters' },
      { code: 'oldest-message' },
      { code: 'retained-queue' },
    ],
    queues: [{ function: 'greet', waiting: 1, oldestSeconds: 4000 }],
    retainedQueues: [{ function: 'retired', waiting: 1 }],
  });
});

test('/metrics of the leader has them too, with errors by hook; a standby speaks only of itself', async () => {
  const [leader] = await Promise.all([startLeader(), fillQueues()]);
  await putMetric('Hookline', 'Errors', { Deployment: STACK, Hook: 'greet' }, 7);
  const { port } = leader.records.find(({ msg }) => msg === LISTENING);
  const scrape = async () => {
    const text = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
    return text.replace(/deployment="Hookline-edge",?/g, '').match(/^hookline_.*/gm);
  };
  expect(await scrape()).toEqual(
    expect.arrayContaining([
      'hookline_watcher_leader{} 1',
      'hookline_queue_messages{function="greet",state="waiting"} 1',
      'hookline_queue_oldest_message_seconds{function="greet"} 4000',
      'hookline_dead_letters{} 1',
      'hookline_hook_recent_errors{function="greet",hook="greet"} 7',
      'hookline_hook_recent_dead_letters{function="greet",hook="greet"} 0',
    ]),
  );
  leader.isLeading = false;
  expect(await scrape()).toEqual(['hookline_watcher_leader{} 0', 'hookline_watcher_in_touch{} 1']);
});

test('a watcher that is out of touch is alive, but not ready', async () => {
  const server = createTelemetryServer({ isInTouch: () => false }, async () => '');
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const codeOf = async (path: string) => (await fetch(`http://127.0.0.1:${server.address().port}${path}`)).status;
  expect(await Promise.all(['/healthz', '/readyz', '/metrics?x', '/'].map(codeOf))).toEqual([200, 503, 200, 404]);
  server.close().closeAllConnections();
});

test('run queues one request, and names the log group', async () => {
  await startLeader();
  expect((await run('run', 'greet')).stdout).toMatch(/this event has none[^]*the log group greet-logs/);
  expect(await drain(sqs, queue)).toMatchObject([{ body: expect.stringContaining('dev.hookline.run.requested') }]);
});

test('dlq list says how many a long group hides, and redrive reaches them all', async () => {
  await sendReported(sqs, dlq, eventBody('shop'));
  await sendUnreported(sqs, dlq, 'stack', 13);
  const { code, json, stderr } = await run('dlq', 'list', '--json');
  expect(code).toBe(1);
  expect(stderr).toMatch(new RegExp(`SQS counts ${14 - json.length} more dead letters .* --regroup`));
  expect(await run('dlq', 'redrive', '--hook', 'greet')).toMatchObject({
    code: 0,
    stdout: '14 dead letters redriven.\n',
  });
  expect(await drain(sqs, queue)).toHaveLength(14);
  expect(await drain(sqs, dlq)).toEqual([]);
});

test('a fleet is read across accounts and regions, and one that is out of reach hides no other', async () => {
  await startLeader();
  const far = { account: '222222222222', region: 'eu-west-1' };
  const request = { RoleArn: `arn:aws:iam::${far.account}:role/setup`, RoleSessionName: 'setup' };
  const { Credentials: keys } = await new STSClient().send(new AssumeRoleCommand(request));
  const credentials = {
    accessKeyId: keys.AccessKeyId,
    secretAccessKey: keys.SecretAccessKey,
    sessionToken: keys.SessionToken,
  };
  const there = { region: far.region, credentials };
  const farSqs = new SQSClient(there);
  const { QueueUrl } = await farSqs.send(
    new CreateQueueCommand({ QueueName: 'far.fifo', Attributes: { FifoQueue: 'true' } }),
  );
  await send(farSqs, { queueUrl: QueueUrl, body: '{}', group: 'a' });
  await createStack('Hookline-far', { name: 'Hookline-far', deadLetterQueueUrl: QueueUrl, queueUrl: QueueUrl }, there);

  const clusters = [
    { name: 'far', stage: 'b', ...far },
    { name: 'edge', stage: 'a' },
    { name: 'new', stage: 'b' },
  ];
  const project = await createProject({
    'hookline.config.ts': `export default ${JSON.stringify({ clusters, stages: ['a', 'b'] })}`,
  });
  const inProject = (...args: string[]) => hookline(...args, '--project', project.dir);
  expect(await inProject('status', '--all', '--json')).toMatchObject({
    code: 1,
    json: {
      healthy: false,
      clusters: [
        { cluster: 'edge', stage: 'a', deadLetters: { count: 0 } },
        { cluster: 'far', deployment: 'Hookline-far', deadLetters: { count: 1 } },
        { cluster: 'new', problems: [{ message: expect.stringContaining('Cannot read the stack Hookline-new') }] },
      ],
    },
  });
  expect(await inProject('run', 'greet', '--select', 'far', '--json')).toMatchObject({
    code: 1,
    json: { queued: [{ cluster: 'far' }], skipped: ['edge'], failed: [{ cluster: 'new' }] },
  });
  expect((await queueDepth(farSqs, QueueUrl)).waiting).toBe(2);
  expect((await inProject('dlq', 'list', '--cluster', 'far')).stderr).toContain(
    `a profile of the account ${far.account}`,
  );

  expect((await inProject('status', '--cluster', 'edgee')).stderr).toContain('Did you mean edge?');

  await project.write({ 'hookline.config.ts': 'export default {' });
  expect(await inProject('dlq', 'list', '--cluster', 'edge')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('since the config has a fault'),
  });
});

test('doctor reads the subnets of cdk.json before a first deploy, and follows their routes', async () => {
  const ec2 = new EC2();
  const { VpcId } = (await ec2.createVpc({ CidrBlock: '10.0.0.0/16' })).Vpc;
  async function subnetWith(CidrBlock, target) {
    const { SubnetId } = (await ec2.createSubnet({ VpcId, CidrBlock })).Subnet;
    const { RouteTableId } = (await ec2.createRouteTable({ VpcId })).RouteTable;
    await ec2.associateRouteTable({ RouteTableId, SubnetId });
    if (target) await ec2.createRoute({ RouteTableId, DestinationCidrBlock: '0.0.0.0/0', ...target });
    return { SubnetId, RouteTableId };
  }
  const { InternetGatewayId } = (await ec2.createInternetGateway({})).InternetGateway;
  await ec2.attachInternetGateway({ InternetGatewayId, VpcId });
  const open = await subnetWith('10.0.1.0/24', { GatewayId: InternetGatewayId });
  const { AllocationId } = await ec2.allocateAddress({});
  const { NatGatewayId } = (await ec2.createNatGateway({ SubnetId: open.SubnetId, AllocationId })).NatGateway;
  const behindNat = await subnetWith('10.0.2.0/24', { NatGatewayId });
  const isolated = await subnetWith('10.0.3.0/24');
  const s3 = { ServiceName: 'com.amazonaws.us-east-1.s3', VpcEndpointType: 'Gateway' };
  await ec2.createVpcEndpoint({ VpcId, ...s3, RouteTableIds: [isolated.RouteTableId] });
  const { GroupId } = await ec2.createSecurityGroup({ VpcId, GroupName: 'functions', Description: 'Functions' });

  const context = { cluster: 'first', eks: false, subnets: [open.SubnetId], securityGroups: [GroupId] };
  const { dir } = await createProject({ 'cdk.json': JSON.stringify({ context }) });
  async function network(...flags) {
    const { json } = await hookline('doctor', '--project', dir, '--json', ...flags);
    const { status, detail } = json.findings.find(({ check }) => check === 'network');
    return `${status}: ${detail}`;
  }
  expect(await network()).toMatch(`failed: ${open.SubnetId} is public`);
  expect(await network('-c', `subnets=${behindNat.SubnetId}`)).toMatch(/^ok/);
  expect(await network('-c', `subnets=${isolated.SubnetId}`)).toMatch(/^failed.*endpoint for sqs, secretsmanager$/);
  expect(await network('-c', 'subnets=subnet-0')).toMatch(/^failed.*no subnet subnet-0/);

  const node = { ImageId: 'ami-12345678', MinCount: 1, MaxCount: 1, SecurityGroupIds: [GroupId] };
  const TagSpecifications = [
    { ResourceType: 'instance', Tags: [{ Key: 'kubernetes.io/cluster/first', Value: 'owned' }] },
  ];
  await ec2.runInstances({ ...node, SubnetId: isolated.SubnetId, TagSpecifications });
  await ec2.runInstances({ ...node, SubnetId: open.SubnetId });
  expect(await readNodes(ec2, undefined, { name: 'first', resourcesVpcConfig: { vpcId: VpcId } })).toEqual([
    { subnetId: isolated.SubnetId, groupIds: [GroupId], hasPublicAddress: false },
  ]);
});
