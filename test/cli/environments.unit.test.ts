import { describe, expect, test } from 'vitest';
import { validate } from '../../compiler/schemas/validate.ts';
import { maskedValues } from '../../core/contract/user-variables.ts';
import { parseEnvFile } from '../../local/env-file.ts';
import { withEnvironments } from '../../local/environments.ts';
import { environmentFaults } from '../../project/environment.ts';
import { configSchema } from '../../project/read-config.ts';
import { createProject } from '../support/project.ts';

describe('a dotenv file', () => {
  test.each([
    ['AA=1\r\n\r\n# note\r\n  export BB = two words # why\r\nCC=', { AA: '1', BB: 'two words', CC: '' }],
    [`AA="a # b" # c\nBB='$x "y" \\n'\nCC="a\\nb"`, { AA: 'a # b', BB: '$x "y" \\n', CC: 'a\nb' }],
    ['KEY="line 1\r\nline 2"\nURL=http://a/?b=c#d', { KEY: 'line 1\nline 2', URL: 'http://a/?b=c#d' }],
    ['AA= # to do\nBB=#fff', { AA: '', BB: '#fff' }],
  ])('%j', (text, expected) => expect(parseEnvFile('.env.f', text)).toEqual(expected));

  test.each([
    ['AA=1\nhunter2', 'line 2: must be NAME=value'],
    ['AA="hunter2\nBB=1', 'line 1: has a quote that is never closed'],
    ['AA="hunter2"x', 'line 1: has text after the closing quote'],
    ['HOOKLINE_BUCKET=hunter2', 'line 1: cannot set this variable: Hookline or AWS sets it'],
    ['\nAWS_ENDPOINT_URL=hunter2', 'line 2: cannot set this variable: dev replaces every AWS_ variable'],
  ])('%j is refused, and not quoted', (text, fault) => {
    expect(() => parseEnvFile('.env.f', text)).toThrow(`.env.f: ${fault}`);
    expect(() => parseEnvFile('.env.f', text)).not.toThrow('hunter2');
  });
});

describe("a function's variables in dev", () => {
  const environment = { chat: { LEVEL: 'info', TOKEN: { secret: 'prod/chat' } } };
  const manifest = { functions: [{ name: 'chat' }, { name: 'other' }] };
  const build = { config: { environment }, manifest, warnings: [], inputs: [] };

  test('come from the configuration and then from its file, whose values are secrets unless declared plain', async () => {
    const { dir } = await createProject({ '.env.chat': '\ufeffTOKEN=abc\nLEVEL=debug\nFROM_CDK=def' });
    const { environments, warnings } = await withEnvironments(build, { inherited: {}, filesDir: dir });
    expect(environments.chat).toMatchObject({ LEVEL: 'debug', TOKEN: 'abc', FROM_CDK: 'def' });
    expect(maskedValues(environments.chat!)).toEqual(['abc', 'def']);
    expect(environments.other).not.toHaveProperty('TOKEN');
    expect(warnings).toEqual([]);
  });

  test('a secret that is exported is masked in every function, and one that is nowhere gets a warning', async () => {
    const inherited = { TOKEN: 'abc' };
    const exported = await withEnvironments(build, { inherited, filesDir: undefined });
    expect(maskedValues({ ...inherited, ...exported.environments.other })).toEqual(['abc']);
    expect(exported.warnings).toEqual([]);
    const { warnings } = await withEnvironments(build, { inherited: {}, filesDir: undefined });
    expect(warnings).toEqual([{ file: '.env.chat', message: expect.stringContaining('has no TOKEN') }]);
  });
});

test.each([
  [{ PORT: 8080 }, "environment.f.PORT: must be text, or { secret: 'NAME' }"],
  [{ 'A-B': 'x' }, /environment.f.*A-B.*: cannot be a variable: write a letter/],
  [{ AWS_REGION: 'x' }, 'environment.f.AWS_REGION: cannot be a variable: Hookline or AWS sets it'],
  [{ TOKEN: { secret: 'a#b' } }, "environment.f.TOKEN.secret: must be a secret's name"],
])('the configuration refuses the variables %j', async (variables, fault) => {
  await expect(validate('c.ts', configSchema(), { environment: { f: variables } })).rejects.toThrow(fault);
});

test('variables for a function that does not exist are a fault', () => {
  expect(environmentFaults({ gret: {}, hooks: {} }, ['greet', 'hooks'])).toMatchObject([
    { field: 'environment.gret', message: 'is no function of this project. Did you mean greet?' },
  ]);
});
