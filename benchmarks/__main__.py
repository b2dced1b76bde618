"""Run the benchmarks, and print a row for each figure."""

import argparse
import importlib
import os
import platform
import sys
import tempfile

from tests.support.rig import Rig

USUAL = ("turns", "long_agent", "review_round", "startup", "waiting", "confinement", "suite")
OTHERS = ("pool", "bucket", "bucket_pool", "providers", "scale", "inputs", "recovery", "crowds")


def main():
    parser = argparse.ArgumentParser(prog="bin/bench", description=__doc__)
    choices = f"Default: {', '.join(USUAL)}. Also: {', '.join(OTHERS)}."
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=choices)
    chosen = parser.parse_args().measures or USUAL
    if unknown := set(chosen) - {*USUAL, *OTHERS}:
        parser.error(f"there is no measure {unknown.pop()}")
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| measure | result | goal | met |\n| --- | --- | --- | --- |")
    missed = False
    for name in chosen:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, Rig(folder) as rig:
            assert rig("up").code == 0
            for measure, result, goal, met in importlib.import_module(f"benchmarks.{name}").measure(rig):
                print(
                    f"| {measure} | {result} | {goal} | {'' if met is None else 'yes' if met else 'NO'} |", flush=True
                )
                missed |= met is False
            assert not rig.model.refused, rig.model.refused
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
