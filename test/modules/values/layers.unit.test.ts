import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { checkConfig } from '../../../engines/addons/common/checks.ts';
import { parseConfigMap } from '../../../engines/addons/common/config-map.ts';
import { yamlText } from '../../../engines/addons/common/yaml.ts';
import { explainValues } from '../../../engines/addons/common/explain.ts';
import { readFacts } from '../../../engines/addons/common/facts.ts';
import { moduleFlags, parseEnabledResult } from '../../../engines/addons/common/flags.ts';
import { canonicalJson, overlay } from '../../../engines/addons/common/json.ts';
import { mergeFound } from '../../../engines/addons/common/merges.ts';
import { schemaFaults, faultText } from '../../../engines/addons/common/schema.ts';
import { maskedSectionOf, secretsIn } from '../../../engines/addons/common/secrets.ts';
import { sectionOf } from '../../../engines/addons/common/values.ts';
import { helmValues, hookView } from '../../../engines/addons/common/views.ts';
import { faultsOf, inputsFor, PROD, read, SEEDED } from './support.ts';

describe('the ConfigMap', () => {
  it('has sections, flags and maintenance, with yes a boolean only in global', () => {
    const data = {
      global: 'a: yes',
      web: 'a: yes',
      db: '- 1',
      webEnabled: 'True\n',
      webMaintenance: 'noresourcereconciliation',
      dbMaintenance: '',
    };
    expect(parseConfigMap(data)).toEqual({
      sections: { global: { a: true }, web: { a: 'yes' }, db: {} },
      flags: { web: true },
      maintenance: ['web'],
    });
    expect(parseConfigMap({ global: '' }).sections).toEqual({ global: {} });
  });

  it.each([
    [{ web: '' }, /data.web: must be a YAML map, and is empty: write \{\}/],
    [{ web: 'true' }, /the switch is webEnabled/],
    [{ 'edge-cache': '{}' }, /write edgeCache$/],
    [{ 'edge-cacheEnabled': 'true' }, /write edgeCacheEnabled$/],
    [{ webEnabled: 'yes' }, /must be "true" or "false"/],
    [{ webMaintenance: 'on' }, /must be empty or NoResourceReconciliation/],
    [{ a: '1', b: '2' }, /data.a: .*\ndata.b: /],
  ])('refuses %j', (data, fault) => {
    expect(() => parseConfigMap(data)).toThrow(fault);
  });

  it.each([
    '*hunter2',
    '|hunter2',
    '>hunter2',
    '"hunter2',
    '"a\\hunter2"',
    '@hunter2',
    '[hunter2',
    "'a' hunter2",
    'a: hunter2',
    '!hunter2',
    '!x!hunter2',
  ])('refuses the unquoted password %s without repeating it', (password) => {
    expect(() => parseConfigMap({ web: `password: ${password}` })).toThrow(/^data.web: (?!.*hunter2)/s);
  });

  it('reads back any section that it writes', () => {
    const tricky = fc.constantFrom(
      'yes',
      'n',
      '<<',
      '0644',
      '0o7',
      '1e3',
      '~',
      '',
      ' a',
      'a\r\nb',
      '2030-01-01',
      '__proto__',
      '\u0085',
    );
    const text = fc.oneof(tricky, fc.string({ unit: 'grapheme', maxLength: 6 }));
    const section = fc.dictionary(text, fc.oneof(text, fc.jsonValue({ maxDepth: 2 })), { maxKeys: 4 });
    fc.assert(
      fc.property(section, (values) => {
        const { sections } = parseConfigMap({ global: yamlText(values), web: yamlText(values) });
        expect(canonicalJson(sections)).toBe(canonicalJson({ global: values, web: values }));
      }),
      SEEDED,
    );
    expect(yamlText({ auth: { password: 'no' } })).toBe('auth:\n  password: "no"\n');
  });
});

describe('slips in YAML', () => {
  it.each(['limits:\n\u00A0\u00A0cpu: 1', 'limits:\n  cpu:\u00A01', 'zones:\n  -\u00A0a', 'a: 1\nb: \u00A02'])(
    'a no-break space that would change the structure of %j is refused',
    (web) => expect(() => parseConfigMap({ web })).toThrow('data.web: line 2 has a no-break space'),
  );

  it('a no-break space in text stays', () => {
    const { web } = parseConfigMap({ web: 'a: 5\u00A0km\nb: "c:\u00A0d"\ne: |\n  \u00A0f' }).sections;
    expect(web).toEqual({ a: '5\u00A0km', b: 'c:\u00A0d', e: '\u00A0f' });
  });

  it.each([
    ['integer', '5', 'must be a whole number, and is text: remove the quotes'],
    ['integer', 'five', 'must be a whole number, and is text'],
    ['boolean', 'yes', 'must be true or false, and is text: write true or false'],
  ])('a schema that wants %s says what to do about %j', (type, a, message) => {
    expect(schemaFaults({ properties: { a: { type } } }, { a })).toMatchObject([{ message }]);
  });
});

