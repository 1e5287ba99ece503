import * as z from 'zod';
import { fields, namespaceName, parsedBy } from '../../../compiler/schemas/parts.ts';
import { parseClassExpression } from '../common/classes.ts';
import { MODULES_FOLDER, type Condition } from '../common/definition.ts';
import { isMap, type Values } from '../common/json.ts';
import { chartSourceSchema, type ChartSource } from './charts/source.ts';
import type { ModuleFiles } from './module-files.ts';

/** One mention of a singleton, or of an instance, in a `hookline.yaml`. */
export interface Declaration {
  readonly file: string;
  readonly field: string;
  /** The project's `declare`, a module's `requires`, or a template's `instances`. */
  readonly list: 'declare' | 'requires' | 'instances';
  /** The module whose file it is in. */
  readonly by?: string;
  readonly module: string;
  readonly title?: string;
  readonly parameters?: Values;
  readonly enabledWhen?: string;
}

export interface ModuleDeclarations {
  readonly isTemplate: boolean;
  readonly condition?: Condition;
  readonly declarations: readonly Declaration[];
  readonly chart?: ChartSource | undefined;
  readonly namespace?: string | undefined;
  readonly wait?: boolean | undefined;
}

export const DECLARATIONS_FILE = 'hookline.yaml';

const expression = z
  .string('must be a class expression: put it in quotes if it starts with "!"')
  .min(1, 'is empty: put the expression in quotes if it starts with "!"')
  .transform(parsedBy((text) => (parseClassExpression(text), text.trim())));
const title = z
  .union([z.string(), z.int().transform(String)], 'must be text, such as "billing"')
  .refine((text) => /^[a-z0-9]+(-[a-z0-9]+)*$/.test(text), 'must have only lower-case letters, digits and "-"');
const parameters = z.custom<Values>(isMap, 'must be a map').nullish();
const mention = { module: z.string(), title: title.optional(), parameters };

/** A list whose items may be a bare word, which then stands for the field `short`. */
function entries<Entry>(short: string, entry: z.ZodType<Entry>): z.ZodType<Entry[] | null | undefined> {
  return z.array(z.preprocess((item) => (isMap(item) ? item : { [short]: item }), entry)).nullish();
}

const moduleSchema = fields({
  chart: chartSourceSchema.optional(),
  namespace: namespaceName.optional(),
  wait: z.boolean().optional(),
  template: z.boolean().optional(),
  enabledWhen: expression.optional(),
  requires: entries('module', fields(mention)),
  instances: entries('title', fields({ title, parameters, enabledWhen: expression.optional() })),
}).refine(({ template, instances }) => template || !instances, {
  path: ['instances'],
  error: 'are for a template: add "template: true"',
});
const projectSchema = fields({
  declare: entries('module', fields({ ...mention, enabledWhen: expression.optional() })),
});

export async function readModuleDeclarations(
  files: ModuleFiles,
  { dir, name }: { dir: string; name: string },
): Promise<ModuleDeclarations> {
  const file = `${dir}/${DECLARATIONS_FILE}`;
  const {
    template = false,
    enabledWhen,
    requires,
    instances,
    ...release
  } = (await files.parsed(file, moduleSchema)) ?? {};
  const own = instances?.map((instance) => ({ ...instance, module: name }));
  return {
    ...release,
    isTemplate: template,
    ...(enabledWhen && { condition: { file, expression: enabledWhen } }),
    declarations: [...placed(file, 'requires', requires, name), ...placed(file, 'instances', own, name)],
  };
}

export async function readProjectDeclarations(files: ModuleFiles): Promise<Declaration[]> {
  const file = `${MODULES_FOLDER}/${DECLARATIONS_FILE}`;
  return placed(file, 'declare', (await files.parsed(file, projectSchema))?.declare);
}

type Written = Pick<Declaration, 'module' | 'title' | 'enabledWhen'> & { readonly parameters?: Values | null };

function placed(
  file: string,
  list: Declaration['list'],
  written: readonly Written[] | null | undefined,
  by?: string,
): Declaration[] {
  return (written ?? []).map(({ parameters: given, ...rest }, index) => ({
    ...rest,
    file,
    field: `${list}[${index}]`,
    list,
    by,
    // Like Puppet's `undef`, an empty parameter leaves the value to the layers below.
    parameters: given ? Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null)) : undefined,
  }));
}
