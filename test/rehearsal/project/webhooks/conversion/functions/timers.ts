// A Timer is stored in seconds, and its second version is in minutes.
import { defineConversion, defineResource } from 'hookline';
import * as z from 'zod';

export default defineConversion({
  // Scenarios share the cluster, so each has a kind of its own.
  crd: defineResource({
    apiVersion: 'WATCHER_NAMESPACE.example.com/v1',
    kind: 'Timer',
    spec: z.object({ seconds: z.int() }),
    versions: {
      v2: {
        spec: z.object({ minutes: z.number() }),
        toStored: ({ spec }) => ({ spec: { seconds: spec.minutes * 60 } }),
        fromStored: ({ spec }) => ({ spec: { minutes: spec.seconds / 60 } }),
      },
    },
  }),
});
