import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { clientSettings } from '../../core/aws/settings.ts';
import { messageOf } from '../../core/lib/errors.ts';
import { exactJson, parseExactJson } from '../../core/lib/exact-json.ts';
import type { SecretReference } from '../../core/contract/secret-variables.ts';

/** By variable. */
export async function readSecretValues(references: readonly SecretReference[]): Promise<Record<string, string>> {
  const client = new SecretsManagerClient(clientSettings());
  async function read({ variable, secretId, field }: SecretReference): Promise<[string, string]> {
    try {
      const { SecretString: text } = await client.send(new GetSecretValueCommand({ SecretId: secretId }));
      if (text === undefined) throw new Error('it is binary, and a variable holds text');
      return [variable, field === undefined ? text : fieldOf(text, field)];
    } catch (cause) {
      throw new Error(`Cannot set ${variable} from the secret ${secretId}: ${messageOf(cause)}`, { cause });
    }
  }
  return Object.fromEntries(await Promise.all(references.map(read)).finally(() => client.destroy()));
}

function fieldOf(text: string, field: string): string {
  let value: unknown;
  try {
    value = new Map(Object.entries(parseExactJson(text) as object)).get(field);
  } catch {
    // The parser's message would quote the secret.
  }
  if (value === undefined) throw new Error(`it is not a JSON object with the field ${JSON.stringify(field)}`);
  return typeof value === 'string' ? value : exactJson(value);
}
