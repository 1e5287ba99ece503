import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { defineResource } from '../../core/contract/resource.ts';
import { withBlanksFilled } from '../../engines/webhooks/common/conversion-blanks.ts';
import { convertObject } from '../../engines/webhooks/common/conversion-rules.ts';
import { compileProject } from '../../project/compile.ts';
import { createProject } from '../support/project.ts';

describe('a converted object', () => {
  const metadata = { name: 'a', namespace: 'n', uid: 'u', labels: { l: '1' }, annotations: { a: '1' } };
  const stored = () => structuredClone({ apiVersion: 'x.test/v1', kind: 'Box', metadata, spec: { n: 1 } });
  const by = (convert, to = 'x.test/v2') => convertObject({ crd: 'boxes.x.test', convert }, stored(), to, {});

  test('is left alone if it has the wanted version', async () => {
    expect(await by(() => ({}), 'x.test/v1')).toEqual(stored());
  });

  test('keeps its identity, whatever the code does to it', async () => {
    const converted = await by((object) => {
      Object.assign(object.metadata, { name: 'b', uid: 'other', labels: {} });
      return Object.assign(object, { kind: 'Crate', apiVersion: 'x.test/v9' });
    });
    expect(converted).toEqual({ ...stored(), apiVersion: 'x.test/v2', metadata: { ...metadata, labels: {} } });
  });

  test('keeps its labels if the code gives only annotations', async () => {
    const converted = await by(() => ({ metadata: { annotations: { b: '2' } } }));
    expect(converted.metadata).toEqual({ ...metadata, annotations: { b: '2' } });
  });

  test.each([[undefined], [[]], ['text']])('cannot be %j', async (result) => {
    await expect(by(() => result)).rejects.toThrow('convert must return the converted object');
  });

  test('needs a spec from fromStored, and a version that the code knows', async () => {
    const spec = z.object({ n: z.int() });
    const v2 = { spec, toStored: (object) => object, fromStored: (object) => object.spec };
    const crd = defineResource({ apiVersion: 'x.test/v1', kind: 'Box', spec, versions: { v2 } });
    const to = (version) => convertObject({ crd }, stored(), `x.test/${version}`, {});
    await expect(to('v2')).rejects.toThrow('versions.v2.fromStored must return an object with a spec');
    await expect(to('v3')).rejects.toThrow('This code has no version v3');
    expect({ ...crd.versions.v2 }).toEqual({ apiVersion: 'x.test/v2', kind: 'Box' });
    expect({ ...crd }).toEqual({ apiVersion: 'x.test/v1', kind: 'Box' });
  });
});

test('a field that the schema promises is never missing, and nothing else changes', () => {
  const schema = z.object({
    name: z.string(),
    size: z.enum(['small', 'large']),
    replicas: z.int().default(3),
    at: z.object({ port: z.int(), secure: z.boolean() }).nullable(),
    hosts: z.array(z.object({ host: z.string() })),
    byName: z.record(z.string(), z.object({ tags: z.array(z.string()) })),
    note: z.string().optional(),
  });
  const blank = { name: '', size: 'small', replicas: 3, at: { port: 0, secure: false }, hosts: [], byName: {} };
  expect(withBlanksFilled(undefined, schema)).toStrictEqual(blank);
  const given = { at: null, hosts: [{}], byName: { constructor: {} }, unknown: [{ big: 2n ** 60n }] };
  expect(withBlanksFilled(given, schema)).toEqual({
    ...blank,
    ...given,
    hosts: [{ host: '' }],
    byName: { constructor: { tags: [] } },
  });
});

describe('the build', () => {
  const HEAD = `import { defineResource } from 'hookline';
    const spec = { '~standard': { jsonSchema: { input: () => ({ type: 'object', properties: {} }) } } };
    const v2 = { spec, toStored() {}, fromStored() {} };
    const kind = (kind, versions) => defineResource({ apiVersion: 'example.com/v1', kind, spec, versions });`;
  async function compile(files, config = '{}') {
    const entries = Object.entries(files).map(([name, text]) => [
      `functions/${name}.ts`,
      `${HEAD} export default { ${text} };`,
    ]);
    const { dir } = await createProject({
      ...Object.fromEntries(entries),
      'hookline.config.ts': `export default ${config};`,
    });
    return compileProject({ projectDir: dir });
  }

  test("gives a conversion no binding, and no more time than the API server's", async () => {
    const { manifest } = await compile({ a: "crd: kind('Policy', { v2 })" }, "{ defaults: { timeout: '5m' } }");
    expect(manifest.functions[0].hooks).toMatchObject([
      { bindings: [], timeoutSeconds: 30, webhooks: [{ type: 'conversion', name: 'policies.example.com' }] },
    ]);
  });

  test('names each mistake, with the fix', async () => {
    const error = await compile({
      a: "for: kind('Site', { v2 }).versions.v2, reconcile() {}",
      b: "crd: 'sites', convert() {}, timeout: 31",
      c: "crd: 'tabs.example.com'",
      d: "crd: kind('Plain')",
      e: "crd: kind('Both', { v2 }), convert() {}",
      f: "crd: kind('Part', { v2 }).versions.v2",
      g: "crd: kind('Named', { v1: v2, V3: v2 })",
      h: "crd: kind('Half', { v2: { spec, toStored() {} } })",
    }).catch((thrown) => thrown);
    expect(error.message.replaceAll('functions/', '').split('\n')).toEqual([
      'a.ts: Site.versions: no function converts between them: add convert-sites.ts with export default defineConversion({ crd: Site })',
      expect.stringContaining("b.ts: crd: must be a CRD's name"),
      expect.stringContaining('b.ts: timeout: must be whole seconds from 1 to 30'),
      'c.ts: convert: is missing: add convert(object, toApiVersion, context) { … }',
      'd.ts: crd: Plain has only one version: add versions to its defineResource, or remove this file',
      'e.ts: convert: the toStored and fromStored of Both convert it: remove the field',
      'f.ts: crd: is one version of Part: give the kind itself',
      'g.ts: Named.versions.v1: is the stored version, which apiVersion declares: choose another name',
      "g.ts: Named.versions.V3: is not a version's name: write one such as v2",
      expect.stringContaining('h.ts: Half.versions.v2.fromStored: must be a function'),
    ]);
  });
});
