# Sourced before a verify command. It has test runners report each test into $BURNISH_REPORTS, however they are started.

# By these the reporters tell a test run from one that a test has started.
unset PYTEST_CURRENT_TEST NODE_TEST_CONTEXT JEST_WORKER_ID VITEST

export PYTHONPATH="$BURNISH_REPORTS${PYTHONPATH:+:$PYTHONPATH}"
export NODE_OPTIONS="${NODE_OPTIONS:-} --require \"$BURNISH_REPORTS/node.cjs\""
# pytest fills in $BURNISH_PROCESS, which sitecustomize.py sets. One file that does not load must not hide the others.
export PYTEST_ADDOPTS="--junitxml=\"$BURNISH_REPORTS/results/\$BURNISH_PROCESS.xml\" --continue-on-collection-errors ${PYTEST_ADDOPTS:-}"

for burnish_program in ${BASH:+python python3 pytest uv poetry node go cargo}; do
  command -v "$burnish_program" >/dev/null && PATH="$BURNISH_REPORTS/bin/$burnish_program:$PATH"
done

# Called after each command of an `&&` chain. One that has reported its failure must not hide the later runners' tests.
: >"$BURNISH_REPORTS/began"
burnish_go_on() {
  set -- $? "$BURNISH_REPORTS"
  if [ "$1" != 0 ]; then
    [ "$(find "$2/results" . -name '.?*' -prune -o -name node_modules -prune -o \
      -type f -newer "$2/began" \( -name '*.xml' -o -path "$2/results/*" \) -print 2>/dev/null)" ] || return "$1"
    echo "$1" >"$2/exit"
  fi
  echo >"$2/began"
}
burnish_end() {
  burnish_go_on || { set -- $?; : >"$BURNISH_REPORTS/failed-beside"; exit "$1"; }
  exit "$(cat "$BURNISH_REPORTS/exit" 2>/dev/null || echo 0)"
}
