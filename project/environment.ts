import * as z from 'zod';
import type { Fault } from '../compiler/faults.ts';
import { fields, refuse } from '../compiler/schemas/parts.ts';
import { CONFIG_FILE } from '../core/contract/file-names.ts';
import { variableNameFault } from '../core/contract/user-variables.ts';
import { choices } from '../core/lib/choices.ts';

const secretSchema = fields({
  secret: z
    .string()
    .regex(
      /^([\w/+=.@-]{1,512}|arn:[a-z-]+:secretsmanager:[a-z0-9-]+:\d{12}:secret:[\w/+=.@-]+-[A-Za-z0-9]{6})$/,
      "must be a secret's name in Secrets Manager, or its complete ARN",
    ),
  field: z.string().min(1, 'is empty: name a field of the secret, or leave it out').optional(),
});

const textSchema = z.string().refine((text) => !text.includes('\0'), 'has a NUL character, which no variable can hold');

const variablesSchema = z
  .record(z.string(), z.union([textSchema, secretSchema], { error: "must be text, or { secret: 'NAME' }" }))
  .superRefine((variables, context) => {
    for (const name of Object.keys(variables)) {
      const fault = variableNameFault(name);
      if (fault) refuse(context, [name], `cannot be a variable: ${fault}`);
    }
  });

/** The `environment` section of `hookline.config.ts`: the variables of each function. */
export const environmentSchema = z.record(z.string(), variablesSchema);

export function environmentFaults(environment: object, functionNames: readonly string[]): Fault[] {
  return Object.keys(environment)
    .filter((name) => !functionNames.includes(name))
    .map((name) => ({
      file: CONFIG_FILE,
      field: `environment.${name}`,
      message: `is no function of this project. ${choices(name, functionNames)}`,
    }));
}
