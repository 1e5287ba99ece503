import { join } from 'node:path';
import { bundleProgram } from '../../../compiler/programs.ts';
import { applySet } from '../../../core/cluster-objects/apply.ts';
import { webhookPlanName, webhookServerName } from '../../../core/cluster-objects/names.ts';
import { CONFIGURATION_KINDS, webhookObjects, webhookPlan } from '../../../core/cluster-objects/webhooks.ts';
import { freePorts } from '../../../local/free-port.ts';
import { buildProject } from '../../../project/index.ts';
import { createCertificate } from '../../../webhooks/create-certificate.ts';
import { createProject } from '../../support/project.ts';
import type { Rig } from '../rig/rig.ts';
import { subjectScript } from '../rig/subject.ts';

const HOST = '127.0.0.1';
const POLICY = `import { defineAdmission } from 'hookline';
export default defineAdmission({ for: { apiVersion: 'v1', kind: 'Pod' }, labels: 'webhook=hookline', validate() {} });`;

/** Reviews the Pods labelled `webhook=bare`. */
export async function startBareWebhook(rig: Rig) {
  const [[port], { cert, key }] = await Promise.all([freePorts(HOST, 1), createCertificate(HOST, Date.now())]);
  const subject = rig.start('bare', [subjectScript('bare-webhook')], { CERT: cert, KEY: key, PORT: String(port) });
  await subject.until(() => subject.printed('ready'));
  const webhook = {
    name: 'bare.example.com',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    clientConfig: { url: `https://${HOST}:${port}/`, caBundle: btoa(cert) },
    objectSelector: { matchLabels: { webhook: 'bare' } },
    rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['pods'], operations: ['CREATE'] }],
  };
  await rig.kube.apply({ ...CONFIGURATION_KINDS.validating, metadata: { name: 'bare' }, webhooks: [webhook] });
}

/** Reviews the Pods labelled `webhook=hookline`, with the listener and the bundle that are deployed. */
export async function startHooklineWebhook(rig: Rig) {
  const [[port, lambdaPort], dir, project] = await Promise.all([
    freePorts(HOST, 2),
    rig.folder(),
    createProject({ 'functions/policy.ts': POLICY }),
  ]);
  const { manifest, functionDirs } = await buildProject({ projectDir: project.dir, outDir: dir });
  const outFile = join(dir, 'listener.mjs');
  await bundleProgram({ entry: join(import.meta.dirname, '../../../webhooks/main.ts'), outFile });

  const place = { prefix: 'bench', namespace: 'hookline', owner: 'bench' };
  const plan = webhookPlan(manifest, { ...place, lambdas: { policy: 'policy' }, address: { host: HOST, port: port! } });
  await rig.kube.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: place.namespace } });
  await applySet(rig.transport, webhookObjects(plan), place);
  const shared = {
    ...(await rig.environment(await rig.gateway())),
    HOOKLINE_DEPLOYMENT: 'bench',
    HOOKLINE_BUCKET: await rig.aws.createBucket('webhooks'),
  };
  const queues = { HOOKLINE_QUEUE_URL: 'unused', HOOKLINE_DLQ_URL: 'unused' };
  const lambda = rig.start('lambda', [subjectScript('lambda-invoke')], {
    ...shared,
    ...queues,
    BUNDLE: functionDirs.policy,
    PORT: String(lambdaPort),
  });
  await lambda.until(() => lambda.lines.includes('ready'));
  const listener = rig.start('listener', [outFile], {
    ...shared,
    AWS_ENDPOINT_URL_LAMBDA: `http://${HOST}:${lambdaPort}`,
    HOOKLINE_WEBHOOK_SECRET: `${place.namespace}/${webhookServerName(place.prefix)}`,
    HOOKLINE_WEBHOOK_PLAN: `${place.namespace}/${webhookPlanName(place.prefix)}`,
    HOOKLINE_WEBHOOK_HOST: HOST,
    HOOKLINE_WEBHOOK_PORT: String(port),
  });
  await listener.until(() => listener.printed('webhooks serving'));
  return { lambda, listener };
}
