import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createLogger } from '../../../core/lib/log.ts';
import { SecretMask } from '../../../core/lib/secret-mask.ts';
import { hidingLookups } from '../../../engines/addons/helm/chart-secrets.ts';
import { readChart } from '../../../engines/addons/helm/chart.ts';
import { preview } from '../../../engines/addons/helm/commands.ts';
import type { HelmContext } from '../../../engines/addons/helm/types.ts';

const TEMPLATE = '{{ fail (printf "%s is too weak" ((lookup "v1" "Secret" "shop" "db").data.login | b64dec)) }}';
const PATH = '/api/v1/namespaces/shop/secrets/db';
/** What Helm prints for that template. */
const HELM = `#!/bin/sh
case "$*" in
  version*) echo v3.19.0; exit ;;
  *--v=6) echo 'I0101 round_trippers.go:632] "Response" verb="GET" url="https://cluster.example${PATH}"' >&2 ;;
esac
echo 'Error: execution error at (shop/templates/a.yaml:1:3): walrus-48 is too weak' >&2
exit 1
`;

test("Helm's error does not quote a Secret that the chart has looked up", async () => {
  const workDir = await mkdtemp(join(tmpdir(), 'lookup-'));
  onTestFinished(() => rm(workDir, { recursive: true }));
  const chartDir = join(workDir, 'shop');
  await mkdir(join(chartDir, 'templates'), { recursive: true });
  await writeFile(join(chartDir, 'templates/a.yaml'), TEMPLATE);
  await writeFile(join(workDir, 'helm'), HELM, { mode: 0o755 });
  const context = {
    env: { PATH: workDir, KUBECONFIG: join(workDir, 'kubeconfig') },
    workDir,
    transport: {
      json: ({ path }: { path: string }) =>
        Promise.resolve(path === PATH ? { data: { login: btoa('walrus-48') } } : {}),
    },
    signal: new AbortController().signal,
    log: createLogger({ write: () => {} }),
    mask: new SecretMask(),
  } as unknown as HelmContext;
  const release = { name: 'shop', namespace: 'shop', owner: 'test', chartDir, values: {} };
  const job = { release, chart: await readChart(release), context };

  await expect(preview(job, 'install')).rejects.toThrow('walrus-48 is too weak');
  const hidden: unknown = expect.stringContaining('*** is too weak');
  await expect(hidingLookups(release, context, () => preview(job, 'install'))).rejects.toMatchObject({
    message: hidden,
    stack: hidden,
    complaint: hidden,
  });
});
