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
