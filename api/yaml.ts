import { yamlDocuments } from '../core/lib/yaml/read.ts';

/**
 * One YAML or JSON document, read as Helm reads it, or undefined if it is empty. An integer beyond 2^53 is a `bigint`.
 * An error names the line, and never quotes the text.
 */
export function parseYaml(text: string): unknown {
  const documents = [...yamlDocuments(text, { yesAndNo: true })];
  if (documents.length > 1) throw new Error('it holds several documents: remove the "---" between them');
  return documents[0];
}
