# Sourced before a verify command. It has test runners report each test into $BURNISH_REPORTS, however they are started.
#
# A failing test must not keep the rest of the command from running. So a runner whose tests have failed makes the file
# $BURNISH_REPORTS/tests-failed, and exits with 0 unless something else went wrong too.

# By these the reporters know a run that a test has started. That is left as it is, with its exit code.
unset BURNISH_WITHIN_A_TEST PYTEST_CURRENT_TEST NODE_TEST_CONTEXT

export PYTHONPATH="$BURNISH_REPORTS${PYTHONPATH:+:$PYTHONPATH}"
export NODE_OPTIONS="${NODE_OPTIONS:-} --require \"$BURNISH_REPORTS/node.cjs\""
# For a pytest that does not load sitecustomize.py, as in `PYTHONPATH=src .venv/bin/pytest`.
export PYTEST_ADDOPTS="--junitxml=\"$BURNISH_REPORTS/results/pytest.xml\" --continue-on-collection-errors ${PYTEST_ADDOPTS:-}"

for burnish_program in python python3 pytest uv poetry node go cargo mvn; do
  command -v "$burnish_program" >/dev/null && PATH="$BURNISH_REPORTS/bin/$burnish_program:$PATH"
done
function ./mvnw { PATH=$PATH:$PWD "$BURNISH_REPORTS/bin/mvnw/mvnw" "$@"; }

# Any other runner does stop an `&&` chain, and this shows where. Its argument keeps `$_` as it was.
burnish_note() { echo "$1" >"$BURNISH_REPORTS/last-command"; }
set -T
trap 'burnish_note "$BASH_COMMAND" "$_"' DEBUG
