"""The console script."""

import atexit
import gc
import sys


def main() -> None:
    # A short command is mostly imports, which make many objects and no garbage: do not keep looking, or look at exit.
    gc.set_threshold(300_000)
    atexit.register(gc.freeze)

    if sys.argv[1:2] == ["own-worker"]:  # Someone is waiting for it, so it does without the command tree.
        gc.disable()  # Until it has loaded the model's SDK.
        from burnish.worker.serving import run_own_worker

        run_own_worker(*sys.argv[2:])
    else:
        from burnish.cli.app import run

        run()


if __name__ == "__main__":
    main()
