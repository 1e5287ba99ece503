import { defineController, defineConversion, defineResource, type ObjectOf } from 'hookline';
import * as z from 'zod';

const Site = defineResource({
  apiVersion: 'example.com/v1',
  kind: 'Site',
  spec: z.object({ replicas: z.int().default(1) }),
  status: z.object({ available: z.int() }),
  versions: {
    v2: {
      spec: z.object({ scale: z.object({ min: z.int() }) }),
      toStored: ({ spec, status }) => ({ spec: { replicas: spec.scale.min + (status?.available ?? 0) } }),
      fromStored: ({ spec }) => ({ spec: { scale: { min: spec.replicas } } }),
    },
    v3: {
      spec: z.object({ size: z.enum(['small', 'large']) }),
      status: z.object({ ready: z.boolean(), steps: z.array(z.object({ phase: z.enum(['a', 'b']) })) }),
      columns: { Size: '.spec.size' },
      toStored({ spec, status }) {
        // @ts-expect-error the stored version's field
        void spec.replicas;
        // @ts-expect-error the stored version's field
        void status?.available;
        return { spec: { replicas: spec.size === 'small' ? 1 : 9 }, status: { available: status?.ready ? 1 : 0 } };
      },
      fromStored: ({ spec, status, metadata }) => ({
        metadata: { annotations: { ...metadata.annotations, replicas: String(spec.replicas) } },
        spec: { size: spec.replicas > 1 ? 'large' : 'small' },
        status: { ready: status?.available !== 0, steps: [{ phase: 'a' }] },
      }),
    },
  },
});

const Plain = defineResource({ apiVersion: 'example.com/v1', kind: 'Plain', spec: z.object({ n: z.int() }) });

defineResource({
  apiVersion: 'example.com/v1',
  kind: 'Wrong',
  spec: z.object({ n: z.int() }),
  versions: {
    v2: {
      spec: z.object({ text: z.string() }),
      // @ts-expect-error n is a number
      toStored: ({ spec }) => ({ spec: { n: spec.text } }),
      // @ts-expect-error text is missing
      fromStored: ({ spec }) => ({ spec: { other: spec.n } }),
    },
  },
});

Site.versions.v2.apiVersion satisfies 'example.com/v2';
declare const stored: ObjectOf<typeof Site>;
stored.spec.replicas satisfies number;
// @ts-expect-error no such version
void Site.versions.v4;
// @ts-expect-error it has one version
void Plain.versions;

defineController({
  for: Site.versions.v3,
  owns: [Site],
  reconcile({ spec, status }) {
    spec.size satisfies 'small' | 'large';
    return {
      status: { ready: !status?.ready },
      children: [{ ...Site, metadata: { name: 'a' }, spec: { replicas: 1 } }],
    };
  },
});

defineConversion({ crd: Site, timeout: '5s', runOn: 'cluster' });
defineConversion({
  crd: 'crontabs.example.com',
  async convert(object, toApiVersion, { log }) {
    log.info(`${object.metadata.name} to ${toApiVersion.toLowerCase()}`);
    return { ...object, port: await Promise.resolve(1) };
  },
});
defineConversion({
  crd: 'crontabs.example.com',
  convert: ({ host }: { host: string }) => ({ hostPort: `${host.trim()}:80` }),
});
// @ts-expect-error it has one version
defineConversion({ crd: Plain });
// @ts-expect-error convert is missing
defineConversion({ crd: 'crontabs.example.com' });
// @ts-expect-error a conversion is not retried
defineConversion({ crd: Site, retry: { attempts: 2 } });
