import * as z from 'zod';
import { watcherKeySecretName, workerKeySecretName } from '../../core/cluster-objects/names.ts';
import type { VariableName } from '../../core/contract/environment.ts';

/** How the pods of the watcher or of a worker authenticate to AWS. */
export const podCredentialsSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('podIdentity') }),
  z.object({ type: z.literal('webIdentity'), roleArn: z.string() }),
  /** `secretArn` names where Secrets Manager keeps the key, as a JSON object that becomes a Secret's data. */
  z.object({ type: z.literal('accessKey'), secretArn: z.string() }),
]);

export type PodCredentials = z.infer<typeof podCredentialsSchema>;

const ACCESS_KEY_VARIABLES = ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY'] as const;
export const STS_AUDIENCE = 'sts.amazonaws.com';
/** The key of the Secret that holds a worker's access key, as a file of AWS profiles. */
export const CREDENTIALS_FILE = 'credentials';
const AWS_DIR = '/var/run/secrets/hookline.dev/aws';

export interface PodAdditions {
  readonly env: readonly object[];
  readonly volumeMounts: readonly object[];
  readonly volumes: readonly object[];
}

export function podCredentials(prefix: string, credentials: PodCredentials): PodAdditions {
  switch (credentials.type) {
    case 'podIdentity': {
      const env: { name: VariableName; value?: string; valueFrom?: object }[] = [
        { name: 'HOOKLINE_POD_IDENTITY', value: 'true' },
        { name: 'HOOKLINE_POD_NAME', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
        { name: 'HOOKLINE_POD_NAMESPACE', valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } },
      ];
      return { env, volumeMounts: [], volumes: [] };
    }
    case 'webIdentity': {
      const serviceAccountToken = { path: 'token', audience: STS_AUDIENCE, expirationSeconds: 3600 };
      const variables = { AWS_ROLE_ARN: credentials.roleArn, AWS_WEB_IDENTITY_TOKEN_FILE: `${AWS_DIR}/token` };
      return withFile({ serviceAccountToken }, variables);
    }
    case 'accessKey': {
      const name = watcherKeySecretName(prefix);
      const env = ACCESS_KEY_VARIABLES.map((key) => ({ name: key, valueFrom: { secretKeyRef: { name, key } } }));
      return { env, volumeMounts: [], volumes: [] };
    }
  }
}

/** A worker's access key can only assume the function's role, which takes a file of profiles rather than variables. */
export function workerCredentials(prefix: string, functionName: string, credentials: PodCredentials): PodAdditions {
  if (credentials.type !== 'accessKey') return podCredentials(prefix, credentials);
  const secret = { name: workerKeySecretName(prefix, functionName) };
  return withFile({ secret }, { AWS_SHARED_CREDENTIALS_FILE: `${AWS_DIR}/${CREDENTIALS_FILE}` });
}

function withFile(source: object, variables: Record<string, string>): PodAdditions {
  return {
    env: Object.entries(variables).map(([name, value]) => ({ name, value })),
    volumeMounts: [{ name: 'hookline-aws', mountPath: AWS_DIR, readOnly: true }],
    volumes: [{ name: 'hookline-aws', projected: { sources: [source] } }],
  };
}
