import * as z from 'zod';
import { messageOf } from '../../../core/lib/errors.ts';
import { yamlDocuments } from '../../../core/lib/yaml/read.ts';
import { jqCompileFault } from '../../../core/jq/engine.ts';
import { checkItems, invalidFile } from './check-items.ts';
import { jsonStreamFault, parseJsonObjects } from '../common/json-stream.ts';

const VARIABLE = 'KUBERNETES_PATCH_PATH';

/** JSON objects or, failing that, YAML documents. An error is about the format that the text looks like. */
function documentsIn(text: string, yesAndNo = false): unknown[] {
  const stream = parseJsonObjects(text);
  if ('values' in stream) return stream.values;
  try {
    return [...yamlDocuments(text, { yesAndNo })];
  } catch (cause) {
    const isMeantAsJson = /^\{/m.test(text) && !/^---/m.test(text);
    throw isMeantAsJson ? new Error(jsonStreamFault(text, stream.faultLine), { cause }) : cause;
  }
}

/** A value may also be given as a string that holds its YAML or JSON. Only there, shell-operator takes `yes` for true. */
function inlineOrText<Output>(schema: z.ZodType<Output>): z.ZodType<Output> {
  return z.preprocess((value, context) => {
    if (typeof value !== 'string') return value;
    try {
      return documentsIn(value, true)[0];
    } catch (error) {
      context.addIssue({ code: 'custom', message: `is neither JSON nor YAML: ${messageOf(error)}` });
      return z.NEVER;
    }
  }, schema);
}

const text = z.string().min(1);
const target = { apiVersion: z.string().nullish(), kind: text, namespace: z.string().nullish(), name: text };
const patchOptions = {
  ...target,
  subresource: z
    .string()
    .transform((name) => name.replace(/^\//, ''))
    .nullish(),
  ignoreMissingObject: z.boolean().nullish(),
  ignoreHookError: z.boolean().nullish(),
};
const object = z.looseObject({
  apiVersion: text,
  kind: text,
  metadata: z.looseObject({ name: z.string().optional(), namespace: z.string().nullish() }),
});
const anyValue = z.unknown().refine((value) => value !== undefined, 'is missing');
const jsonPatchStep = z.discriminatedUnion('op', [
  z.looseObject({ op: z.enum(['add', 'replace', 'test']), path: z.string(), value: anyValue }),
  z.looseObject({ op: z.enum(['move', 'copy']), path: z.string(), from: z.string() }),
  z.looseObject({ op: z.literal('remove'), path: z.string() }),
]);
const mergePatch = z.looseObject({}).refine((patch) => Object.keys(patch).length > 0, 'is empty');

const operationSchema = z.discriminatedUnion('operation', [
  z.object({ operation: z.enum(['Create', 'CreateIfNotExists', 'CreateOrUpdate']), object: inlineOrText(object) }),
  z.object({ operation: z.enum(['Delete', 'DeleteInBackground', 'DeleteNonCascading']), ...target }),
  z.object({ operation: z.literal('MergePatch'), ...patchOptions, mergePatch: inlineOrText(mergePatch) }),
  z.object({
    operation: z.literal('JSONPatch'),
    ...patchOptions,
    jsonPatch: inlineOrText(z.array(jsonPatchStep).min(1)),
  }),
  z.object({ operation: z.literal('JQPatch'), ...patchOptions, jqFilter: text }),
]);

export type Operation = z.output<typeof operationSchema>;

/** The operations in `$KUBERNETES_PATCH_PATH`. Throws if any of them is not valid. */
export async function parseOperations(content: string): Promise<Operation[]> {
  let documents: unknown[];
  try {
    documents = documentsIn(content);
  } catch (error) {
    throw invalidFile(VARIABLE, `it is neither JSON nor YAML: ${messageOf(error)}`);
  }
  if (documents.some(Array.isArray))
    throw invalidFile(VARIABLE, 'write the operations one after another, not in a list');
  const operations = checkItems(VARIABLE, operationSchema, documents);
  for (const filter of new Set(operations.flatMap((each) => ('jqFilter' in each ? [each.jqFilter] : [])))) {
    const fault = await jqCompileFault(filter);
    if (fault) throw invalidFile(VARIABLE, `it has a jqFilter that is not valid: ${fault}`);
  }
  return operations;
}