describe('layers', () => {
  it('merges maps, and replaces all else', () => {
    expect(overlay({ a: { b: 1, c: [1] }, d: { e: 1 }, f: 1 }, { a: { c: [2] }, d: null, f: {} })).toEqual({
      a: { b: 1, c: [2] },
      d: null,
      f: {},
    });
    expect(JSON.stringify(overlay({}, JSON.parse('{"__proto__":{"a":1}}')))).toBe('{"__proto__":{"a":1}}');
  });

  it('takes each value from the highest layer that has it, and says which', async () => {
    const from = (first: number, value: string) =>
      `{${[...'abcdefghi']
        .slice(first)
        .map((key) => `${key}: ${value}`)
        .join(', ')}}`;
    const { inputs, named } = await inputsFor(
      {
        'values.yaml': `web: ${from(0, 'root')}`,
        'web/values.yaml': `web: ${from(1, 'own')}\nglobal: {ignored: 1}`,
        'hierarchy/common.yaml': `web: ${from(2, 'common')}`,
        'hierarchy/provider/aws.yaml': `web: ${from(3, 'aws')}`,
        'hierarchy/stage/production.yml': `web: ${from(4, 'production')}`,
        'hierarchy/stage/canary.yaml': `web: ${from(0, 'canary')}`,
        'hierarchy/cluster/prod-eu.yaml': `web: ${from(5, 'prod-eu')}`,
        'hookline.yaml': `declare: [{module: web, parameters: ${from(6, 'declared')}}]`,
        'web/openapi/config-values.yaml':
          'additionalProperties: true\nproperties: {a: {default: unused}, j: {default: config}}',
        'web/openapi/values.yaml':
          'additionalProperties: true\nproperties: {j: {default: unused}, k: {default: values}}',
      },
      {
        config: parseConfigMap({ web: from(7, 'map') }),
        patches: { web: [{ op: 'add', path: '/web/i', value: 'hook' }] },
      },
    );
    expect(
      explainValues(inputs, named('web')).map(({ path, value, layer, files }) =>
        [path, value, layer, ...files].join(' '),
      ),
    ).toEqual([
      'a root values modules/values.yaml',
      'b own values modules/web/values.yaml',
      'c common hierarchy modules/hierarchy/common.yaml',
      'd aws hierarchy modules/hierarchy/provider/aws.yaml',
      'e production hierarchy modules/hierarchy/stage/production.yml',
      'f prod-eu hierarchy modules/hierarchy/cluster/prod-eu.yaml',
      'g declared parameters modules/hookline.yaml',
      'h map configMap',
      'i hook patch',
      'j config default modules/web/openapi/config-values.yaml',
      'k values default modules/web/openapi/values.yaml',
    ]);
    expect(sectionOf(inputs, inputs.set.global)).not.toHaveProperty('ignored');
  });

  it('shows each consumer of an addon-operator module what it would see there', async () => {
    const { inputs, named } = await inputsFor(
      { 'values.yaml': 'global: {g: 1}\nwebEnabled: true\ndb: {d: 1}', 'web/values.yaml': 'web: {w: 1}', 'db/x': '' },
      { cluster: { name: 'local', classes: [] }, config: parseConfigMap({ web: 'c: 1' }) },
    );
    expect(hookView(inputs, inputs.set.global, ['web'])).toEqual({
      values: { global: { g: 1 } },
      configValues: { global: {} },
    });
    expect(hookView(inputs, named('web'), ['web'])).toEqual({
      values: { global: { g: 1, enabledModules: ['web'] }, web: { w: 1, c: 1 } },
      configValues: { global: {}, web: { c: 1 } },
    });
    expect(helmValues(inputs, named('web'))).toEqual({ global: { g: 1 }, web: { w: 1, c: 1 } });
  });

  it('lets each source of a flag override those before it', async () => {
    const decide = async (files: Record<string, string>, more = {}) =>
      moduleFlags((await inputsFor({ 'web/x': '', ...files }, more)).inputs).get('web');
    const steps: [Record<string, string>, object, boolean, string][] = [
      [{}, {}, false, 'nothing sets webEnabled'],
      [
        { 'web/hookline.yaml': 'enabledWhen: aws.gpu' },
        {},
        false,
        'aws.gpu in modules/web/hookline.yaml does not hold',
      ],
      [{}, { defined: ['gpu'] }, true, 'aws.gpu in modules/web/hookline.yaml holds'],
      [{ 'values.yaml': 'webEnabled: no' }, {}, false, 'webEnabled is false in modules/values.yaml'],
      [{ 'web/values.yaml': 'webEnabled: true' }, {}, true, 'webEnabled is true in modules/web/values.yaml'],
      [
        { 'hierarchy/common.yaml': 'webEnabled: false' },
        {},
        false,
        'webEnabled is false in modules/hierarchy/common.yaml',
      ],
      [{}, { flags: { web: true } }, true, "webEnabled is true in a global hook's patch"],
      [{}, { config: parseConfigMap({ webEnabled: 'false' }) }, false, 'webEnabled is false in the ConfigMap'],
    ];
    const [files, more] = [{}, {}];
    for (const [moreFiles, moreInputs, enabled, reason] of steps) {
      expect(await decide(Object.assign(files, moreFiles), Object.assign(more, moreInputs))).toEqual({
        enabled,
        reason,
      });
    }
  });

  it("never takes an enabled script's silence for false", () => {
    expect([parseEnabledResult('true\n'), parseEnabledResult(' false')]).toEqual([true, false]);
    expect(() => parseEnabledResult('\n')).toThrow(/left it empty/);
    expect(() => parseEnabledResult('no')).toThrow(/something else/);
  });
});

