// The environment variables that users give a function, in `hookline.config.ts` or in a CDK app.

/** A value that is kept in Secrets Manager. */
export interface SecretVariable {
  /** The secret's name, or its complete ARN. */
  readonly secret: string;
  /** Of a secret that is a JSON object. Default: the whole secret. */
  readonly field?: string | undefined;
}

/** By variable. */
export type UserVariables = Readonly<Record<string, string | SecretVariable>>;

/** Set by `dev`, which has no Secrets Manager: the names of the variables that hold secrets, with commas between. */
export const MASKED_VARIABLES = 'HOOKLINE_MASKED_VARIABLES';

const VARIABLE_NAME = /^[A-Za-z]\w+$/;
const RESERVED_VARIABLE = /^(HOOKLINE_|AWS_((DEFAULT_)?REGION|ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN)$)/;

/** Why a function cannot have a variable of this name, if it cannot. */
export function variableNameFault(name: string): string | undefined {
  if (!VARIABLE_NAME.test(name)) return 'write a letter, then one or more letters, digits or _';
  return RESERVED_VARIABLE.test(name) ? 'Hookline or AWS sets it. Choose another name' : undefined;
}

export function maskedValues(env: NodeJS.ProcessEnv): string[] {
  return (env[MASKED_VARIABLES] ?? '').split(',').flatMap((name) => env[name] || []);
}
