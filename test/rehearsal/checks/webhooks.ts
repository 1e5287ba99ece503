import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { connect } from 'node:tls';
import { InvokeCommand, ListFunctionsCommand } from '@aws-sdk/client-lambda';
import { ListObjectsV2Command } from '@aws-sdk/client-s3';
import { CRD_KIND } from '../../../core/cluster-objects/conversion.ts';
import { webhookConfigurationName } from '../../../core/cluster-objects/names.ts';
import { CONFIGURATION_KINDS } from '../../../core/cluster-objects/webhooks.ts';
import { retirementKey } from '../../../core/contract/retirement.ts';
import { LISTENER_PORT } from '../../../core/contract/webhook-plan.ts';
import { awaitRollouts } from '../../../infra/installer/rollout.ts';
import { workloadNames } from '../../../infra/outputs.ts';
import { ROTATE_ANNOTATION } from '../../../webhooks/certificate-set.ts';
import { CHECK_WEBHOOK } from '../../../webhooks/configurations.ts';
import type { Deployment } from '../deployment.ts';
import { postOverTls } from '../http.ts';
import { until } from '../until.ts';
import type { Writer } from '../writer.ts';

export const podsOf = async (deployment: Deployment) => [
  ...(await deployment.pods('watcher')),
  ...(await deployment.pods('worker')),
];

/** The policies leave these marks and can deny, and a Timer is stored as its conversion says. */
export async function expectWebhooks(
  deployment: Deployment,
  writer: Writer,
  marks: Record<string, string>,
): Promise<void> {
  assert.deepEqual(await writer.marks(), marks);
  const ref = { apiVersion: `${writer.timerGroup}/v1`, kind: 'Timer', namespace: deployment.traffic.namespace };
  assert.deepEqual((await deployment.world.cluster.kube.get({ ...ref, name: await writer.timer() }))?.spec, {
    seconds: 120,
  });
}

export async function expectDenials(writer: Writer, ...policies: string[]): Promise<void> {
  for (const deniedBy of policies)
    await assert.rejects(writer.configMap({ deniedBy }), new RegExp(`${deniedBy} says no`));
}

/** A client of each policy's Service, which knows all of its path but the signature, runs no function. */
export async function expectForgeriesRefused(deployment: Deployment, policies: readonly string[]): Promise<void> {
  const { world, namespace } = deployment;
  const { kube } = world.cluster;
  const { prefix } = await deployment.outputs();
  const review = (name: string): object => ({
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    request: {
      uid: '1',
      operation: 'CREATE',
      kind: { group: '', version: 'v1', kind: 'ConfigMap' },
      name,
      userInfo: {},
      object: { metadata: { name } },
    },
  });
  for (const policy of policies) {
    const configuration = await kube.get({
      ...CONFIGURATION_KINDS.validating,
      name: webhookConfigurationName(prefix, policy),
    });
    const { clientConfig } = configuration!.webhooks!.find(({ name }) => name !== CHECK_WEBHOOK)!;
    const { name, path = '' } = clientConfig.service!;
    const { spec } = (await kube.get({ apiVersion: 'v1', kind: 'Service', namespace, name }))!;
    const tls = { ca: Buffer.from(clientConfig.caBundle!, 'base64'), servername: `${name}.${namespace}.svc` };
    const send = async (to: string, object: string): Promise<number> =>
      (await postOverTls(`https://${spec!.clusterIP}${to}`, review(object), tls)).status;

    const unsigned = path.replace(/\/[^/]+$/, '');
    for (const forged of ['/', unsigned, `${unsigned}/${'0'.repeat(32)}`, path.replace('/validating/', '/mutating/')]) {
      assert.equal(await send(forged, 'forged-review'), 404);
    }
    // The same request does run the function on the true path, and that shows in the logs.
    assert.equal(await send(path, `signed-for-${policy}`), 200);
    await until(`${policy} has logged the signed review`, async () =>
      assert.ok((await functionLogs(deployment)).includes(`signed-for-${policy}`), 'No log has it'),
    );
  }
  assert.ok(!(await functionLogs(deployment)).includes('forged-review'), 'A forged review ran a function');
}

async function functionLogs({ world: { site } }: Deployment): Promise<string> {
  const texts: string[] = [];
  for (const dir of ['lambda', 'pods'].map((name) => join(site.logDir, name))) {
    for (const file of await readdir(dir)) texts.push(await readFile(join(dir, file), 'utf8'));
  }
  return texts.join('\n');
}