describe("Hiera's merges", () => {
  const ko = { strategy: 'deep', knockoutPrefix: '--' } as const;
  it.each<[object, unknown[], unknown]>([
    [{ strategy: 'first' }, [{ a: 1 }, { b: 2 }], { b: 2 }],
    [{ strategy: 'unique' }, [['a', ['b']], 'c', ['b', 'd']], ['b', 'd', 'c', 'a']],
    [{ strategy: 'hash' }, [{ a: { x: 1 }, b: 1 }, { a: { y: 2 } }], { a: { y: 2 }, b: 1 }],
    [
      { strategy: 'deep' },
      [
        { a: { x: [1, 2] }, b: 1, c: 1 },
        { a: { x: [3, 1] }, b: [2], c: null },
      ],
      { a: { x: [1, 2, 3] }, b: [2], c: 1 },
    ],
    [ko, [['a', 'b'], ['--a', 'c'], ['--z']], ['b', 'c']],
    [
      ko,
      [
        ['a', 'b'],
        ['--', 'c'],
      ],
      ['c'],
    ],
    [ko, [{ a: 1, b: 2 }, { a: '--' }], { b: 2 }],
    [
      { strategy: 'deep', sortMergedArrays: true },
      [
        [10, 'b'],
        [9, 'a'],
      ],
      [9, 10, 'a', 'b'],
    ],
    [{ strategy: 'deep', mergeHashArrays: true }, [[{ a: 1 }], [{ b: 2 }, { c: 3 }]], [{ a: 1, b: 2 }, { c: 3 }]],
  ])('%j of %j', (options, found, merged) => {
    expect(mergeFound(found, options as never)).toEqual(merged);
  });

  it('changes nothing when a level is repeated', () => {
    const map = fc.dictionary(
      fc.constantFrom('a', 'b'),
      fc.oneof(fc.nat(3), fc.uniqueArray(fc.nat(3)), fc.record({ c: fc.nat(3) })),
    );
    fc.assert(
      fc.property(
        fc.array(map, { minLength: 1, maxLength: 3 }),
        fc.constantFrom('first', 'hash', 'deep'),
        (found, strategy) => {
          const options = { strategy } as never;
          expect(mergeFound([...found, found.at(-1)], options)).toEqual(mergeFound(found, options));
        },
      ),
      SEEDED,
    );
  });

  it('is chosen per parameter by lookup_options, and names every file that gave to a list', async () => {
    const { inputs, named } = await inputsFor({
      'web/x': '',
      'hierarchy/common.yaml': `
lookup_options:
  web::hosts: {merge: unique}
  ^web\\.pod: {merge: {strategy: deep, knockout_prefix: "--"}}
  web.podLimits: {merge: first}
web: {hosts: [a], podTags: [a, b], podLimits: {cpu: 1}, plain: {a: 1}}`,
      'hierarchy/stage/production.yaml': 'web: {hosts: b, podTags: [--a], podLimits: {memory: 1}, plain: {b: 1}}',
    });
    expect(sectionOf(inputs, named('web'))).toEqual({
      hosts: ['b', 'a'],
      podTags: ['b'],
      podLimits: { memory: 1 },
      plain: { b: 1 },
    });
    expect(explainValues(inputs, named('web'))[0]!.files).toEqual([
      'modules/hierarchy/stage/production.yaml',
      'modules/hierarchy/common.yaml',
    ]);
  });

  it.each<[Record<string, string>, RegExp]>([
    [{ 'hierarchy/prod.yaml': '' }, /prod.yaml: is at no level/],
    [{ 'hierarchy/common.yaml': '', 'hierarchy/common.yml': '' }, /same clusters as/],
    [{ 'hierarchy/common.yaml': 'lookup_options: {web.a: {merge: all}}' }, /must be "first" or "unique"/],
    [{ 'hierarchy/common.yaml': 'lookup_options: {web.a.b: {merge: deep}}' }, /is too deep/],
    [{ 'hierarchy/common.yaml': 'lookup_options: {wbe.a: {merge: deep}}' }, /must start with global or the key/],
    [{ 'hierarchy/common.yaml': 'lookup_options: {"^(": {merge: deep}}' }, /not a regular expression/],
    [
      {
        'hierarchy/provider/aws.yaml': 'lookup_options: {web.a: {merge: hash}}',
        'hierarchy/stage/production.yaml': 'web: {a: [1]}',
      },
      /production.yaml: web.a: is a list, and the hash merge takes only maps/,
    ],
    [
      {
        'hierarchy/cluster/other.yaml': 'web: {size: big}',
        'web/openapi/config-values.yaml': 'required: [a]\nproperties: {size: {type: integer}}',
      },
      /other.yaml: web.size: must be a whole number, and is text/,
    ],
  ])('refuses %#', async (files, fault) => {
    expect(await faultsOf({ 'web/x': '', ...files }, [PROD])).toEqual([expect.stringMatching(fault)]);
  });
});

