// shell-operator's gojq against Hookline's jq, and the two shell frameworks.
import { namespace } from '../support/objects.ts';
import { installWidgets, WIDGET } from './changes.ts';
import type { Scenario } from './scenario.ts';
import { contextsByBinding, hooksSettings, recorder } from './shell-events.ts';

const SPEC = {
  tier: 'gold',
  text: ' Héllo, <wörld> 😀 ',
  numbers: [3, 1.5, -2, 100000000000000000000, 0.00001],
  'a-b': { 'x.y': true, none: null, no: false },
  items: [{ name: 'b', n: 2 }, { name: 'a', n: 2 }, { name: 'c' }],
  time: '2026-01-02T03:04:05Z',
  encoded: 'eyJiIjoxLCJhIjoyfQ==',
};

/** Each is a filter for `SPEC`, and the migration page's words if the results differ. */
export const FILTERS: readonly (readonly [filter: string, words?: string])[] = [
  ...`.tier == "gold"
empty
.absent.deeper
.items[].name
., 1 | type
1, halt
.items | map(.n) | add
.items | sort_by(.n), group_by(.n), unique_by(.n), min_by(.n), max_by(.n)
.items | INDEX(.name) | keys
.items | map({key: .name, value: .n}) | from_entries
.["a-b"] | to_entries, with_entries(select(.value)), [paths], tojson
.text | length, utf8bytelength, ascii_upcase, explode[1:4], .[1:4], ltrimstr(" "), split(", ")
.text | @base64, @html, @json, @sh
.text | @uri
.text | test("h.llo"; "i"), gsub("[lö]"; "_"), capture("(?<word>w[^>]+)"), [match("l+"; "g").offset], [splits(" +")]
.text | index("w"), indices("l")
.numbers | sort, map(floor), (.[0] / 2), (.[0] % 2), @csv
.numbers | map(tostring)
.numbers[0:3] | join("-")
.encoded | @base64d | fromjson
.time | fromdate, (fromdate | todate), (strptime("%Y-%m-%dT%H:%M:%SZ") | mktime)
.tier | try tonumber catch "not a number"
.tier | try error catch .
"1 " | try tonumber catch "refused"
.absent | try ltrimstr("a") catch "refused"
.absent | try test("a") catch "refused"
.absent | [.[]?], length, (try keys catch "refused"), (try join(",") catch "refused")
reduce .items[] as {name: $name, n: $n} ({}; .[$name] = $n)
[limit(2; .items[])], first(.items[]), any(.items[]; .n == 2), (.items | del(.[0, 2]))
.["a-b"] * {none: {x: 1}} | .no //= 5
[.. | booleans], getpath(["a-b", "x.y"]), pick(.tier)
"\\(.tier)/\\(.items[0])/\\(.absent)"
[nan] | tojson`
    .split('\n')
    .map((filter) => [filter] as const),
  ['.text | test("^ \\\\w+,")', 'Regular expressions'],
  ['.encoded | @base64d | fromjson | tojson', "The order of an object's keys"],
  ['{b: 1, a: 2} | [.[]]', "The order of an object's keys"],
  ['env | length', '`env` in a filter'],
];

const PATHS = [
  'binding',
  'objects.0.object.spec.tier',
  'objects[0].object.spec.items[].name',
  `objects.0.object.spec.a-b.'x.y'`,
  'objects.0.object.spec.a-b.none',
  'objects.0.object.spec.a-b.no',
  'objects.0.object.spec["tier"]',
  'objects.0.object.spec.items.1',
  'objects.0.object.spec.items[-1].name',
  'objects.0.object.spec.absent',
  'objects.1',
];

const FRAMEWORK_HOOK = `#!/usr/bin/env bash
if [[ -n $PEER_FRAMEWORK ]]; then for part in "$PEER_FRAMEWORK"/*.sh; do source "$part"; done; else source /shell_lib.sh; fi
__config__() { echo '{"configVersion": "v1", "kubernetes": [{"name": "widgets", "kind": "Widget"}]}'; }
__on_kubernetes::widgets::synchronization() {
  while IFS= read -r path; do
    holds=''
    for test in has is_true is_false is_null; do if "context::$test" "$path"; then holds+=" $test"; fi; done
    jq -nc --arg binding "$path" --arg got "$(context::get "$path")" --arg holds "$holds" '{hook: "framework", context: $ARGS.named}' >>"$RECORDS"
  done <<'END'
${PATHS.join('\n')}
END
}
hook::run "$@"
`;

export function shellFilters(framework: string | undefined): Scenario {
  const kubernetes = FILTERS.map(([filter], index) => ({
    ...WIDGET,
    name: `${index}: ${filter}`,
    // A filter that fails would keep shell-operator from starting.
    jqFilter: `.spec | try (${filter}) catch "the filter failed"`,
    keepFullObjectsInMemory: false,
  }));
  const known = FILTERS.flatMap(([, words], index) => (words ? [{ words, at: new RegExp(`^jq ${index}: `) }] : []));
  if (framework) known.push({ words: 'Brackets in a path', at: /^framework .*(\["tier"\] .* holds$|\[-1\])/ });
  return {
    files: { ...recorder('jq', { kubernetes }), ...(framework && { 'hooks/framework': FRAMEWORK_HOOK }) },
    settings: hooksSettings,
    peerEnv: { PEER_FRAMEWORK: framework ?? '' },
    async prepare(kube) {
      await Promise.all([kube.create(namespace('one')), installWidgets(kube)]);
      await kube.create({ ...WIDGET, metadata: { namespace: 'one', name: 'w' }, spec: SPEC });
    },
    steps: [{ name: 'start', known }],
    objects: async () => ({}),
    subjects: contextsByBinding,
  };
}
