import assert from 'node:assert/strict';
import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { NODE_IMAGE } from '../install/images.ts';
import type { RootParts } from '../install/parts.ts';
import { CHECKOUT } from '../install/release.ts';
import { run } from '../programs.ts';
import { logOf, startServer, type Site } from '../site.ts';
import { until } from '../until.ts';
import { NODE_ADDRESS, NODE_NAME } from './addresses.ts';
import { kubeconfigOf, type Cluster } from './control-plane.ts';
import { CNI_CONFIG, containerdConfig, kubeletConfig, proxyConfig } from './node-settings.ts';
import { keepPodLogs, POD_LOGS } from './pod-logs.ts';

/** containerd, the kubelet, kube-proxy and the scheduler. */
export async function startNode(site: Site, root: RootParts, cluster: Cluster): Promise<void> {
  const dir = join(site.workDir, 'node');
  const env = await nodeVariables(dir, root);
  async function file(name: string, content: string | object): Promise<string> {
    await writeFile(join(dir, name), typeof content === 'string' ? content : JSON.stringify(content));
    return join(dir, name);
  }
  const serve = (name: string, ...args: string[]): void => startServer(site, name, [name, ...args], { env });

  await file('cni/pods.conflist', CNI_CONFIG);
  serve('containerd', `--config=${await file('containerd.toml', containerdConfig(root.conda, join(dir, 'cni')))}`);
  serve(
    'kube-scheduler',
    `--kubeconfig=${kubeconfigOf(site, 'kube-scheduler')}`,
    '--leader-elect=false',
    '--secure-port=0',
  );
  await importImages(site, root, env);
  const config = await file('kubelet.json', kubeletConfig(POD_LOGS));
  serve('kubelet', `--kubeconfig=${kubeconfigOf(site, 'kubelet')}`, `--config=${config}`, `--node-ip=${NODE_ADDRESS}`);
  serve('kube-proxy', `--config=${await file('proxy.json', proxyConfig(kubeconfigOf(site, 'kube-proxy')))}`);
  keepPodLogs(join(site.logDir, 'pods'));

  await until('the node is ready', async () => {
    const node = await cluster.kube.get({ apiVersion: 'v1', kind: 'Node', name: NODE_NAME });
    assert.equal(node?.status?.conditions?.find(({ type }) => type === 'Ready')?.status, 'True');
    assert.deepEqual(node.spec?.taints ?? [], []);
  });
}

async function nodeVariables(dir: string, { conda, debian }: RootParts): Promise<NodeJS.ProcessEnv> {
  for (const part of ['bin', 'cni']) await mkdir(join(dir, part), { recursive: true });
  for (const family of ['iptables', 'ip6tables']) {
    for (const verb of ['', '-save', '-restore']) {
      await symlink(join(debian, 'usr/sbin/xtables-nft-multi'), join(dir, 'bin', family + verb));
    }
  }
  const libraries = join(debian, 'usr/lib/x86_64-linux-gnu');
  return {
    PATH: `${dir}/bin:${debian}/usr/bin:${conda}/bin:/usr/sbin:/usr/bin:/sbin:/bin`,
    LD_LIBRARY_PATH: libraries,
    XTABLES_LIBDIR: join(libraries, 'xtables'),
  };
}

/** The Node image gets the names that the release and the checkout ask for, so that nothing is pulled. */
async function importImages(site: Site, { images }: RootParts, env: NodeJS.ProcessEnv): Promise<void> {
  const ctr = (...args: string[]): Promise<string> =>
    run('ctr', ['--namespace=k8s.io', ...args], { env, log: logOf(site, 'containerd') });
  await until('containerd answers', () => ctr('version'));
  for (const archive of images) await ctr('images', 'import', archive);
  for (const source of [site.parts.release, CHECKOUT]) {
    const { DEFAULT_IMAGE } = await import(pathToFileURL(join(source, 'infra/kubernetes/pods.ts')).href);
    // containerd looks for an image with a digest under its name without the tag.
    await ctr('images', 'tag', '--force', NODE_IMAGE, DEFAULT_IMAGE.replace(/:[\w.-]+@/, '@'));
  }
}
