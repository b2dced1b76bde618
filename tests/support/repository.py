"""Real git repositories for tests."""

import os
import shutil
import subprocess
from pathlib import Path

GIT_ENV = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    # A large commit would start a gc in the background, which races with whatever comes next.
    "GIT_CONFIG_PARAMETERS": "'gc.auto=0' 'maintenance.auto=false'",
    **{f"GIT_{who}_NAME": "Test" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "test@localhost" for who in ("AUTHOR", "COMMITTER")},
}


class Repository:
    def __init__(self, path):
        self.path = Path(path)

    @classmethod
    def create(cls, path, files=None, branch="main", *options):
        Path(path).mkdir(parents=True, exist_ok=True)
        repo = cls(path)
        repo.git("init", "-q", "-b", branch, *options)
        for sample in repo.path.glob(".git/hooks/*"):
            sample.unlink()
        if files:
            repo.commit(files)
        return repo

    def copy(self, path):
        copied = Repository(shutil.copytree(self.path, path, copy_function=shutil.copyfile))
        copied.git("update-index", "--refresh")
        return copied

    def git(self, *args, check=True):
        done = subprocess.run(["git", *map(str, args)], cwd=self.path, env=GIT_ENV, capture_output=True)
        assert done.returncode == 0 or not check, done.stderr
        return os.fsdecode(done.stdout).removesuffix("\n")

    def write(self, files):
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files=None, message="Change"):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def branch(self, files, name="feature"):
        self.git("switch", "-q", "-c", name)
        return self.commit(files)

    def show(self, revision, path):
        return subprocess.check_output(["git", "cat-file", "blob", f"{revision}:{path}"], cwd=self.path, env=GIT_ENV)

    def files(self, revision):
        return self.git("ls-tree", "-r", "-z", "--name-only", revision).split("\0")[:-1]

    def subjects(self, revisions):
        return self.git("log", "--reverse", "--format=%s", revisions).splitlines()

    def fingerprint(self):
        """All that is the user's: every file and all of .git, less the objects and branches that a run may add."""
        ours = (".git/objects/", ".git/refs/heads/burnish/", ".git/logs/refs/heads/burnish/")
        paths = {str(path.relative_to(self.path)): path for path in self.path.rglob("*") if path.is_file()}
        return {name: path.read_bytes() for name, path in paths.items() if not name.startswith(ours)}
