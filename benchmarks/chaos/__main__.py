"""Kill workers, commands and the Temporal server at seeded random moments, and compare with undisturbed runs."""

import argparse
import json
import signal
import sys
import tempfile
from collections import Counter
from contextlib import suppress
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

    def kills_by(self, choice):
        return sum((Counter({one[choice]: sum(one["kills"].values())}) for one in self.having("kills")), Counter())

    @property
    def kills(self):
        return sum((Counter(entry["kills"]) for entry in self.having("kills")), Counter())


def play_until(kills, journal, seed, stories):
    """Or until it is interrupted. A fault ends the part too, and its folder is kept to look at."""
    folder = Path(tempfile.mkdtemp(prefix="chaos-"))
    with suppress(KeyboardInterrupt), Part(folder, seed) as part:
        while journal.kills.total() < kills:
            story = min(part.random.sample(stories, len(stories)), key=journal.kills_by("story").__getitem__)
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
        print(f"by {choice}: {dict(journal.kills_by(choice))}")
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
    parser.add_argument("--stories", nargs="+", choices=STORIES, default=[*STORIES], help="Install: one part only.")
    arguments = parser.parse_args()
    journal = Journal(arguments.journal)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # A job in the background ignores SIGINT.
    play_until(arguments.kills, journal, arguments.seed, arguments.stories)
    return int(not summarise(journal))


if __name__ == "__main__":
    sys.exit(main())
