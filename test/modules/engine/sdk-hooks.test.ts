// A script that speaks module-sdk's protocol stands in for a Go program. `npm run conformance` can run a real one.
import { ListObjectsV2Command } from '@aws-sdk/client-s3';
import { expect, onTestFinished, test } from 'vitest';
import { formatFault } from '../../../compiler/faults.ts';
import { parseSdkConfig } from '../../../engines/addons/build/sdk-config.ts';
import { checkProject } from '../../../project/index.ts';
import { ensureProgram } from '../../hooks/support.ts';
import { configMap } from '../../support/objects.ts';
import { startTestPipeline } from '../../support/pipeline.ts';
import { hook, projectOf } from './support.ts';

const program = (config: unknown, run = '') => `#!/bin/bash
if [[ $* == 'hook config' ]]; then echo '${JSON.stringify(config)}'; exit; fi
${run}
exit
# ${'-'.repeat(200)} \0 github.com/deckhouse/module-sdk`;
const named = (name: string, config: object) => ({
  configVersion: 'v1',
  metadata: { name, path: 'hooks/' },
  ...config,
});
const MAPS = { name: 'maps', kind: 'ConfigMap', labelSelector: { matchLabels: { sdk: 'yes' } }, jqFilter: '.data.n' };

test('each hook of a program runs by its index, with all its snapshots, and in its turn', async () => {
  await ensureProgram('jq');
  const hooks = [named('watch', { kubernetes: [MAPS] }), named('idle', {}), named('start', { onStartup: 1 })];
  const project = await projectOf({
    'modules/values.yaml': 'shopEnabled: true',
    'modules/shop/hooks/main.go': 'package main',
    'modules/shop/hooks/batch': program(
      { version: 'v1', hooks },
      `echo "$MODULE_NAME $* $(jq -c '.[0] | [.type, .snapshots]' "$BINDING_CONTEXT_PATH")"`,
    ),
    'modules/shop/hooks/first': hook(
      { onStartup: 0, beforeHelm: 1, settings: { executionMinInterval: '1ms' } },
      'echo first',
    ),
  });
  const world = await startTestPipeline({}, { projectDir: project.dir });
  onTestFinished(() => world.stop().then(project.remove));
  const printed = () => world.logs.filter(({ output }) => output).map(({ msg }) => msg);
  await world.settle();
  expect(printed().slice(0, 3)).toEqual([
    'first',
    'shop hook run 2 [null,null]',
    'shop hook run 0 ["Group",{"maps":[]}]',
  ]);
  await world.kube.create(configMap('default', 'a', { n: '7' }, { sdk: 'yes' }));
  await expect.poll(printed).toContain('shop hook run 0 ["Group",{"maps":[{"filterResult":"7"}]}]');
  expect(
    await world.pipeline.aws.s3.send(
      new ListObjectsV2Command({ Bucket: world.pipeline.state.bucket, Prefix: 'markers/modules/rate' }),
    ),
  ).toHaveProperty('KeyCount', 1);
});

test('what is not run is a warning, and output that is no configuration a fault', async () => {
  const check = async (config: unknown) => {
    const project = await projectOf({ 'modules/shop/hooks/batch': program(config) });
    return checkProject(project.dir).finally(project.remove);
  };
  const { warnings } = await check({ version: 'v1', hooks: [named('idle', {})], readiness: named('readiness', {}) });
  expect(warnings.map(formatFault)).toEqual([
    'modules/shop/hooks/batch: its hook idle has no binding',
    expect.stringContaining('its readiness probe is not run'),
  ]);
  await expect(check({ version: 'v2' })).rejects.toThrow(
    "batch: hook config: does not print module-sdk's configuration",
  );
});

test("the SDK's fields become those of an ordinary hook, also from its first format", () => {
  const written = named('all', {
    beforeHelm: 1,
    settings: { executionMinInterval: 5e9 },
    schedule: [{ name: 'often', crontab: '* * * * *', queue: 'q' }],
    kubernetes: [
      {
        kind: 'Pod',
        executeHookOnEvent: false,
        nameSelector: { matchNames: null },
        fieldSelector: { matchExpressions: [{ field: 'spec.nodeName', operator: '=' }] },
      },
    ],
  });
  expect(parseSdkConfig('batch', JSON.stringify([written]), true).hooks[0]!.config).toEqual({
    configVersion: 'v1',
    beforeAll: 1,
    settings: { executionMinInterval: '5000000000ns' },
    schedule: [{ name: 'often', crontab: '* * * * *', queue: 'q', group: 'main' }],
    kubernetes: [
      {
        kind: 'Pod',
        group: 'main',
        keepFullObjectsInMemory: false,
        executeHookOnEvent: [],
        nameSelector: [],
        fieldSelector: { matchExpressions: [{ field: 'spec.nodeName', operator: '=', value: '' }] },
      },
    ],
  });
});
