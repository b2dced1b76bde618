"""Install Burnish in each way that people do, outside this checkout, and run the demo and an edit through `mcp`."""

import argparse
import asyncio
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from mcp import Client, StdioServerParameters

from tests.support.installing import ROOT, missing_from, this_source, uv
from tests.support.repository import Repository
from tests.support.rig import Rig


def with_uv(folder, *package):
    uv("venv", "--python", sys.executable, folder / "env")
    uv("pip", "install", "--python", folder / "env", "--constraint", ROOT / "requirements/runtime.txt", *package)


def built(source, folder, *options):
    uv("build", *options, "--out-dir", folder / "dist", source)
    with_uv(folder, next(folder.glob("dist/*.whl")))


def as_the_dockerfile(source, folder):
    """Its commands for /opt/burnish, on what .dockerignore lets through. No image is built."""
    context = folder / "context"
    context.mkdir()
    for name in re.findall(r"(?m)^!(.+)", (ROOT / ".dockerignore").read_text()):
        subprocess.run(["cp", "-a", source / name, context], check=True)
    shutil.copy(context / "requirements/runtime.txt", context / "requirements.txt")
    places = {"/opt/burnish": folder / "env", "/tmp/burnish": context, "/usr/local/bin": folder}
    for command in re.findall(r"(?m)^RUN (.*/opt/burnish.*)", (ROOT / "Dockerfile").read_text().replace("\\\n", "")):
        here = re.sub("|".join(places), lambda path: str(places[path[0]]), command)
        subprocess.run(re.sub("^python", sys.executable, here), shell=True, check=True, stdout=subprocess.DEVNULL)


WAYS = {
    "wheel": lambda source, folder: built(source, folder, "--wheel"),
    "sdist": built,
    "git": lambda source, folder: with_uv(folder, f"git+file://{source}"),
    "editable": lambda source, folder: with_uv(folder, "--editable", source),
    "dockerfile": as_the_dockerfile,
}


async def edit_through_mcp(rig, repo):
    async with Client(StdioServerParameters(command=rig.command, args=["mcp"], env=rig.env, cwd=repo.path)) as client:
        await client.call_tool("reviewed_edit", {"task": "Add a file", "verify": "true"})
        return (await client.call_tool("status", {"wait": 50})).structured_content


def fault_of(way, folder):
    source = Repository.create(folder / "source")
    this_source(source.path)
    source.commit()
    WAYS[way](source.path, folder)
    if way != "editable":
        if missing := missing_from(folder / "env", source.path):
            return f"it lacks {missing}"
        shutil.rmtree(source.path)
    with Rig(folder / "rig") as rig:
        rig.command = str(folder / "env/bin/burnish")
        demo = rig("demo", env={"TMPDIR": folder})
        if demo.code or demo.out.count("PASSED") != 3:
            return repr(demo)
        edit = asyncio.run(edit_through_mcp(rig, Repository.create(folder / "project", {"app.py": ""})))
    return None if edit["status"] == "passed" else repr(edit)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.installing", description=__doc__)
    parser.add_argument("ways", nargs="*", metavar="WAY", help=f"Default: {', '.join(WAYS)}.")
    faults = {}
    for way in parser.parse_args().ways or WAYS:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            faults[way] = fault_of(way, Path(folder))
        print(f"{way}: {faults[way] or 'the demo and the edit passed'}", flush=True)
    return int(any(faults.values()))


if __name__ == "__main__":
    sys.exit(main())
