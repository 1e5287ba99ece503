import { symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { formatFault } from '../../../compiler/faults.ts';
import { readModules } from '../../../engines/addons/build/read-modules.ts';
import { parseConfigMap } from '../../../engines/addons/common/config-map.ts';
import { moduleFlags } from '../../../engines/addons/common/flags.ts';
import { keyOf, nameOf } from '../../../engines/addons/common/names.ts';
import { sectionOf } from '../../../engines/addons/common/values.ts';
import { helmValues } from '../../../engines/addons/common/views.ts';
import { faultsOf, inputsFor, modulesProject, PROD, read, SCRIPT } from './support.ts';

describe('the layout of modules/', () => {
  it.each([
    ['edge-cache', 'edgeCache'],
    ['s3-backup', 's3Backup'],
    ['k8s-dash', 'k8sDash'],
    ['my-a-record', 'myARecord'],
  ])('%s has the key %s, and back', (name, key) => {
    expect([keyOf(name), nameOf(key)]).toEqual([key, name]);
  });

  it('orders by number, then by name, and follows links', async () => {
    const project = await modulesProject({
      '100-a/x': '',
      '20-c/x': '',
      '020-b/x': '',
      'z/x': '',
      '../elsewhere/x': '',
      'notes.md': '',
      '.git/x': '',
    });
    await symlink('../elsewhere', join(project.dir, 'modules/000-linked'));
    await symlink('nowhere', join(project.dir, 'modules/005-gone'));
    const { set, skipped } = await readModules(project.dir).finally(project.remove);
    expect(set.modules.map(({ name, order }) => `${order} ${name}`)).toEqual([
      '0 linked',
      '1 z',
      '20 b',
      '20 c',
      '100 a',
    ]);
    expect(skipped.map(({ file }) => file)).toEqual(['modules/005-gone']);
    expect(JSON.parse(JSON.stringify(set))).toStrictEqual(set);
  });

  it('finds hooks, facts, the chart and CRDs, and says what it left', async () => {
    const { set, warnings } = await read({
      'a/hooks/sub/one': SCRIPT,
      'a/hooks/two.py': SCRIPT,
      'a/hooks/three.ts': 'export default {}',
      'a/hooks/shared.ts': 'export const x = 1',
      'a/hooks/three.test.ts': 'export default {}',
      'a/hooks/venv/bin/python3': SCRIPT,
      'a/hooks/lib/common.sh': SCRIPT,
      'a/hooks/.hidden': SCRIPT,
      'a/hooks/data.yaml': SCRIPT,
      'a/hooks/forgotten': '#!/bin/sh\n[ "$1" = --config ]',
      'a/enabled': SCRIPT,
      'a/templates/x.yaml': '',
      'a/crds/deep/one.yaml': '',
      'a/crds/_part.yaml': '',
      'a/crds/doc-one.yaml': '',
      'b/enabled': '#!/bin/sh\nexit 1',
      'global-hooks/hooks/discover': SCRIPT,
      'global-hooks/stray': SCRIPT,
      'facts/disk': SCRIPT,
    });
    expect(set.modules[0]).toMatchObject({
      hooks: [
        { name: 'hooks/sub/one', file: 'modules/a/hooks/sub/one', kind: 'executable' },
        { name: 'hooks/three.ts', kind: 'handler' },
        { name: 'hooks/two.py', venv: 'modules/a/hooks/venv' },
      ],
      enabledScript: 'modules/a/enabled',
      hasChart: true,
      hasChartYaml: false,
      crds: ['modules/a/crds/deep/one.yaml'],
    });
    expect(set.modules[1]).toMatchObject({ hasChart: false });
    expect(set.modules[1]!.enabledScript).toBeUndefined();
    expect([set.global.hooks.map(({ name }) => name), set.facts]).toEqual([['discover'], ['modules/facts/disk']]);
    expect(warnings.map(({ file }) => file)).toEqual([
      'modules/a/hooks/forgotten',
      'modules/b/enabled',
      'modules/global-hooks/stray',
    ]);
  });

  it.each<[Record<string, string | Buffer>, RegExp]>([
    [{ 'tier-2/x': '' }, /modules\/tier-2: .*reads back as "tier2": rename the folder to end in "tier2"/],
    [{ '010-edge_cache/x': '' }, /rename the folder to end in "edge-cache"/],
    [{ 'global/x': '' }, /taken by the global values/],
    [{ 'tls-enabled/x': '' }, /reads as a flag/],
    [{ '010-a/x': '', '020-a/x': '' }, /modules\/020-a: has the same name as modules\/010-a/],
    [{ 'a/hooks/discover.go': 'package hooks' }, /modules\/a\/hooks\/discover.go: is a Go hook/],
    [{ 'global-hooks/discover.go': 'package hooks' }, /discover.go: is a Go hook/],
    [{ 'a/hooks/main.go': 'import "github.com/deckhouse/module-sdk/pkg"' }, /main.go: is the source of a module-sdk/],
    [{ 'a/templates/w.yaml': 'kind: ConversionWebhook' }, /w.yaml: is a ConversionWebhook/],
    [{ 'a/openapi/values.yaml': 'properties: {x: {x-deckhouse-validations: []}}' }, /CEL rules are not supported/],
    [{ 'a/values.yml': '' }, /values.yml: is not read under this name: rename it to values.yaml/],
    [{ 'a/chart.yaml': '' }, /rename it to Chart.yaml/],
    [{ 'a/values.yaml': 'a: [' }, /values.yaml: is not valid YAML: .*line 1/],
    [{ 'a/values.yaml': '```yaml\na: {}\n```' }, /Markdown fence/],
    [{ 'a/values.yaml': 'a: true' }, /a: must be a map, and is a boolean: the switch is aEnabled/],
    [{ 'a/values.yaml': 'aEnabled: 1' }, /aEnabled: must be true or false/],
    [{ 'a/values.yaml': 'a: {x: .inf}' }, /a.x has no form in JSON/],
    [{ 'a/values.yaml': 'a: &loop {x: *loop}' }, /contains itself/],
    [{ 'a/values.yaml': 'a: {}\n---\naEnabled: true' }, /several YAML documents/],
    [{ 'a/values.yaml': Buffer.from('a: {x: é}', 'latin1') }, /not saved as UTF-8/],
    [{ 'a/values.yaml': '#'.repeat(2 ** 20 + 1) }, /larger than 1 MiB/],
  ])('refuses %#', async (files, fault) => {
    expect(await faultsOf(files)).toEqual([expect.stringMatching(fault)]);
  });

  it.each(['utf8', 'utf16le'] as const)(
    'reads %s with a BOM and CRLF like a clean file, and an empty schema as none',
    async (encoding) => {
      const { inputs, named } = await inputsFor({
        'a/openapi/config-values.yaml': '',
        'hierarchy/common.yaml': 'a: {flag: yes}',
        'a/values.yaml': Buffer.from('\uFEFFa:\r\n  text: |\r\n    one\r\n  flag: on\r\n', encoding),
      });
      expect(sectionOf(inputs, named('a'))).toEqual({ text: 'one\n', flag: true });
    },
  );

  it('warns of settings that do nothing, or the opposite', async () => {
    const files = {
      'values.yaml': 'webEnabled: true\nwebb: {}',
      'web/values.yaml': 'webEnabled: false',
      'web/templates/a.yaml': '  werf.io/weight: "1"',
      'team/hookline.yaml': 'template: true\ninstances: [{title: a, enabledWhen: PCI}]',
      'hierarchy/stage/prod.yaml': 'team: {x: 1}',
    };
    expect((await read(files, [PROD])).warnings.map(formatFault)).toEqual([
      expect.stringMatching(/a.yaml: has werf.io annotations/),
      expect.stringMatching(/webb: is ignored.*did you mean web\?/),
      expect.stringMatching(/web\/values.yaml: webEnabled: overrides the opposite in modules\/values.yaml/),
      expect.stringMatching(/enabledWhen: PCI is not pci/),
      expect.stringMatching(/prod.yaml: team: is ignored: an instance has no lookup/),
      expect.stringMatching(/prod.yaml: applies to no cluster/),
    ]);
  });
});

describe('singletons and templates', () => {
  const TEAM = { 'team/hookline.yaml': 'template: true' };
  const enabled = (...args: Parameters<typeof moduleFlags>) =>
    [...moduleFlags(...args)].filter(([, flag]) => flag.enabled).map(([name]) => name);

  it('installs what several require once, before them, and only while one of them is on', async () => {
    const { inputs } = await inputsFor({
      '010-a/hookline.yaml': 'requires: [certs]',
      '050-b/hookline.yaml': 'requires: [certs, certs]',
      '020-c/x': '',
      '030-certs/x': '',
    });
    expect(inputs.set.modules.map(({ name, order }) => `${order} ${name}`)).toEqual([
      '20 c',
      '30 certs',
      '30 a',
      '50 b',
    ]);
    const given = (data: Record<string, string>) => ({ ...inputs, config: parseConfigMap(data) });
    expect(enabled(inputs)).toEqual([]);
    expect(enabled(given({ aEnabled: 'true', bEnabled: 'true' }))).toEqual(['certs', 'a', 'b']);
    expect(enabled(given({ aEnabled: 'true' }), ['a'])).toEqual([]);
    expect(enabled(given({ aEnabled: 'true', certsEnabled: 'false' }))).toEqual(['a']);
  });

  it("counts a module's parameters for a singleton while that module is on, in place of a lookup", async () => {
    const { inputs, named } = await inputsFor({
      'a/hookline.yaml': 'requires: [{module: db, parameters: {limits: {cpu: 2}, size: null}}]',
      'db/x': '',
      'hierarchy/common.yaml': 'db: {limits: {memory: 1}, size: 5}',
    });
    expect(sectionOf(inputs, named('db'))).toEqual({ limits: { memory: 1 }, size: 5 });
    expect(sectionOf({ ...inputs, flags: { a: true } }, named('db'))).toEqual({ limits: { cpu: 2 }, size: 5 });
  });

  it('gives each instance its name, title and parameters, and no lookup', async () => {
    const { inputs, named } = await inputsFor({
      'team/hookline.yaml':
        'template: true\ninstances:\n- {title: eu-1, parameters: {cpu: 4}}\n- shop\n- {title: lab, enabledWhen: gcp}',
      'team/values.yaml': 'team: {cpu: 1}',
      'app/hookline.yaml': 'requires: [{module: team, title: app, parameters: {cpu: 9}}, team-shop]',
      'hookline.yaml': 'declare: [{module: team, title: audit, enabledWhen: pci}]',
      'hierarchy/common.yaml': 'team: {cpu: 7}\nteamShop: {cpu: 7}',
    });
    expect(helmValues(inputs, named('team-eu-1'))).toMatchObject({ team: { cpu: 4 }, title: 'eu-1' });
    expect(sectionOf(inputs, named('team-shop'))).toEqual({ cpu: 1 });
    const config = parseConfigMap({ teamEu1: 'cpu: 6', team: 'cpu: 8' });
    expect(['team-eu-1', 'team-shop'].map((name) => sectionOf({ ...inputs, config }, named(name)).cpu)).toEqual([6, 1]);

    const on = (flags: Record<string, boolean>) => enabled({ ...inputs, flags }).sort();
    expect(on({})).toEqual(['team-audit']);
    expect(on({ team: true })).toEqual(['team-audit', 'team-eu-1', 'team-shop']);
    expect(on({ team: false, teamLab: true })).toEqual(['team-lab']);
    expect(on({ app: true })).toEqual(['app', 'team-app', 'team-audit', 'team-shop']);
  });

  it.each<[Record<string, string>, RegExp]>([
    [
      {
        'hookline.yaml': 'declare: [{module: db, parameters: {x: 1}}]',
        'a/hookline.yaml': 'requires: [db, {module: db, parameters: {x: 1}}]',
        'db/x': '',
      },
      /^modules\/a\/hookline.yaml: requires\[1\]: declares db with parameters, as modules\/hookline.yaml \(declare\[0\]\) does/,
    ],
    [
      {
        'team/hookline.yaml': 'template: true\ninstances: [x]',
        'hookline.yaml': 'declare: [{module: team, title: x}]',
      },
      /team\/hookline.yaml: instances\[0\]: declares "x" of team, as modules\/hookline.yaml \(declare\[0\]\) does/,
    ],
    [
      {
        'team/hookline.yaml': 'template: true\ninstances: [x, z]\nrequires: [{module: db, parameters: {a: 1}}]',
        'db/x': '',
      },
      /declares db with parameters once for .*instances\[0\].* and again .*instances\[1\]/,
    ],
    [
      { 'a/hookline.yaml': 'requires: [b]', 'b/hookline.yaml': 'requires: [c]', 'c/hookline.yaml': 'requires: [b]' },
      /cycle: b requires c \(modules\/b\/hookline.yaml\), c requires b \(modules\/c\/hookline.yaml\)/,
    ],
    [{ 'a/hookline.yaml': 'requires: [a]' }, /cycle: a requires a/],
    [{ 'a/hookline.yaml': 'requires: [certManager]', 'cert-manager/x': '' }, /did you mean "cert-manager"/],
    [{ ...TEAM, 'a/hookline.yaml': 'requires: [team]' }, /team is a template: name an instance/],
    [{ 'db/x': '', 'a/hookline.yaml': 'requires: [{module: db, title: x}]' }, /db is a singleton/],
    [
      { 'team/hookline.yaml': 'template: true\ninstances: [x]', 'team-x/x': '' },
      /has the key teamX, as modules\/team-x does/,
    ],
    [{ 'team/hookline.yaml': 'template: true\ninstances: [eu-1, eu1]' }, /has the key teamEu1, as the instance in/],
    [{ 'team/hookline.yaml': `template: true\ninstances: [${'x'.repeat(50)}]` }, /longer than the 53 characters/],
    [{ 'team/hookline.yaml': 'template: true\ninstances: [Shop]' }, /instances\[0\].title: must have only lower-case/],
    [{ 'a/hookline.yaml': 'instances: [x]' }, /add "template: true"/],
    [{ 'a/hookline.yaml': 'require: [b]' }, /require: is not a field: did you mean requires/],
    [{ 'a/hookline.yaml': 'requires: []\nrequires: []' }, /requires in line 1 and again in line 2/],
    [{ 'a/hookline.yaml': 'enabledWhen: aws and gcp' }, /enabledWhen: .* is not a class expression/],
    [{ 'a/hookline.yaml': 'enabledWhen: !dev' }, /in quotes if it starts with "!"/],
    [{ 'a/hookline.yaml': 'enabledWhen: !dev aws' }, /in quotes if it starts with "!"/],
    [
      {
        ...TEAM,
        'team/openapi/config-values.yaml': 'required: [cpu]\nproperties: {cpu: {}}',
        'hookline.yaml': 'declare: [{module: team, title: x}]',
      },
      /^modules\/hookline.yaml: teamX.cpu: is required by modules\/team\/openapi\/config-values.yaml/,
    ],
  ])('refuses %#', async (files, fault) => {
    expect(await faultsOf(files)).toEqual([expect.stringMatching(fault)]);
  });
});
