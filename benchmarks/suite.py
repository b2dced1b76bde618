"""How long the tests take."""

import subprocess
import time

from burnish.worker.daemon import ROOT


def measure(_):
    subprocess.run([ROOT / "bin/test", "--collect-only"], check=True, capture_output=True)  # It installs what it lacks.
    began = time.perf_counter()
    result = subprocess.run([ROOT / "bin/test", "--quiet"], capture_output=True, text=True, check=False)
    minutes, counts = (time.perf_counter() - began) / 60, result.stdout.splitlines()[-1].partition(" in ")[0]
    is_met = minutes <= 5 and result.returncode == 0
    yield "the test suite", f"{minutes:.1f} minutes; {counts}", "at most 5 minutes", is_met