describe('schemas', () => {
  const faults = async (schema: string, values: object, more = {}) => {
    const { set } = await read({ 'web/openapi/values.yaml': schema, ...more });
    return schemaFaults(set.modules[0]!.schemas.values, values as never).map((fault) => faultText('web', fault));
  };

  it('fills gaps through properties and items only', async () => {
    const { inputs, named } = await inputsFor({
      'web/values.yaml': 'web: {blocked: null, list: [{}, {x: 2}]}',
      'web/openapi/values.yaml': `
properties:
  blocked: {default: 1}
  orphan: {properties: {x: {default: 1}}}
  parent: {default: {}, properties: {x: {default: off}}}
  list: {items: {properties: {x: {default: 1}}}}
  mixed: {default: {}, allOf: [{properties: {x: {default: 1}}}]}
  constructor: {default: 1}`,
    });
    expect(sectionOf(inputs, named('web'))).toEqual({
      blocked: null,
      parent: { x: false },
      list: [{ x: 1 }, { x: 2 }],
      mixed: {},
      constructor: 1,
    });
  });

  it('closes what is silent about other keys, and does not descend into what is not', async () => {
    const schema =
      'properties: {a: {items: {properties: {x: {}}}}, b: {additionalProperties: true, properties: {c: {type: object}}}}';
    expect(await faults(schema, { z: 1, a: [{ y: 1 }], b: { c: { free: 1 } } })).toEqual([
      'web.z: is not in the schema: use a, b',
      'web.a[0].y: is not in the schema: use x',
    ]);
  });

  it('expands references: local, inherited, in another file, and recursive', async () => {
    const schema = `
x-extend: {schema: whatever}
definitions: {tree: {properties: {kids: {type: array, items: {$ref: '#/definitions/tree'}}}}}
properties: {tree: {$ref: '#/definitions/tree'}, port: {$ref: '#/definitions/port'}, name: {$ref: 'shared.yaml#/name'}}`;
    const more = {
      'web/openapi/config-values.yaml':
        'required: [size]\ndefinitions: {port: {maximum: 9}}\nproperties: {size: {}, name: {type: number}}',
      'web/openapi/shared.yaml': 'name: {type: string}',
    };
    expect(
      (await faults(schema, { tree: { kids: [{ kids: [{ kids: 1 }] }] }, port: 10, name: 1 }, more)).sort(),
    ).toEqual([
      'web.name: must be text, and is a number: put it in quotes',
      'web.port: must be <= 9',
      'web.size: is required',
      'web.tree.kids[0].kids[0].kids: must be a list, and is a number',
    ]);
  });

  it.each([
    ['format: duration', '1h30m', 'P1D'],
    ['format: cidr', '10.0.0.0/8', '10.0.0.0/33'],
    ['format: ipv4', '10.0.0.1', '10.0.0'],
    ["pattern: '(?i)\\A[[:alpha:]\\_]+\\z'", 'Ab_', 'a1'],
    ['type: string, nullable: true, format: unheard-of, required: []', null, 1],
    ['minimum: 1, exclusiveMinimum: true', 2, 1],
    ['oneOf: [{type: string}, {type: integer}]', 1, true],
  ])('reads %s as Go does', async (rule, good, bad) => {
    expect(await faults(`properties: {good: {${rule}}, bad: {${rule}}}`, { good, bad })).toEqual([
      expect.stringMatching(/^web.bad: /),
    ]);
  });

  it.each([
    ['properties: {a: {type: int}}', /properties.a.type: must be one of array, boolean, integer/],
    ['properties: {a: {required: true}}', /properties.a.required: must be array/],
    ["properties: {a: {pattern: '('}}", /Invalid regular expression/],
    ["properties: {a: {$ref: '#/definitions/b'}}", /points to no schema/],
    ["properties: {a: {$ref: '#/properties/a'}}", /leads only to itself/],
    ["properties: {a: {$ref: 'https://example.com/a.json'}}", /is not fetched/],
  ])('refuses %s', async (schema, fault) => {
    expect(await faultsOf({ 'web/openapi/values.yaml': schema })).toEqual([expect.stringMatching(fault)]);
  });

  it('checks the ConfigMap of enabled modules, without static values, and Helm last', async () => {
    const { inputs, named } = await inputsFor({
      'web/values.yaml': 'web: {host: a}',
      'web/openapi/config-values.yaml':
        'required: [host, size]\nproperties: {host: {}, size: {default: 1, type: integer}}',
      'web/openapi/values.yaml':
        'x-extend: {}\nproperties: {internal: {default: {}, x-required-for-helm: cert, properties: {cert: {}}}}',
      'global-hooks/openapi/config-values.yaml': 'properties: {region: {}}',
    });
    const check = (data: Record<string, string>) => checkConfig({ ...inputs, config: parseConfigMap(data) });
    expect(check({ web: 'size: big' })).toEqual([]);
    expect(check({ web: '{}', webEnabled: 'true', global: 'region: a', gone: '{}' })).toEqual([
      'data.gone is ignored: no module has that key',
    ]);
    expect(() => check({ web: 'size: 2', webEnabled: 'true' })).toThrow(/^data.web.host: is required$/);
    expect(() => check({ global: 'regoin: a' })).toThrow('data.global.regoin: is not in the schema: use region');
    expect(() => helmValues(inputs, named('web'))).toThrow(/web.internal.cert: is required/);
  });
});