/** Between deploys, the Lambdas that retire webhooks do nothing for whoever invokes them. */
export async function expectNoMadeUpRetirement(deployment: Deployment, policy: string): Promise<void> {
  const { lambda, s3, endpoint } = deployment.world.aws;
  const { bucket: Bucket, functions } = await deployment.outputs();
  const MarkerKey = retirementKey({
    name: policy,
    lambda: functions.find(({ name }) => name === policy)!.webhookLambda,
  });
  const ResourceProperties = { Version: '1', Function: policy, Bucket, MarkerKey };
  const Payload = JSON.stringify({
    RequestType: 'Delete',
    ResponseURL: `${endpoint}/_responses/made-up`,
    ResourceProperties,
  });
  const { Functions = [] } = await lambda.send(new ListFunctionsCommand());
  for (const { FunctionName } of Functions.filter((each) => each.FunctionName!.includes('RetireLambda'))) {
    await lambda.send(new InvokeCommand({ FunctionName, Payload }));
  }
  assert.equal((await s3.send(new ListObjectsV2Command({ Bucket, Prefix: MarkerKey }))).KeyCount, 0);
  await until('they have logged a refusal', async () => {
    assert.ok((await functionLogs(deployment)).includes('It acts only during a deploy'), 'No log has one');
  });
}

/** As `kubectl rollout restart` does. Resolves once every old Pod has ended. */
export async function restartPods(deployment: Deployment): Promise<void> {
  const { world, namespace } = deployment;
  const places = workloadNames(await deployment.outputs()).map((name) => ({ name, namespace }));
  const old = (await podsOf(deployment)).map(({ metadata }) => metadata.uid);
  const annotations = { 'kubectl.kubernetes.io/restartedAt': new Date().toISOString() };
  for (const place of places) {
    const ref = { apiVersion: 'apps/v1', kind: 'Deployment', ...place } as const;
    await world.cluster.kube.patch(ref, { spec: { template: { metadata: { annotations } } } });
  }
  await awaitRollouts(world.cluster.transport, places, AbortSignal.timeout(300_000));
  await untilOldPodsEnd(deployment);
  assert.ok(
    (await podsOf(deployment)).every(({ metadata }) => !old.includes(metadata.uid)),
    'An old Pod is left',
  );
}

/** A deploy does not wait for them, and a connection to one may break only as it ends. */
export function untilOldPodsEnd(deployment: Deployment): Promise<void> {
  return until('the old Pods have ended', async () => {
    const ending = (await podsOf(deployment)).filter(({ metadata }) => metadata.deletionTimestamp);
    assert.equal(ending.length, 0);
  });
}

/** Asks for a rotation of every server's certificate, and waits until each Pod presents another. */
export async function rotateCertificates(deployment: Deployment): Promise<void> {
  const { world, namespace } = deployment;
  const { kube } = world.cluster;
  const presented = async (): Promise<string[]> =>
    Promise.all((await podsOf(deployment)).map(({ status }) => fingerprintAt(status!.podIP!)));
  const before = await presented();
  for (const { metadata } of await kube.list({ apiVersion: 'v1', kind: 'Service', namespace })) {
    const secret = { apiVersion: 'v1', kind: 'Secret', namespace, name: metadata.name } as const;
    await kube.patch(secret, { metadata: { annotations: { [ROTATE_ANNOTATION]: 'now' } } });
  }
  await until('each Pod has a new certificate', async () => {
    assert.deepEqual(
      (await presented()).filter((each) => before.includes(each)),
      [],
    );
  });
}

async function fingerprintAt(host: string): Promise<string> {
  const socket = connect({ host, port: LISTENER_PORT, rejectUnauthorized: false });
  await once(socket, 'secureConnect');
  const { fingerprint256 } = socket.getPeerCertificate();
  socket.destroy();
  return fingerprint256;
}

/** The configurations and CRDs through which the API server can call the deployment, by name. */
export async function registrations({ world, namespace }: Deployment): Promise<string[]> {
  const { kube } = world.cluster;
  const kinds = [...Object.values(CONFIGURATION_KINDS), CRD_KIND];
  const objects = (await Promise.all(kinds.map((kind) => kube.list(kind)))).flat();
  const calling = objects.filter(({ metadata, ...rest }) =>
    JSON.stringify(rest).includes(`"namespace":"${namespace}"`),
  );
  return [...new Set(calling.map(({ metadata }) => metadata.name))];
}
