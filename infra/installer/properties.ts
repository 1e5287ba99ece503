import * as z from 'zod';

export const PROPERTIES_VERSION = '1';

/** The properties of a `Custom::HooklineObjects` resource. CloudFormation turns every value into text. */
export const setPropertiesSchema = z.object({
  Version: z.literal(PROPERTIES_VERSION),
  ClusterName: z.string(),
  Owner: z.string(),
  /** Where a JSON list of objects is. */
  ObjectsBucket: z.string(),
  ObjectsKey: z.string(),
  /** A JSON list of further objects. */
  LateObjects: z.string(),
  /** The names of the Lambdas that have webhooks, by function. */
  Lambdas: z.record(z.string(), z.string()).optional(),
  /** Set if a deploy only adds to this set. A later resource then prunes it. */
  AddOnly: z.literal('true').optional(),
  /** The add-only set to prune once this set's pods and probes have passed. Its list is in the same bucket. */
  Prunes: z.object({ Owner: z.string(), ObjectsKey: z.string() }).optional(),
});

export type SetProperties = z.infer<typeof setPropertiesSchema>;

/** The installer must be able to grant any right, so a narrower policy would be no safer. */
export const adminPolicyArn = (partition: string): string =>
  `arn:${partition}:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy`;

/** What `Fn::GetAtt` can read from the resource. */
export interface ClusterAttributes {
  readonly Endpoint: string;
  readonly CertificateAuthority: string;
}
