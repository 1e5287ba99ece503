import * as z from 'zod';

/** A write to the cluster, as a run's log has it for `hookline history`. It names fields, and holds no value. */
export const clusterWriteSchema = z.object({
  /** Such as `create`, `apply` or `delete`. */
  verb: z.string(),
  /** `Kind/name` or `Kind/namespace/name`. */
  object: z.string(),
  subresource: z.string().optional(),
  fields: z.array(z.string()).optional(),
});

export type ClusterWrite = z.infer<typeof clusterWriteSchema>;
