import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, request as httpRequest } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { startTestEmulator } from '../../support/emulator.ts';
import { effectsOn, isAllowed, isTrusted, type Call } from './iam.ts';

export const REGION = 'us-east-1';
export const ACCOUNT_ID = '000000000000';
/** The person who deploys, whom only a denial limits. */
export const OPERATOR = `arn:aws:iam::${ACCOUNT_ID}:user/operator`;
export const arn = (service: string, name: string) => `arn:aws:${service}:${REGION}:${ACCOUNT_ID}:${name}`;
export const queueArn = (url: string) => arn('sqs', url.split('/').at(-1)!);

/** Nothing under this path is ever answered. */
export const NO_ROUTE = '/no-route';

export type Account = Awaited<ReturnType<typeof startAccount>>;

const xmlText = (text: string) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
const xml = (fields) =>
  Object.entries(fields)
    .flatMap(([tag, value]) => [value].flat().map((item) => [tag, item]))
    .map(([tag, item]) => `<${tag}>${typeof item === 'string' ? xmlText(item) : xml(item)}</${tag}>`)
    .join('');

/** The action, resource and condition keys of a request that associates an access policy or removes one. */
function accessPolicyCall(method: string, url: string, body: Buffer) {
  const [, , cluster, , principal, kind, policy] = url.split('/').map(decodeURIComponent);
  if (kind !== 'access-policies' || method === 'GET') return undefined;
  const [type, name] = principal.split(':').at(-1).split('/');
  const entry = arn('eks', `access-entry/${cluster}/${type}/${ACCOUNT_ID}/${name}/1a2b3c`);
  const keys = { 'eks:clusterName': cluster, 'eks:principalArn': principal };
  if (method === 'DELETE') return ['eks:DisassociateAccessPolicy', entry, { ...keys, 'eks:policyArn': policy }];
  const { policyArn, accessScope } = JSON.parse(body);
  const more = { 'eks:policyArn': policyArn, 'eks:accessScope': accessScope.type };
  return ['eks:AssociateAccessPolicy', entry, { ...keys, ...more }];
}

/**
 * An AWS account on loopback. Each call is recorded and judged by the deployed policies; SQS and S3 calls then go on
 * to the emulator, and the few others are answered here.
 */
