import * as z from 'zod';
import { fields, namespaceName, seconds } from '../compiler/schemas/parts.ts';
import type { FleetConfig } from '../core/contract/fleet.ts';
import { closest } from '../core/lib/suggest.ts';

const MAX_CLUSTERS = 500;
/** CodePipeline gives a CodeBuild action 8 hours, and the gate has to install first. */
const MAX_GATE_SECONDS = 7 * 3600;
/** The classes travel in a Lambda's environment, which has 4 KB for everything. */
const MAX_CLASSES_LENGTH = 1000;

/** They are all named in one trust policy, which holds 2,048 characters. */
const MAX_STARTERS = 5;

const text = (form: RegExp, message: string): z.ZodString => z.string().regex(form, message);

const label = (what: string): z.ZodString =>
  text(/^[0-9A-Za-z][\w-]{0,39}$/, `is not a ${what}: use up to 40 letters, digits, hyphens and underscores`);

const idList = (prefix: string): z.ZodType<string[]> =>
  z
    .array(text(new RegExp(`^${prefix}-[0-9a-f]+$`), `must be an id such as ${prefix}-0a1b2c3d`))
    .min(1, 'is empty: give an id, or leave the field out');

const clusterSchema = fields({
  name: text(/^[0-9A-Za-z][\w-]{0,99}$/, 'is not a cluster name: use up to 100 letters, digits, "-" and "_"'),
  stage: label('stage name'),
  classes: z
    .array(text(/^\w[\w-]*$/, 'is not a class: use letters, digits, hyphens and underscores'))
    .refine((names) => JSON.stringify(names).length <= MAX_CLASSES_LENGTH, {
      error: `must fit in ${MAX_CLASSES_LENGTH} characters: let modules/facts/ define the others`,
    })
    .optional(),
  provider: label('provider name').optional(),
  account: z
    .string('must be 12 digits in quotes, such as "012345678901"')
    .regex(/^\d{12}$/, 'must be 12 digits, with no hyphens')
    .optional(),
  region: text(/^[a-z]{2,4}(-[a-z]+)+-\d+$/, 'must be an AWS region, such as "eu-west-1"').optional(),
  eks: z.boolean().optional(),
  oidcProvider: text(/^arn:[\w-]+:iam::\d{12}:oidc-provider\/\S+$/, "must be an IAM OIDC provider's ARN").optional(),
  namespace: namespaceName.optional(),
  subnets: idList('subnet').optional(),
  securityGroups: idList('sg').optional(),
  // Synthesis checks these values, by the rules of the `-c` settings.
  keyVersions: z.array(z.number()).optional(),
  kmsKey: z.string().optional(),
  permissionsBoundary: z.string().optional(),
  tags: z.record(z.string(), z.string()).optional(),
  terminationProtection: z.boolean().optional(),
  logRetention: z.number().optional(),
  alarmEmail: z.string().optional(),
  proxy: z.string().optional(),
  noProxy: z.array(z.string()).optional(),
  image: z.string().optional(),
  pullSecret: z.array(z.string()).optional(),
  priorityClass: z.string().optional(),
  metricsFrom: z.array(z.string()).optional(),
}).refine(({ subnets, securityGroups }) => !subnets === !securityGroups, {
  error: 'subnets and securityGroups go together: give both',
});

const pipelineSchema = fields({
  repository: text(/^(?!.*\.git$)[\w.-]+(\/[\w.-]+)+$/, 'must be OWNER/NAME, with no host and no .git'),
  branch: text(/^[^\s~^:?*[\\]+$/, 'is not the name of a branch').optional(),
  connection: text(
    /^arn:aws[\w-]*:(codeconnections|codestar-connections):[a-z\d-]+:\d{12}:connection\/[\w-]+$/,
    'must be an ARN such as arn:aws:codeconnections:REGION:ACCOUNT:connection/ID',
  ),
  triggerOnPush: z.boolean().optional(),
  startedBy: z.array(z.string()).max(MAX_STARTERS, `must name at most ${MAX_STARTERS}: one is enough`).optional(),
  gateTimeout: seconds(60, MAX_GATE_SECONDS).optional(),
  rollback: z.union([z.boolean(), z.array(z.string())], 'must be true, false or a list of stages').optional(),
});

export const fleetShape = {
  clusters: z.array(clusterSchema).max(MAX_CLUSTERS, `must have at most ${MAX_CLUSTERS} clusters`).optional(),
  stages: z.array(label('stage name')).optional(),
  pipeline: pipelineSchema.optional(),
};

/** The faults that involve more than one field. */
export function checkFleet({ clusters = [], stages, pipeline }: FleetConfig, context: z.RefinementCtx): void {
  const refuse = (path: (string | number)[], message: string): void =>
    context.addIssue({ code: 'custom', path, message });

  // Names also become file names and classes, where case, "-" and "_" cannot be relied on to differ.
  const stem = (name: string): string => name.toLowerCase().replaceAll('-', '_');
  const places = new Map<string, number>();
  const spellings = new Map((stages ?? []).map((stage) => [stem(stage), stage]));
  for (const [index, { name, stage }] of clusters.entries()) {
    const first = places.get(stem(name));
    if (first === undefined) places.set(stem(name), index);
    else refuse(['clusters', index, 'name'], `"${name}" is taken by clusters[${first}]: each needs a name of its own`);

    const spelling = spellings.get(stem(stage));
    if (spelling === stage) continue;
    const meant = spelling ?? closest(stage, stages ?? []);
    const path = ['clusters', index, 'stage'];
    if (stages) refuse(path, `"${stage}" is not in stages: ${meant ? `did you mean ${meant}?` : 'add it there'}`);
    else if (spelling) refuse(path, `"${stage}" is written "${spelling}" further up: use one spelling`);
    else spellings.set(stem(stage), stage);
  }
  for (const [index, stage] of (stages ?? []).entries()) {
    if (stages!.indexOf(stage) < index) refuse(['stages', index], `"${stage}" is listed twice: remove one`);
  }
  for (const [index, name] of (pipeline?.startedBy ?? []).entries()) {
    if (clusters.some((cluster) => cluster.name === name)) continue;
    refuse(['pipeline', 'startedBy', index], `"${name}" is not in clusters: name one of them`);
  }
  for (const [index, name] of (typeof pipeline?.rollback === 'object' ? pipeline.rollback : []).entries()) {
    if (stages?.includes(name) || clusters.some(({ stage }) => stage === name)) continue;
    const meant = closest(name, [...spellings.values()]);
    refuse(
      ['pipeline', 'rollback', index],
      `"${name}" is not a stage: ${meant ? `did you mean ${meant}?` : 'name one'}`,
    );
  }
  if (pipeline && clusters.length === 0) refuse(['pipeline'], 'has nothing to deploy to: add clusters');
}