describe('secrets', () => {
  it('masks by name, by schema, by form and by repetition, and leaves the rest', async () => {
    const hidden = {
      adminPassword: 'hunter22',
      adminPw: 'letters',
      pin: 1234,
      tls: { key: '-----BEGIN PRIVATE KEY-----' },
      credentials: { user: 'root' },
      API_TOKEN: 't',
      url: 'postgres://app:pw@db/app',
      args: ['--login=hunter22'],
      seed: 'q7Zr2LmX9pTb4KcW',
    };
    const shown = {
      replicas: 2,
      secretName: 'web-tls',
      topologyKey: 'zone',
      tokenEnabled: true,
      image: 'nginx:1.27',
      host: 'ingress-controller-eu-1',
      publicToken: 'abc',
      tag: '9fceb02d0ae598e95dc970b74767f19372d61af8',
    };
    const { inputs, named } = await inputsFor({
      'values.yaml': JSON.stringify({ web: { ...hidden, ...shown, env: [{ name: 'DB_PASSWORD', value: 'x' }] } }),
      'web/openapi/values.yaml': 'properties: {pin: {format: password}, publicToken: {x-secret: false}}',
    });
    const masked = JSON.parse(JSON.stringify(hidden, (_, value) => (typeof value === 'object' ? value : '***')));
    expect(maskedSectionOf(inputs, named('web'))).toEqual({
      ...masked,
      ...shown,
      env: [{ name: 'DB_PASSWORD', value: '***' }],
    });
    expect(secretsIn(inputs, named('web'))).toContain('hunter22');
  });

  it('masks a fact that is tagged secret', async () => {
    const { facts } = readFacts([{ file: 'db', stdout: '=open=1\n^meta=secret\n=shut=2' }], { cluster: PROD, now: 0 });
    const { inputs } = await inputsFor({ 'web/x': '' }, { facts });
    expect(explainValues(inputs, inputs.set.global).filter(({ path }) => path[1] === 'db')).toMatchObject([
      { value: '1', layer: 'facts', masked: false },
      { value: '***', masked: true, tags: ['secret'] },
    ]);
  });
});