export async function startAccount() {
  const emulator = await startTestEmulator();
  const state = {
    /** Policy statements, by the resource that declared them. */
    policies: new Map<string, object[]>(),
    trust: new Map<string, object>(),
    keys: new Map<string, string>(),
    /** The tags of roles and users, as condition keys. */
    principalTags: new Map<string, Record<string, string>>(),
    /** The status of each resource of the stack that is being deployed, by its path. */
    resourceStatus: new Map<string, string>(),
    secrets: new Map<string, string | undefined>(),
    clusters: new Map<string, object>(),
    stacks: new Map<string, { status: string; outputs: Record<string, string> }>(),
    /** What was PUT to a custom resource's response URL, by path. */
    responses: new Map<string, { body: Buffer; contentType?: string }>(),
    /** Role ARNs, by the path of their container credentials. */
    podRoles: new Map<string, string>(),
    /** What EKS has besides clusters: the answer to each request that it knows, by decoded path and query. */
    eksAnswers: new Map<string, object>(),
    /** By cluster, what gives the policies of a principal's access entry, or undefined if it has none. */
    accessPolicies: new Map<string, (principal: string) => Set<string> | undefined>(),
    /** The body of each PutMetricData that was allowed. */
    metrics: [] as object[],
    logLines: [] as string[],
    calls: [] as (Call & { allowed: boolean })[],
  };
  const cleanUps = [];
  const statements = () => [...state.policies.values()].flat();

  function issueKey(principal: string) {
    const AccessKeyId = `TEST${randomBytes(8).toString('hex').toUpperCase()}`;
    state.keys.set(AccessKeyId, principal);
    const Expiration = new Date(Date.now() + 3_600_000).toISOString();
    return { AccessKeyId, SecretAccessKey: `secret-${AccessKeyId}`, SessionToken: 'session', Expiration };
  }

  function describeCall(service: string, { method, url, headers }, body: Buffer) {
    const operation = headers['x-amz-target']?.split('.')[1];
    const path = decodeURIComponent(url.split('?')[0]);
    if (service === 'sqs') return [`sqs:${operation.replace(/Batch$/, '')}`, queueArn(JSON.parse(body).QueueUrl)];
    if (service === 'secretsmanager') return [`secretsmanager:${operation}`, JSON.parse(body).SecretId];
    if (service === 'monitoring') {
      return [`cloudwatch:${operation}`, '*', { 'cloudwatch:namespace': JSON.parse(body).Namespace }];
    }
    if (service === 'logs') {
      const { logGroupName, logStreamName } = JSON.parse(body);
      return [`logs:${operation}`, arn('logs', `log-group:${logGroupName}:log-stream:${logStreamName}`)];
    }
    if (service === 'cloudformation') return [`cloudformation:${form(body).Action}`, form(body).StackName];
    if (service === 'eks' && /^\/clusters\/[^/]+$/.test(path)) {
      return ['eks:DescribeCluster', arn('eks', path.replace('/clusters', 'cluster'))];
    }
    const policy = service === 'eks' && accessPolicyCall(method, url, body);
    if (policy) return policy;
    if (service === 'eks') return ['eks:Describe', decodeURIComponent(url)];
    if (/[?&]list-type=2/.test(url)) return ['s3:ListBucket', `arn:aws:s3:::${path.split('/')[1]}`];
    const s3Action = /[?&]x-id=(GetObject|PutObject|DeleteObject)\b/.exec(url)?.[1];
    return s3Action ? [`s3:${s3Action}`, `arn:aws:s3:::${path.slice(1)}`] : [`${service}:${method}`, path];
  }

  const form = (body: Buffer) => Object.fromEntries(new URLSearchParams(body.toString()));
  const jsonError = (status: number, type: string) => [status, { __type: type, message: type }, type];
  const xmlError = (status: number, Code: string, Message = Code) => [
    status,
    xml({ ErrorResponse: { Error: { Code, Message } } }),
  ];

  function answer({ action, resource, keys }: Call, body: Buffer) {
    if (action === 'eks:AssociateAccessPolicy' || action === 'eks:DisassociateAccessPolicy') {
      const policies = state.accessPolicies.get(keys['eks:clusterName'])?.(keys['eks:principalArn']);
      const policy = keys['eks:policyArn'];
      const isDone = action === 'eks:AssociateAccessPolicy' ? policies?.add(policy) : policies?.delete(policy);
      return isDone ? [200, {}] : jsonError(404, 'ResourceNotFoundException');
    }
    if (action === 'lambda:GET') return [200, { AccountLimit: { ConcurrentExecutions: 1000 } }];
    if (action === 'cloudwatch:PutMetricData') state.metrics.push(JSON.parse(body));
    if (action === 'eks:Describe') {
      if (state.eksAnswers.has(resource)) return [200, state.eksAnswers.get(resource)];
      return resource.includes('?') ? [200, {}] : jsonError(404, 'ResourceNotFoundException');
    }
    if (action === 'logs:PutLogEvents')
      state.logLines.push(...JSON.parse(body).logEvents.map(({ message }) => message));
    if (/^(cloudwatch|logs):/.test(action)) return [200, {}];
    if (action === 'eks:DescribeCluster') {
      const cluster = state.clusters.get(resource.split('/')[1]!);
      return cluster ? [200, { cluster }] : jsonError(404, 'ResourceNotFoundException');
    }
    if (action === 'secretsmanager:PutSecretValue' && state.secrets.has(resource)) {
      state.secrets.set(resource, JSON.parse(body).SecretString);
      return [200, { ARN: resource }];
    }
    if (action.startsWith('secretsmanager:')) {
      const SecretString = state.secrets.get(resource);
      return SecretString ? [200, { SecretString }] : jsonError(400, 'ResourceNotFoundException');
    }
    if (action === 'cloudformation:DescribeStackResource') {
      const id = form(body).LogicalResourceId;
      const ResourceStatus = state.resourceStatus.get(id);
      if (!ResourceStatus)
        return xmlError(400, 'ValidationError', `Resource ${id} does not exist for stack ${resource}`);
      const DescribeStackResourceResult = { StackResourceDetail: { ResourceStatus } };
      return [200, xml({ DescribeStackResourceResponse: { DescribeStackResourceResult } })];
    }
    const stack = state.stacks.get(resource);
    if (!stack) return xmlError(400, 'ValidationError', `Stack with id ${resource} does not exist`);
    const member = Object.entries(stack.outputs).map(([OutputKey, OutputValue]) => ({ OutputKey, OutputValue }));
    const Stacks = { member: { StackName: resource, StackStatus: stack.status, Outputs: { member } } };
    return [200, xml({ DescribeStacksResponse: { DescribeStacksResult: { Stacks } } })];
  }

  function assumeRoleWithWebIdentity({ RoleArn, WebIdentityToken }) {
    const { iss, sub, aud } = JSON.parse(Buffer.from(WebIdentityToken.split('.')[1], 'base64url').toString());
    const issuer = iss.replace('https://', '');
    const provider = `arn:aws:iam::${ACCOUNT_ID}:oidc-provider/${issuer}`;
    const keys = { [`${issuer}:sub`]: sub, [`${issuer}:aud`]: aud[0] };
    if (!isTrusted(state.trust.get(RoleArn), provider, 'sts:AssumeRoleWithWebIdentity', keys)) {
      return xmlError(403, 'AccessDenied');
    }
    const AssumeRoleWithWebIdentityResult = { Credentials: issueKey(RoleArn) };
    return [200, xml({ AssumeRoleWithWebIdentityResponse: { AssumeRoleWithWebIdentityResult } })];
  }

  function signedSts(principal: string | undefined, { Action, RoleArn }) {
    if (!principal)
      return xmlError(403, 'InvalidClientTokenId', 'The security token included in the request is invalid.');
    if (Action === 'GetCallerIdentity') {
      return [200, xml({ GetCallerIdentityResponse: { GetCallerIdentityResult: { Arn: principal } } })];
    }
    // The operator's own policy lets it assume any role that trusts the account.
    const trusted = principal === OPERATOR ? `arn:aws:iam::${ACCOUNT_ID}:root` : principal;
    if (!isTrusted(state.trust.get(RoleArn), trusted, `sts:${Action}`, {})) return xmlError(403, 'AccessDenied');
    return [200, xml({ AssumeRoleResponse: { AssumeRoleResult: { Credentials: issueKey(RoleArn) } } })];
  }

  function unsigned({ url, headers }, body: Buffer) {
    if (url.startsWith('/responses/')) {
      state.responses.set(url, { body, contentType: headers['content-type'] });
      return [200, ''];
    }
    if (!state.podRoles.has(url)) return assumeRoleWithWebIdentity(form(body));
    const key = issueKey(state.podRoles.get(url)!);
    return [200, { ...key, Token: key.SessionToken }];
  }

  const server = createServer(async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    if (!body || request.url.startsWith(NO_ROUTE)) return void response.destroy();
    const reply = ([status, content, errorType]) =>
      response
        .writeHead(status, errorType ? { 'x-amzn-errortype': errorType } : {})
        .end(typeof content === 'string' ? content : JSON.stringify(content));
    const [, key, service] = /Credential=(\w+)\/\d+\/[\w-]+\/(\w+)\//.exec(request.headers.authorization ?? '') ?? [];
    if (!key) return reply(unsigned(request, body));
    if (service === 'sts') return reply(signedSts(state.keys.get(key), form(body)));

    const [action, resource, keys] = describeCall(service!, request, body);
    const principal = state.keys.get(key) ?? key;
    const call = { principal, action, resource, keys: { ...state.principalTags.get(principal), ...keys } };
    const allowed =
      principal === OPERATOR ? !effectsOn(statements(), call).includes('Deny') : isAllowed(statements(), call);
    state.calls.push({ ...call, allowed });
    const s3Denial = [403, xml({ Error: { Code: 'AccessDenied', Message: 'Access Denied' } })];
    if (!allowed) return reply(service === 's3' ? s3Denial : jsonError(403, 'AccessDeniedException'));
    if (service !== 'sqs' && service !== 's3') return reply(answer(call, body));

    // A long poll ends within a second, so that a worker which is told to stop need not wait for it.
    const onward = service === 'sqs' ? Buffer.from(String(body).replace(/(?<="WaitTimeSeconds":)[1-9]\d*/, '1')) : body;
    const { expect, ...headers } = request.headers;
    if (service === 'sqs') headers['content-length'] = onward.length;
    httpRequest(emulator.endpoint + request.url, { method: request.method, headers }, (answered) => {
      if (service === 's3' && answered.statusCode === 404) {
        // S3 admits that a key is missing only to those who may list the bucket.
        const listing = { ...call, action: 's3:ListBucket', resource: resource.split('/')[0] };
        state.calls.push({ ...listing, allowed: isAllowed(statements(), listing) });
        if (!state.calls.at(-1)!.allowed) return reply(s3Denial);
      }
      answered.pipe(response.writeHead(answered.statusCode!, answered.headers));
    })
      .on('error', () => response.destroy())
      .end(onward);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const endpoint = `http://127.0.0.1:${server.address().port}`;

  return {
    ...state,
    emulator,
    endpoint,
    statements,
    issueKey,
    /** The variables of a process that acts as this principal. */
    envOf(principal: string) {
      const { AccessKeyId, SecretAccessKey, SessionToken } = issueKey(principal);
      return {
        AWS_ENDPOINT_URL: endpoint,
        AWS_REGION: REGION,
        AWS_ACCESS_KEY_ID: AccessKeyId,
        AWS_SECRET_ACCESS_KEY: SecretAccessKey,
        AWS_SESSION_TOKEN: SessionToken,
      };
    },
    onStop: (cleanUp: () => unknown) => void cleanUps.push(cleanUp),
    async stop() {
      for (const cleanUp of cleanUps) cleanUp();
      server.closeAllConnections();
      server.close();
      await emulator.stop();
    },
  };
}
