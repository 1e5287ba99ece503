import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readUserKubeconfig } from '../../local/cluster/user-kubeconfig.ts';
import { createProject } from '../support/project.ts';

const KUBECONFIG = `
current-context: second
contexts:
  - { name: first, context: { cluster: first, user: first } }
  - { name: second, context: { cluster: second, user: second } }
clusters:
  - { name: first, cluster: { server: 'https://127.0.0.1:1' } }
  - { name: second, cluster: { server: 'https://127.0.0.1:2', certificate-authority: ca.crt, tls-server-name: api } }
users:
  - { name: first, user: { token: other } }
  - { name: second, user: { client-key: /keys/me, exec: { command: ./login, args: [now] } } }
`;

test.each(['utf8', 'utf16le'] as const)(
  "the user's current context is taken alone, with absolute paths, from %s",
  async (encoding) => {
    const { dir } = await createProject({
      config: Buffer.from(`\uFEFF${KUBECONFIG.replaceAll('\n', '\r\n')}`, encoding),
    });
    expect(await readUserKubeconfig(join(dir, 'config'))).toEqual({
      cluster: {
        server: 'https://127.0.0.1:2',
        'certificate-authority': join(dir, 'ca.crt'),
        'tls-server-name': 'api',
      },
      user: { 'client-key': '/keys/me', exec: { command: join(dir, 'login'), args: ['now'] } },
    });
  },
);

test.each([
  ['a: 1\ntoken: "secret', /config: line 2: not valid YAML: a quote is not closed$/],
  ['a:\n\tb: 1', /line 2: not valid YAML: indent with spaces, not tabs$/],
  ['token: *secret', /names no anchor: put it in quotes$/],
  ['\n', /config is empty$/],
  ['clusters: { name: a }', /is not a kubeconfig: clusters/],
  [KUBECONFIG.replace('current-context: second', ''), /has no current-context/],
  [KUBECONFIG.replace('context: second', 'context: Second'), /has no context "Second". Did you mean second\?$/],
  [KUBECONFIG.replace('user: second', 'user: nobody'), /has no user "nobody". It has: first, second$/],
])('a bad kubeconfig is explained', async (config, message) => {
  const { dir } = await createProject({ config });
  await expect(readUserKubeconfig(join(dir, 'config'))).rejects.toThrow(message);
});
