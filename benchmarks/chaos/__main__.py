"""Kill workers, commands and the Temporal server at seeded random moments, and compare with undisturbed runs."""

import argparse
import json
import signal
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from itertools import cycle
from pathlib import Path

from benchmarks.chaos.part import Part
from benchmarks.chaos.stories import STORIES
from burnish.store.home import remove_folder

_MOMENTS = 20


class Journal:
    """A line for each twin and each disturbed story. Parts can share one, at once or one after another."""

    def __init__(self, path):
        self._path = path
        path.touch()

    def add(self, entry):
        with self._path.open("a") as file:
            file.write(json.dumps(entry) + "\n")

    def having(self, key):
        return [entry for entry in map(json.loads, self._path.read_text().splitlines()) if key in entry]

    @property
    def twins(self):
        return {entry["story"]: entry["twin"] for entry in self.having("twin")}

    @property
    def kills(self):
        return sum((Counter(entry["kills"]) for entry in self.having("kills")), Counter())


def play_until(kills, journal, seed):
    """Or until it is interrupted. A fault ends the part too, and its folder is kept to look at."""
    folder = Path(tempfile.mkdtemp(prefix="chaos-"))
    with suppress(KeyboardInterrupt), Part(folder, seed) as part:
        for story in cycle(part.random.sample(list(STORIES), len(STORIES))):
            if journal.kills.total() >= kills:
                break
            if story not in journal.twins:
                journal.add({"story": story, "twin": part.twin(story)})
            journal.add(entry := part.disturb(story, journal.twins[story], _MOMENTS) | {"seed": seed})
            if entry["faults"]:
                print(f"The run's files are in {folder}")
                return
    remove_folder(folder)


def summarise(journal):
    """Whether all went well."""
    entries = journal.having("kills")
    print(f"{journal.kills.total()} kills in {len(entries)} stories: {dict(journal.kills)}")
    for choice in ("story", "store", "wire", "sandbox"):
        by_choice = sum((Counter({one[choice]: sum(one["kills"].values())}) for one in entries), Counter())
        print(f"by {choice}: {dict(by_choice)}")
    gaps, requests, stored = (
        sum(one[key] for one in entries) for key in ("after side effects", "requests", "stored replies")
    )
    print(f"{gaps} times, worker and server died between a side effect and its completion")
    print(f"{stored} stored replies, and {requests - stored} more calls that were lost in flight")
    faults = [f"{one['run']}: {fault}" for one in entries for fault in one["faults"]]
    print("\n".join(faults) or "No run differed from its twin, and no stored reply was asked for again.")
    return not faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("journal", type=Path, help="A file to add to. Use a new one for each version of the code.")
    parser.add_argument("--kills", type=int, default=100, help="Stop when the journal has this many. 0 only adds up.")
    parser.add_argument("--seed", type=int, default=1, help="Give each part its own.")
    arguments = parser.parse_args()
    journal = Journal(arguments.journal)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # A job in the background ignores SIGINT.
    play_until(arguments.kills, journal, arguments.seed)
    return int(not summarise(journal))


if __name__ == "__main__":
    sys.exit(main())
