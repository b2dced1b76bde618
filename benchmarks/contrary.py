"""Play seeded stories with a contrary model, and then again with each rule of evidence taken out."""

import argparse
import gc
import sys
import time
from collections import Counter

from tests.support.contrary.repairs import REPAIRS, first_to_notice
from tests.support.contrary.story import Story


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.contrary", description=__doc__)
    parser.add_argument("--stories", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0, help="That of the first story.")
    options = parser.parse_args()
    seeds, tally, wrong = range(options.seed, options.seed + options.stories), Counter(), 0
    gc.freeze()
    for played, story in enumerate(map(Story, seeds), start=1):
        tally += story.tally
        wrong += bool(story.objections)
        for objection in dict.fromkeys(story.objections):
            print(f"seed {story.seed}: {objection}", flush=True)
        if played % 100 == 0:
            print(f"{played} stories, {wrong} wrong", file=sys.stderr)
    print(f"{len(seeds)} stories, {wrong} wrong, in {time.process_time():.0f} s of CPU\n")
    print("\n".join(f"{number:6} {what}" for what, number in sorted(tally.items())), end="\n\n", flush=True)
    if wrong:
        return 1
    noticed = {}
    for repair in REPAIRS:
        story = noticed[repair] = first_to_notice(repair, seeds)
        result = f"seed {story.seed}: {story.objections[0]}" if story else "NOT NOTICED"
        print(f'without "{repair}": {result}', flush=True)
    return int(not all(noticed.values()))


if __name__ == "__main__":
    sys.exit(main())
