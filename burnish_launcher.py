"""The console script: the one module of Burnish whose name no project shares."""

import atexit
import gc
import os
import sys
from pathlib import Path


def main() -> None:
    # A caller's PYTHONPATH is for their code, which may well have a `cli` or a `worker` of its own.
    theirs = {Path(entry).resolve() for entry in os.environ.get("PYTHONPATH", os.devnull).split(os.pathsep)}
    sys.path.sort(key=lambda entry: Path(entry).resolve() in theirs)
    # A short command is mostly imports, which make many objects and no garbage: do not keep looking, or look at exit.
    gc.set_threshold(300_000)
    atexit.register(gc.freeze)

    if sys.argv[1:] == ["spare-worker"]:  # Someone is waiting for it, so it does without the command tree.
        gc.disable()  # Until it has loaded the model's SDK.
        from worker.serving import run_spare_worker as run
    else:
        from cli.app import run

    run()


if __name__ == "__main__":
    main()
