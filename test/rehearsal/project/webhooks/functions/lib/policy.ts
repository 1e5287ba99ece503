import { defineAdmission, deny } from 'hookline';

export interface PolicyOptions {
  readonly version?: string;
  readonly runOn?: 'lambda' | 'cluster';
  /** With it, the function has a second webhook. */
  readonly validates?: boolean;
  /** In CEL. */
  readonly condition?: string;
}

/** Marks each ConfigMap with its version and where it ran, and denies one whose data names it as `deniedBy`. */
export function markingPolicy(name: string, options: PolicyOptions) {
  const { version = '1', runOn = 'lambda', validates = true, condition = 'true' } = options;
  return defineAdmission({
    for: { apiVersion: 'v1', kind: 'ConfigMap' },
    namespaces: ['TRAFFIC_NAMESPACE'],
    labels: 'reviewed',
    matchConditions: [{ name: 'own', expression: condition }],
    runOn,
    // A cold start is slow on cores that also run the whole cluster.
    timeout: 30,
    mutate({ metadata }) {
      const place = process.env.KUBERNETES_SERVICE_HOST ? 'cluster' : 'lambda';
      (metadata.annotations ??= {})[name] = `${version} ${place}`;
    },
    ...(validates && {
      validate: ({ data }) => (data?.deniedBy === name ? deny(`${name} says no`) : undefined),
    }),
  });
}
