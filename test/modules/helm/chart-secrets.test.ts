import { afterAll, beforeAll, expect, test } from 'vitest';
import { SecretMask } from '../../../core/lib/secret-mask.ts';
import { learnChartSecrets } from '../../../engines/addons/helm/chart-secrets.ts';
import { maskChange } from '../../../engines/addons/helm/diff-mask.ts';
import { convergeRelease } from '../../../engines/addons/helm/index.ts';
import { planRelease } from '../../../engines/addons/helm/plan.ts';
import { startTestCluster, type TestCluster } from '../../support/cluster.ts';
import { helmRig, inNamespace } from './support.ts';

let cluster: TestCluster;
beforeAll(async () => void (cluster = await startTestCluster()));
afterAll(() => cluster?.stop());

const TEMPLATE = `
{{- $word := randAlpha 9 }}
{{- $own := (lookup "v1" "ConfigMap" .Release.Namespace "shop").data | default dict }}
{{- $other := (lookup "v1" "Secret" "kube-public" "database").data | default dict }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop
  annotations: { note: "seeded with {{ $word }} for {{ .Values.size }}" }
data:
  size: {{ .Values.size }}
  word: {{ $word }}
  encoded: {{ printf "a:%s" $word | b64enc }}
  odd: {{ randAscii 20 | toJson }}
  kept: {{ $own.kept | default (randAlpha 9) }}
  borrowed: {{ $other.login | default "" | b64dec | quote }}
  authority: {{ (genCA "shop" 1).Key | quote }}
  settings: |
    url = db://shop:{{ randAlpha 9 }}@{{ .Values.size }}.example
    colour = {{ .Values.colour }}
    login {{ .Values.colour }}-user {{ randAlpha 9 }} {{ .Values.colour }}-host
{{- if eq .Values.size "small" }}
  dbPassword: {{ randAlpha 9 }}
---
{ apiVersion: v1, kind: ConfigMap, metadata: { name: gone }, data: { word: {{ randAlpha 9 }} } }
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata: { name: hook, annotations: { helm.sh/hook: "post-install,post-upgrade" } }
data: { size: {{ .Values.size }}, salted: {{ randAlpha 9 }} }
`;

test('a diff shows an edit, and nothing that the chart has generated or looked up', async () => {
  const rig = await helmRig(cluster);
  const metadata = { name: 'database', namespace: 'kube-public' };
  await cluster.kube.apply({ apiVersion: 'v1', kind: 'Secret', metadata, stringData: { login: 'walrus' } });
  const installed = await rig.release('shop', { 'templates/a.yaml': TEMPLATE }, { size: 'small', colour: 'green' });
  await convergeRelease(installed, rig.context);

  const context = { ...rig.context, mask: new SecretMask() };
  const release = { ...installed, values: { size: 'large', colour: 'brown' } };
  const { changes } = await planRelease(release, context);
  await learnChartSecrets(release, changes, context);
  const shown = changes.map((change) => maskChange(change, context.mask.apply));

  const { before, after } = shown.find(({ ref }) => ref.name === 'shop')!;
  for (const [side, object] of Object.entries({ before, after })) {
    const hidden = `*** (${side})`;
    expect(object!.data).toMatchObject({ word: hidden, encoded: hidden, odd: hidden, kept: '***', borrowed: '***' });
    expect(object!.data).toHaveProperty('authority', expect.not.stringMatching(/[\w+/]{20}/));
  }
  expect(before!.data).toMatchObject({ size: 'small', dbPassword: '***' });
  expect(before!.data).toHaveProperty(
    'settings',
    expect.stringMatching(/shop:\*\*\*.*\ncolour = green\nlogin \*\*\*\n$/),
  );
  expect(after).toMatchObject({
    metadata: { annotations: { note: 'seeded with *** for large' } },
    data: {
      size: 'large',
      settings: 'url = db://shop:***@large.example\ncolour = brown\nlogin brown-user *** brown-host\n',
    },
  });
  expect(shown.find(({ ref }) => ref.name === 'hook')).toMatchObject({
    before: { data: { size: 'small', salted: '*** (before)' } },
    after: { data: { size: 'large', salted: '*** (after)' } },
  });
  expect(shown.find(({ ref }) => ref.name === 'gone')!.before).toEqual(inNamespace('v1', 'ConfigMap', 'gone'));
});
