#!/usr/bin/env bash
# Stands on PATH as bin/NAME/NAME, before the program of that name, and starts that with its reporter switched on.
name=${0##*/} reports=${0%/bin/*}
PATH=${PATH//"${0%/*}:"/}
report=$reports/results/$$.$name
set -o pipefail

case $name in
python | python3 | pytest | uv | poetry) # For `PYTHONPATH=src pytest`.
  [[ :$PYTHONPATH: == *":$reports:"* ]] || export PYTHONPATH=$reports${PYTHONPATH:+:$PYTHONPATH}
  ;;
node)
  [[ $NODE_OPTIONS == *"$reports/node.cjs"* ]] || export NODE_OPTIONS="$NODE_OPTIONS --require \"$reports/node.cjs\""
  said=" $NODE_OPTIONS $* " test_file='[/._ -](test|spec)[^ /]*\.[mc]?[jt]s '
  if [[ ($said == *" --test "* || " $* " =~ $test_file) && $NODE_OPTIONS != *--test-reporter* && -z $NODE_TEST_CONTEXT ]] &&
    node --test-reporter=spec --eval '' 2>/dev/null; then
    # Node pairs reporters with destinations in order, and wants as many of each.
    NODE_OPTIONS+=" --test-reporter=\"$reports/node.cjs\" --test-reporter-destination=\"$report.jsonl\""
    [[ $said == *" --test-reporter"* ]] || NODE_OPTIONS+=" --test-reporter=spec"
    [[ $said == *" --test-reporter-destination"* ]] || NODE_OPTIONS+=" --test-reporter-destination=stdout"
  fi
  ;;
go)
  [[ $1 == -C ]] && { cd "$2" || exit; shift 2; }
  if [[ $1 == test && $2 != -C* ]]; then
    [[ " $* " =~ \ --?(v|json)[\ =] ]] && { go "$@" | tee "$report"; exit; }
    go test -v "${@:2}" | tee "$report" | grep --line-buffered -aEv '^(=== [A-Z]+ | *--- (PASS|SKIP): |PASS$)'
    exit "${PIPESTATUS[0]}"
  fi
  ;;
cargo)
  if [[ " $* " =~ ^\ ([-+][^\ ]*\ )*(test|t)\  && " $* " != *" --no-run "* ]]; then
    arguments=() first=--no-fail-fast
    for word; do
      case $word in
      -q | --quiet | --no-fail-fast) ;; # Quiet, it prints a dot for each test.
      test | t) arguments+=("$word" $first) first= ;;
      *) arguments+=("$word") ;;
      esac
    done
    cargo "${arguments[@]}" 2>&1 | tee "$report"
    exit
  fi
  ;;
esac
exec "$name" "$@"
