"""The console script."""

import atexit
import gc
import os
import sys


def main() -> None:
    # A short command is mostly imports, which make many objects and no garbage: do not keep looking, or look at exit.
    gc.set_threshold(300_000)
    atexit.register(gc.freeze)
    _settle_proxies()

    if sys.argv[1:2] == ["own-worker"]:  # Someone is waiting for it, so it does without the command tree.
        gc.disable()  # Until it has loaded the model's SDK.
        from burnish.worker.serving import run_own_worker

        run_own_worker(*sys.argv[2:])
    else:
        from burnish.cli.app import run

        run()


def _settle_proxies() -> None:
    """In the variables, because each library and program that connects reads them for itself."""
    proxies = [name for name in os.environ if name.lower() in ("http_proxy", "https_proxy", "all_proxy")]
    for name in proxies:  # Desktops write SOCKS 5 so.
        os.environ[name] = os.environ[name].replace("socks://", "socks5://", 1)
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
    if proxies and exempt != "*":
        hosts = dict.fromkeys(filter(None, [*exempt.split(","), "localhost", "127.0.0.1", "127.0.0.0/8", "::1"]))
        os.environ["no_proxy"] = os.environ["NO_PROXY"] = ",".join(hosts)


if __name__ == "__main__":
    main()
