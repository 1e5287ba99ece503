#!/usr/bin/env bash
# Reviews every write to the cluster, and gives each the same verdict.
set -euo pipefail

if [[ ${1:-} == --config ]]; then
  cat <<END
configVersion: v1
kubernetesValidating:
  - name: catch-all.rehearsal.example.com
    failurePolicy: Fail
    timeoutSeconds: 30
    rules:
      - { apiGroups: ['*'], apiVersions: ['*'], resources: ['*/*'], operations: ['*'], scope: '*' }
END
  exit
fi

jq --null-input --arg verdict VERDICT \
  '{allowed: ($verdict == "allow"), message: "catch-all says no", warnings: ["catch-all has seen this"]}' \
  >"$VALIDATING_RESPONSE_PATH"
