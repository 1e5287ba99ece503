# shellcheck shell=bash
# shellcheck disable=SC2016 # The single-quoted $names are jq's.
# Lets a path hold jq's own syntax, as in `objects[0].object` or `objects | length`.

# Sets hookline_filter to the path as a jq filter. Fails for a plain path, which hookline::at_path reads.
hookline::path_as_filter() {
  local rest=.${1#.} bare=''
  local quoted="^('([^']*)'|\"([^\"]*)\")" index='^\.([0-9]+)($|[^[:alnum:]_-])'
  local key='^\.([[:alnum:]_]+[-/][[:alnum:]_/-]*)' syntax='[][|?,()=<>+*]|//'
  hookline_filter=''
  while [[ -n $rest ]]; do
    if [[ $rest =~ $quoted ]]; then
      hookline_filter+=\"${BASH_REMATCH[2]}${BASH_REMATCH[3]}\"
      rest=${rest:${#BASH_REMATCH[0]}}
    elif [[ $rest =~ $index ]]; then
      hookline_filter="${hookline_filter:-.}[${BASH_REMATCH[1]}]"
      rest=${rest:${#BASH_REMATCH[1]}+1}
    elif [[ $rest =~ $key && ${BASH_REMATCH[1]} != *//* ]]; then
      hookline_filter+=.\"${BASH_REMATCH[1]}\"
      rest=${rest:${#BASH_REMATCH[0]}}
    else
      hookline_filter+=${rest:0:1}
      bare+=${rest:0:1}
      rest=${rest:1}
    fi
  done
  [[ $bare =~ $syntax ]]
}

# Runs the filter $2 on what the path $1 gives. Further arguments are jq's.
hookline::with_value() {
  local hookline_filter
  if hookline::path_as_filter "$1"; then
    context::jq "${@:3}" "($hookline_filter) | $2"
  else
    hookline::at_path "$1" ".value | $2" "${@:3}"
  fi
}

context::has() {
  local hookline_filter
  if hookline::path_as_filter "${1:-}"; then
    context::jq -e "any(try ($hookline_filter); . != null)
      or any(try (path($hookline_filter) as \$path | getpath(\$path[:-1]) | has(\$path[-1])); .)" >/dev/null
  else
    hookline::at_path "${1:-}" .found -e >/dev/null
  fi
}

context::get() {
  if [[ ${1:-} == --required ]]; then
    shift
    if ! context::has "${1:-}"; then
      echo "The binding context has no ${1:-}" >&2
      return 1
    fi
  fi
  hookline::with_value "${1:-}" . -r
}

context::is_true() { hookline::with_value "${1:-}" '. == true' -e >/dev/null; }
context::is_false() { hookline::with_value "${1:-}" '. == false' -e >/dev/null; }
context::is_null() { hookline::with_value "${1:-}" '. == null' -e >/dev/null; }
