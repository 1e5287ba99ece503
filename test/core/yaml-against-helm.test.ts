import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { exactJson } from '../../core/lib/exact-json.ts';
import { yamlDocuments } from '../../core/lib/yaml/read.ts';
import { ensureHelm } from '../../local/programs/helm.ts';
import { createProject } from '../support/project.ts';
import { randomDocuments } from './yaml-documents.ts';

/** As Helm prints it, which rounds a long integer. */
function readByHookline(text: string): unknown {
  try {
    const [first] = yamlDocuments(text, { yesAndNo: true });
    return JSON.parse(exactJson(first));
  } catch (error) {
    expect(error, text).toHaveProperty('name', 'YamlError');
    return undefined;
  }
}

test("whatever Helm's fromYaml takes is read the same, and most of what it refuses is refused", async () => {
  const documents = randomDocuments(1, 4000);
  const chart = await createProject({
    'Chart.yaml': 'apiVersion: v2\nname: reader\nversion: 1.0.0\n',
    'documents.json': JSON.stringify(documents),
    'templates/read.yaml':
      '{{ range .Files.Get "documents.json" | fromJsonArray }}\n#= {{ fromYaml . | toJson | b64enc }}{{ end }}',
  });
  const env = { HOME: chart.dir };
  const { stdout } = await promisify(execFile)(await ensureHelm(), ['template', chart.dir], { env, maxBuffer: 1e8 });
  const answers = [...stdout.matchAll(/^#= (.*)$/gm)].map(([, json]) => Buffer.from(json!, 'base64').toString());
  expect(answers).toHaveLength(documents.length);

  const totals = { taken: 0, refused: 0, onlyHelmRefuses: 0 };
  for (const [index, text] of documents.entries()) {
    const byHelm = JSON.parse(answers[index]!, (_, value) => (value === 0 ? 0 : value));
    if ('Error' in byHelm) totals[readByHookline(text) === undefined ? 'refused' : 'onlyHelmRefuses']++;
    else {
      expect(readByHookline(text), JSON.stringify(text)).toEqual(byHelm);
      totals.taken++;
    }
  }
  expect(totals.taken).toBeGreaterThan(2000);
  // Such as a tab after a dash, which the specification allows.
  expect(totals.onlyHelmRefuses).toBeLessThan(totals.refused / 4);
});
