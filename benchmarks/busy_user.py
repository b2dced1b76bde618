"""Play seeded stories in which the user goes on working during runs, `continue` and `apply`."""

import argparse
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.support.busy_user import Story
from tests.support.in_process import InProcess
from tests.support.repository import Repository
from tests.support.rig import NOT_INHERITED


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.busy_user", description=__doc__)
    parser.add_argument("--stories", type=int, default=100)
    parser.add_argument("--steps", type=int, default=8, help="Commands in each.")
    parser.add_argument("--seed", type=int, default=0, help="That of the first story.")
    options, tally, wrong = parser.parse_args(), Counter(), 0
    for name in [name for name in os.environ if name.startswith(NOT_INHERITED)]:
        del os.environ[name]
    for seed in range(options.seed, options.seed + options.stories):
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, InProcess(Path(folder, "rig")) as rig:
            try:
                tally += Story(rig, Repository.create(Path(folder, "project")), seed).play(options.steps)
            except AssertionError as objection:
                print(f"seed {seed}: {objection}", flush=True)
                wrong += 1
        print(f"seed {seed} played", file=sys.stderr)
    print(f"{options.stories} stories, {wrong} wrong\n")
    print("\n".join(f"{number:6} {what}" for what, number in sorted(tally.items())))
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
