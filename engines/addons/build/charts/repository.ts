import { createHash } from 'node:crypto';
import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../../../../core/lib/errors.ts';
import { decodeText } from '../../../../core/lib/text.ts';
import { createTempDir } from '../../../../core/process/leftovers.ts';
import { valueAt } from '../../common/json.ts';
import { parseYaml } from '../../common/yaml.ts';
import { unpackChart, type ChartFiles } from '../../helm/chart-files.ts';
import { chartCachePath, ChartError, helm, putInCache } from './helm-command.ts';
import { isLoopback, listTags } from './registry-tags.ts';
import { isExactVersion, type PublishedChart } from './source.ts';

export interface Fetched {
  /** `sha256:HEX` of the archive. */
  readonly digest: string;
  readonly version: string;
  readonly files: ChartFiles;
}

/** `version` may be a range. Without one, the newest version that is no pre-release is meant. */
type Wanted = Omit<PublishedChart, 'version'> & { readonly version?: string | undefined };

const digestOf = (archive: Buffer): string => `sha256:${createHash('sha256').update(archive).digest('hex')}`;
const cachedArchive = (digest: string): string => chartCachePath(`${digest.replace(':', '-')}.tgz`);

/** A chart that this machine has fetched before. */
export async function cachedChart(digest: string): Promise<Fetched | undefined> {
  const archive = await readFile(cachedArchive(digest)).catch(() => undefined);
  return archive && digestOf(archive) === digest ? opened(archive) : undefined;
}

export async function fetchChart(wanted: Wanted): Promise<Fetched> {
  const { repository, name, version } = wanted;
  const { path: dir, remove } = await createTempDir('chart');
  try {
    const flags = [`--destination=${dir}`, ...(version === undefined ? [] : [`--version=${version}`])];
    await (repository.startsWith('oci:') ? pullFromRegistry(wanted, flags, dir) : pullFromIndex(wanted, flags, dir));
    const [file] = (await readdir(dir, { withFileTypes: true })).filter((entry) => entry.isFile());
    const archive = await readFile(join(dir, file!.name));
    const chart = opened(archive);
    // Without a cache, the next build only has to fetch it again.
    await putInCache(cachedArchive(chart.digest), (draft) => writeFile(draft, archive)).catch(() => {});
    return chart;
  } catch (cause) {
    const what = [name, version].filter(Boolean).join(' ');
    const reason = messageOf(cause);
    throw new ChartError(`cannot fetch ${what} from ${repository}: ${reason}${adviceFor(wanted, reason)}`, { cause });
  } finally {
    await remove();
  }
}

function opened(archive: Buffer): Fetched {
  const files = unpackChart(archive);
  const version = String(valueAt(parseYaml(decodeText(files.get('Chart.yaml')!), { yesAndNo: true }), ['version']));
  return { digest: digestOf(archive), version, files };
}

/** In an index, Helm takes 1.2.3 to mean v1.2.3 as well. In a registry it does not. */
async function pullFromRegistry(wanted: Wanted, flags: readonly string[], dir: string): Promise<void> {
  const { version = '' } = wanted;
  const newest = isExactVersion(version) ? undefined : await newestTag(wanted, join(dir, 'index'));
  if (newest !== undefined) return pullTag(wanted, [...flags, `--version=${newest}`]);
  await pullTag(wanted, flags).catch((error: unknown) => {
    if (!isExactVersion(version) || !messageOf(error).includes('not found')) throw error;
    const other = version.startsWith('v') ? version.slice(1) : `v${version}`;
    return pullTag(wanted, [...flags, `--version=${other}`]).catch(() => Promise.reject(error as Error));
  });
}

/** Undefined if Helm is to choose by itself: when no tag starts with `v`, or when only Helm can reach the registry. */
async function newestTag({ repository, name, version }: Wanted, dir: string): Promise<string | undefined> {
  const tags = await listTags(`${repository}/${name}`).catch((): string[] => []);
  // A tag cannot hold a plus, so Helm writes an underscore.
  const versions = tags.map((tag) => tag.replaceAll('_', '+')).filter(isExactVersion);
  if (!versions.some((each) => each.startsWith('v'))) return undefined;

  // Given the tags as an index, Helm chooses among them, so that a range means the same in both kinds of repository.
  const entries = { [name]: versions.map((each) => ({ apiVersion: 'v2', name, version: each })) };
  const config = join(dir, 'repositories.yaml');
  await mkdir(dir);
  await writeFile(join(dir, 'tags-index.yaml'), JSON.stringify({ apiVersion: 'v1', entries }));
  await writeFile(config, JSON.stringify({ repositories: [{ name: 'tags' }] }));
  const flags = [`--repository-config=${config}`, `--repository-cache=${dir}`, `--version=${version ?? ''}`];
  const [found] = JSON.parse(await helm(['search', 'repo', '--output=json', ...flags])) as { version: string }[];
  if (!found) throw new Error(`it has no ${version === undefined ? 'version but pre-releases' : 'such version'}`);
  return found.version;
}

async function pullTag({ repository, name }: Wanted, flags: readonly string[]): Promise<void> {
  const pull = ['pull', `${repository}/${name}`, ...flags];
  await helm(pull).catch((error: unknown) => {
    // As Docker does, allow a registry on this machine to go without TLS.
    if (!isLoopback(repository) || !messageOf(error).includes('HTTP response to HTTPS')) throw error;
    return helm([...pull, '--plain-http']);
  });
}

/** Helm uses a repository's login and certificates only when the repository is called by its name. */
async function pullFromIndex({ repository, name }: Wanted, flags: readonly string[], dir: string): Promise<void> {
  const known = JSON.parse(await helm(['repo', 'list', '--output=json']).catch(() => '[]')) as Record<string, string>[];
  const alias = known.find(({ url }) => url?.replace(/\/+$/, '') === repository)?.name;
  const ownIndex = `--repository-cache=${join(dir, 'index')}`;
  if (alias !== undefined) await helm(['repo', 'update', ownIndex, '--', alias]);
  // Helm would otherwise look for the index of each of the user's other repositories.
  const byUrl = [`--repo=${repository}`, `--repository-config=${join(dir, 'index', 'none.yaml')}`, '--', name];
  const chart = alias === undefined ? byUrl : ['--', `${alias}/${name}`];
  await helm(['pull', ownIndex, ...flags, ...chart]);
}

function adviceFor({ repository, name }: Wanted, reason: string): string {
  const isRegistry = repository.startsWith('oci:');
  if (/locate any tags/.test(reason)) return ' (give an exact version)';
  if (isRegistry && repository.endsWith(`/${name}`)) return ` (leave /${name} off the end of the repository)`;
  if (!/\b40[13]\b|unauthorized|credential/i.test(reason)) return '';
  return ` (log in with "helm ${isRegistry ? 'registry login' : 'repo add'}")`;
}
