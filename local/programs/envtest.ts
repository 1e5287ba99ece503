import * as z from 'zod';
import { yamlDocuments } from '../../core/lib/yaml/read.ts';
import { UserError } from '../../core/lib/user-error.ts';
import { installOnce, type InstallOptions } from './cache.ts';
import { downloadText, installArchive, PLATFORM, type Archive } from './download.ts';

/** The Kubernetes project's list of test binaries, with the address and checksum of each archive. */
const RELEASES_URL = 'https://raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD/envtest-releases.yaml';

const releasesSchema = z.object({
  releases: z.record(z.string(), z.record(z.string(), z.object({ hash: z.string(), selfLink: z.string() }))),
});

export interface EnvtestOptions extends InstallOptions {
  readonly releasesUrl?: string;
}

/** Puts etcd, kube-apiserver and kubectl of the newest patch release of `minorVersion` in `dir`. */
export async function installEnvtest(dir: string, minorVersion: string, options: EnvtestOptions): Promise<void> {
  await installOnce(dir, async () => installArchive(await findArchive(minorVersion, options), dir, options), options);
}

async function findArchive(minorVersion: string, options: EnvtestOptions): Promise<Archive> {
  const { releasesUrl = RELEASES_URL } = options;
  options.onProgress?.(`Looking up Kubernetes ${minorVersion} in ${releasesUrl}`);
  const list = releasesSchema.safeParse(unlessBroken(await downloadText(releasesUrl, options)));
  if (!list.success) throw new UserError(`${releasesUrl} is not a list of envtest releases`);

  const [newest] = Object.entries(list.data.releases)
    .filter(([version]) => version.startsWith(`v${minorVersion}.`) && !version.includes('-'))
    .sort(([a], [b]) => b.localeCompare(a, 'en', { numeric: true }))
    .flatMap(([version, archives]) => archives[`envtest-${version}-${PLATFORM}.tar.gz`] ?? []);
  if (!newest) throw new UserError(`${releasesUrl} lists no Kubernetes ${minorVersion} for ${PLATFORM}`);
  // The programs are in controller-tools/envtest/.
  return { url: newest.selfLink, checksum: { bits: 512, hex: newest.hash }, strip: 2 };
}

/** A proxy may answer with a page of its own. */
function unlessBroken(yaml: string): unknown {
  try {
    return yamlDocuments(yaml).next().value;
  } catch {
    return undefined;
  }
}
