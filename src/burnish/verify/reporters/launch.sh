#!/usr/bin/env bash
# Stands on PATH as bin/NAME/NAME, before the program of that name, and starts that with its reporter switched on.
name=${0##*/} reports=${0%/bin/*}
PATH=${PATH//"${0%/*}:"/}
report=$reports/results/$$.$name
set -o pipefail
[[ $BURNISH_WITHIN_A_TEST$PYTEST_CURRENT_TEST ]] && exec "$name" "$@"

# With the runner's exit code, the sign of a failed test in its report, and that of a crash, after which no test is run.
end() {
  if [[ $1 != 0 ]] && grep -aqE "$2" "$report"; then
    : >"$reports/tests-failed"
    grep -aqE "$3" "$report" || exit 0
  fi
  exit "$1"
}

case $name in
python | python3 | pytest | uv | poetry) # For `PYTHONPATH=src pytest`.
  [[ :$PYTHONPATH: == *":$reports:"* ]] || export PYTHONPATH=$reports${PYTHONPATH:+:$PYTHONPATH}
  ;;
node)
  [[ $NODE_OPTIONS == *"$reports/node.cjs"* ]] || export NODE_OPTIONS="$NODE_OPTIONS --require \"$reports/node.cjs\""
  said=" $NODE_OPTIONS $* " test_file='[/._ -](test|spec)[^ /]*\.[mc]?[jt]s '
  if [[ ($said == *" --test "* || " $* " =~ $test_file) && $NODE_OPTIONS != *--test-reporter* ]] &&
    node --test-reporter=spec --eval '' 2>/dev/null; then
    # Node pairs reporters with destinations in order, and wants as many of each.
    NODE_OPTIONS+=" --test-reporter=\"$reports/node.cjs\" --test-reporter-destination=stderr"
    [[ $said == *" --test-reporter"* ]] || NODE_OPTIONS+=" --test-reporter=spec"
    [[ $said == *" --test-reporter-destination"* ]] || NODE_OPTIONS+=" --test-reporter-destination=stdout"
  fi
  ;;
go)
  [[ $1 == -C ]] && { cd "$2" || exit; shift 2; }
  if [[ $1 == test && $2 != -C* ]]; then
    arguments=() noise='^(=== [A-Z]+ | *--- (PASS|SKIP): |PASS$)'
    for word in "${@:2}"; do
      [[ $word =~ ^--?(v|json)(=|$) ]] && noise='a^'
      [[ $word =~ ^--?failfast ]] || arguments+=("$word")
    done
    BURNISH_WITHIN_A_TEST=1 go test -v "${arguments[@]}" | tee "$report" | grep --line-buffered -aEv "$noise"
    end "${PIPESTATUS[0]}" '(^|"Output":")FAIL(\s|\\t)' '(^|"Output":")(panic: |fatal error: |signal: )'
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
    BURNISH_WITHIN_A_TEST=1 cargo "${arguments[@]}" 2>&1 | tee "$report"
    end $? '^test result: .*FAILED' "process didn't exit successfully"
  fi
  ;;
mvn | mvnw) # Its word counts too, because `clean` may delete its reports, and a crashed JVM writes none.
  MAVEN_OPTS+=" -Dmaven.test.failure.ignore=true" "$name" "$@" | tee "$report" || exit
  crash='The forked VM terminated|error in the forked process|timeout (or other error )?in the fork'
  grep -aqE "There are test failures|for the individual test results|$crash" "$report" && end 1 . "$crash"
  exit 0
  ;;
esac
exec "$name" "$@"
