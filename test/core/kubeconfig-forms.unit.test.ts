import { join } from 'node:path';
import { expect, test } from 'vitest';
import { kubeconfigFileCredentials } from '../../core/kube/kubeconfig.ts';
import { createProject } from '../support/project.ts';

const kubeconfig = ({ user = '{ token: inline }', cluster = "{ server: 'https://127.0.0.1:1' }" } = {}) => `
current-context: c
contexts:
  - { name: c, context: { cluster: c, user: u } }
  - { name: slip, context: { cluster: '', user: '', namespace: shop } }
  - { name: bare, context: null }
clusters:
  - { name: slip, cluster: { server: '' } }
  - { name: c, cluster: ${cluster} }
users:
  - { name: '' }
  - { name: u, user: ${user} }
`;

async function open(config: string | Buffer) {
  const project = await createProject({ config, token: '\uFEFFfrom-file\r\n' });
  return { project, credentials: kubeconfigFileCredentials(join(project.dir, 'config')) };
}
const accessOf = async (config: string | Buffer) => (await open(config)).credentials.access();

test.each([
  ['half-filled entries that are not in use', kubeconfig()],
  ['a closing ---', `---${kubeconfig()}---\n`],
  ['a repeated key', `current-context: slip${kubeconfig()}`],
  ['UTF-16', Buffer.from(`\uFEFF${kubeconfig()}`, 'utf16le')],
  ['a merge key', `x: &x { token: inline }${kubeconfig({ user: '{ <<: *x }' })}`],
  ['empty fields', kubeconfig({ user: "{ token: inline, tokenFile: '', client-key: '', exec: null }" })],
  ['a token beside a missing file', kubeconfig({ user: '{ token: inline, tokenFile: absent }' })],
  ['a server without a scheme', kubeconfig({ cluster: "{ server: '127.0.0.1:1', insecure-skip-tls-verify: yes }" })],
])('a kubeconfig may have %s', async (_, config) => {
  expect(await accessOf(config)).toMatchObject({
    server: 'https://127.0.0.1:1',
    options: { headers: { Authorization: 'Bearer inline' } },
  });
});

test('a token in a file is found beside the kubeconfig, and followed as it is renewed', async () => {
  const { project, credentials } = await open(kubeconfig({ user: '{ token: old, tokenFile: token }' }));
  expect((await credentials.access()).options.headers).toEqual({ Authorization: 'Bearer from-file' });
  await project.write({ token: 'renewed' });
  expect((await credentials.access()).options.headers).toEqual({ Authorization: 'Bearer renewed' });
});

test('impersonation is sent whole', async () => {
  const user = '{ as: ann, as-uid: "7", as-groups: [a, b], as-user-extra: { shop.test/why: [audit] } }';
  expect((await accessOf(kubeconfig({ user }))).options.headers).toEqual({
    'Impersonate-User': 'ann',
    'Impersonate-Uid': '7',
    'Impersonate-Group': ['a', 'b'],
    'Impersonate-Extra-shop.test%2Fwhy': ['audit'],
  });
});

test.each([
  [{ user: '{ tokenFile: absent }' }, /The tokenFile of .*config cannot be read: .*absent/],
  [{ cluster: '{}' }, /the cluster "c" has no server/],
])('a fault in what the current context uses is named: %j', async (parts, message) => {
  await expect(accessOf(kubeconfig(parts))).rejects.toThrow(message);
});
