import { expect, test } from 'vitest';
import { bundleUserCode } from '../../compiler/user-code.ts';
import { createProject } from '../support/project.ts';

test('a package that is shipped whole gets all that it would have got inside the bundle', async () => {
  const { dir } = await createProject({
    'node_modules/whole/package.json': '{}',
    'node_modules/whole/index.js': "module.exports = [__dirname, require('unlisted'), require('./dist/main.js')];",
    'node_modules/whole/dist/main.js': "module.exports = require('./node_modules/vendored/index.js');",
    'node_modules/whole/dist/node_modules/vendored/index.js': 'module.exports = 1;',
    'node_modules/whole/node_modules/unused/index.js': '',
    'node_modules/unlisted/index.js': 'module.exports = 2;',
    'a.ts': "export { default } from 'whole';",
  });
  const { shipped } = await bundleUserCode(dir, 'a.ts');
  expect(shipped.packages.map(({ path }) => path).sort()).toEqual([
    'node_modules/unlisted/index.js',
    'node_modules/whole/dist/main.js',
    'node_modules/whole/dist/node_modules/vendored/index.js',
    'node_modules/whole/index.js',
    'node_modules/whole/package.json',
  ]);
});
