import * as z from 'zod';
import { fields, refuse } from '../../../../compiler/schemas/parts.ts';

/** A chart in an HTTP or OCI repository. */
export interface PublishedChart {
  readonly repository: string;
  readonly name: string;
  readonly version: string;
}

/** The field `chart` of a module's `hookline.yaml`. */
export type ChartSource = PublishedChart | { readonly path: string };

const EXACT_VERSION = 'must be one whole version, such as 1.16.2';

export const isExactVersion = (text: string): boolean => /^v?\d+\.\d+\.\d+([-+][\w.+-]+)?$/.test(text);

export const repositorySchema = z
  .string()
  .regex(/^(https?|oci):\/\/[^\s/]\S*$/, 'must be a URL that starts with https:// or oci://')
  .refine(
    (url) => !/^\w+:\/\/[^/]*@/.test(url),
    'holds a login, which would be deployed: give that to "helm repo add" or "helm registry login" instead',
  )
  .transform((url) => url.replace(/\/+$/, ''));

export const chartNameSchema = z
  .string()
  .regex(/^[a-z0-9][\w.-]*$/i, 'must be the bare name of a chart, such as cert-manager');

const publishedShape = {
  repository: repositorySchema,
  name: chartNameSchema,
  version: z.string(EXACT_VERSION).refine(isExactVersion, EXACT_VERSION),
};

export const chartSourceSchema = fields({
  ...z.object(publishedShape).partial().shape,
  path: z
    .string()
    .transform((path) => path.replace(/^\.\/|\/$/g, ''))
    .refine((path) => /^\w[\w.-]*$/.test(path), "must name a folder directly in the module's, such as chart")
    .optional(),
}).transform(({ path, ...published }, context): ChartSource => {
  for (const field of ['repository', 'name', 'version'] as const) {
    if (path === undefined && published[field] === undefined) refuse(context, [field], 'is missing');
    if (path !== undefined && published[field] !== undefined) refuse(context, [field], 'cannot go with path');
  }
  return path === undefined ? (published as PublishedChart) : { path };
});

export const describeChart = ({ repository, name, version }: PublishedChart): string =>
  `${name} ${version} from ${repository}`;

/** `release` is no pre-release, so it follows any pre-release of the same number. */
export function isNewer(release: string, than: string): boolean {
  const [number, other] = [release, than].map((version) => /\d[\d.]*/.exec(version)?.[0] ?? '');
  const order = number!.localeCompare(other!, 'en', { numeric: true });
  return order > 0 || (order === 0 && /^[^+]*-/.test(than));
}
