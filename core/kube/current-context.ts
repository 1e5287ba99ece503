import { resolve } from 'node:path';
import * as z from 'zod';
import { choices } from '../lib/choices.ts';
import { UserError } from '../lib/user-error.ts';
import { yamlDocuments } from '../lib/yaml/read.ts';
import { YamlError } from '../lib/yaml/scanner.ts';

/** The `cluster` and `user` entries of a kubeconfig, in its own field names. */
export interface CurrentContext {
  readonly cluster: { readonly server: string; readonly [field: string]: unknown };
  readonly user: Readonly<Record<string, unknown>>;
}

// As for kubectl, an entry may be half filled while the current context does not use it.
const entries = z.array(z.looseObject({ name: z.string().nullish() }).nullable()).nullish();
const kubeconfigSchema = z.object({
  'current-context': z.string().nullish(),
  contexts: entries,
  clusters: entries,
  users: entries,
});
const fieldsSchema = z.record(z.string(), z.unknown());

const PATH_FIELDS = ['certificate-authority', 'client-certificate', 'client-key', 'tokenFile'];
const TLS_FIELD = /^(certificate-authority|client-certificate|insecure-skip-tls-verify)/;
const COMMON_MISTAKES: readonly [RegExp, string][] = [
  [/^```/m, 'take out the ``` lines'],
  [/^ *\t/m, 'indent with spaces, not tabs'],
  [/\u00A0/, 'it has a no-break space'],
  [/^\s*\/\//m, 'a comment starts with #, not //'],
];

/** The first document. No error quotes the text, which may hold a token. */
export function parseKubeconfig(text: string, origin: string): unknown {
  try {
    for (const document of yamlDocuments(text)) return document;
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    const cause = COMMON_MISTAKES.find(([pattern]) => pattern.test(text))?.[1] ?? error.problem;
    throw new UserError(`${origin}: line ${error.line}: not valid YAML: ${cause}`);
  }
  throw new UserError(`${origin} is empty`);
}

/** What the current context uses, less its empty fields. Relative paths are made absolute from `folder`, if given. */
export function currentContextOf(document: unknown, origin: string, folder: string | undefined): CurrentContext {
  const parsed = kubeconfigSchema.safeParse(document);
  if (!parsed.success) {
    const [issue] = parsed.error.issues;
    throw new UserError(
      [`${origin} is not a kubeconfig`, issue?.path.join('.'), issue?.message].filter(Boolean).join(': '),
    );
  }
  const config = parsed.data;
  function named(part: 'context' | 'cluster' | 'user', wanted: string): Record<string, unknown> {
    const list = config[`${part}s`] ?? [];
    const found = list.find((entry) => entry?.name === wanted);
    if (!found) {
      const names = list.flatMap((entry) => entry?.name ?? []);
      throw new UserError(`${origin} has no ${part} ${JSON.stringify(wanted)}. ${choices(wanted, names)}`);
    }
    const fields = Object.entries(fieldsSchema.safeParse(found[part]).data ?? {});
    const filled = Object.fromEntries(fields.filter(([, value]) => value !== null && value !== ''));
    return folder === undefined ? filled : withAbsolutePaths(filled, folder);
  }

  const current = config['current-context'];
  if (!current) throw new UserError(`${origin} has no current-context: choose one with kubectl config use-context`);
  const context = named('context', current);
  const clusterName = typeof context.cluster === 'string' ? context.cluster : '';
  const { server, ...cluster } = named('cluster', clusterName);
  if (typeof server !== 'string') {
    throw new UserError(`${origin}: the cluster ${JSON.stringify(clusterName)} has no server: add its address`);
  }
  const user = typeof context.user === 'string' ? named('user', context.user) : {};
  // kubectl reads YAML 1.1.
  const skip = cluster['insecure-skip-tls-verify'];
  if (typeof skip === 'string') cluster['insecure-skip-tls-verify'] = /^(y|yes|on)$/i.test(skip);
  const hasTls = Object.entries({ ...cluster, ...user }).some(([field, value]) => TLS_FIELD.test(field) && value);
  const scheme = server.includes('://') ? '' : hasTls ? 'https://' : 'http://';
  return { cluster: { ...cluster, server: scheme + server }, user };
}

function withAbsolutePaths(entry: Record<string, unknown>, base: string): Record<string, unknown> {
  const changes: Record<string, unknown> = {};
  for (const field of PATH_FIELDS) {
    if (typeof entry[field] === 'string') changes[field] = resolve(base, entry[field]);
  }
  // A command without a slash is looked up on PATH.
  const exec = z.looseObject({ command: z.string().includes('/') }).safeParse(entry.exec).data;
  if (exec) changes.exec = { ...exec, command: resolve(base, exec.command) };
  return { ...entry, ...changes };
}
