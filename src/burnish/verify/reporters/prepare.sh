# Sourced before a verify command. It has test runners report each test into $BURNISH_REPORTS, however they are started.
#
# A failing test must not keep the rest of the command from running. So a runner whose tests have failed makes the file
# $BURNISH_REPORTS/tests-failed, and exits with 0 unless something else went wrong too.

# By these the reporters tell a test run from one that a test has started.
unset PYTEST_CURRENT_TEST NODE_TEST_CONTEXT JEST_WORKER_ID VITEST

export PYTHONPATH="$BURNISH_REPORTS${PYTHONPATH:+:$PYTHONPATH}"
export NODE_OPTIONS="${NODE_OPTIONS:-} --require \"$BURNISH_REPORTS/node.cjs\""
export MAVEN_OPTS="${MAVEN_OPTS:-} -Dmaven.test.failure.ignore=true"
# For a pytest that does not load sitecustomize.py, as in `PYTHONPATH=src .venv/bin/pytest`.
export PYTEST_ADDOPTS="--junitxml=\"$BURNISH_REPORTS/results/pytest.xml\" --continue-on-collection-errors ${PYTEST_ADDOPTS:-}"

for burnish_program in python python3 pytest uv poetry node go cargo; do
  command -v "$burnish_program" >/dev/null && PATH="$BURNISH_REPORTS/bin/$burnish_program:$PATH"
done

# Any other runner does stop an `&&` chain, and this shows where. Its argument keeps `$_` as it was.
burnish_note() { echo "$1" >"$BURNISH_REPORTS/last-command"; }
set -T
trap 'burnish_note "$BASH_COMMAND" "$_"' DEBUG
