import { defineAdmission, defineResource, deny } from 'hookline';
import * as z from 'zod';

defineAdmission({
  for: { apiVersion: 'apps/v1', kind: 'Deployment' },
  mutate(deployment) {
    (deployment.metadata.labels ??= {})['checked-by'] = 'hookline';
    // @ts-expect-error A misspelt field.
    deployment.spec!.replica = 1;
  },
  validate(deployment, { request }) {
    const before: number | undefined = request.oldObject?.spec?.replicas;
    // @ts-expect-error A new object may have no name yet.
    const name: string = deployment.metadata.name;
    if (before) return deny(`${request.userInfo.username}: leave ${name} alone`);
  },
});

const Website = defineResource({ apiVersion: 'example.com/v1', kind: 'Website', spec: z.object({ page: z.string() }) });

defineAdmission({
  for: Website,
  // @ts-expect-error Only deny refuses.
  validate: (site) => site.spec.page.length > 3,
});

defineAdmission({
  for: { apiVersion: 'example.com/v1', kind: 'Unknown' },
  validate: (object) => (object.spec === undefined ? deny(`${object.metadata.name} has no spec`) : undefined),
});
