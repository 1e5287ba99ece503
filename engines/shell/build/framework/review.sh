# shellcheck shell=bash
# A review's functions. The runner names them, which spares the waiting API server a call of jq.
if [[ -n ${HOOKLINE_REVIEW_CANDIDATES:-} ]]; then
  hookline::candidates() { printf '%s\n' "$HOOKLINE_REVIEW_CANDIDATES" __main__; }
fi
