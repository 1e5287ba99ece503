import { createReadStream } from 'node:fs';
import { stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';

export interface ApiRequest {
  /** As RBAC names it, such as `list` or `patch`. */
  readonly verb: string;
  /** Such as `pods`. Absent for discovery. */
  readonly resource: string | undefined;
  /** Whether it is the first page of a list of all the objects that match, and not a look for one name or any one. */
  readonly isFullList: boolean;
}

/** The operators use ServiceAccounts, and the rig does not. */
const POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['ResponseStarted', 'ResponseComplete'],
  rules: [{ level: 'Metadata', userGroups: ['system:serviceaccounts'] }],
};

/** Has the API server itself note each request of an operator, so that all operators are counted in one way. */
export async function openAuditLog(dir: string) {
  const [policy, log] = [join(dir, 'audit-policy.json'), join(dir, 'audit.log')];
  await Promise.all([writeFile(policy, JSON.stringify(POLICY)), writeFile(log, '')]);
  return {
    flags: [`--audit-policy-file=${policy}`, `--audit-log-path=${log}`, '--audit-log-maxsize=10000'],
    /** Returns a function that reads the requests made since this call. */
    async fromNow() {
      const { size: start } = await stat(log);
      return async () => (await text(createReadStream(log, { start }))).split('\n').slice(0, -1).map(requestOf);
    },
  };
}

function requestOf(line: string): ApiRequest {
  const { verb, objectRef, requestURI } = JSON.parse(line);
  const query = new URLSearchParams(requestURI.split('?')[1]);
  const listsAll = verb === 'list' && !query.get('continue') && query.get('limit') !== '1';
  const streamsAll = verb === 'watch' && query.get('sendInitialEvents') === 'true';
  return { verb, resource: objectRef?.resource, isFullList: (listsAll || streamsAll) && !objectRef?.name };
}
