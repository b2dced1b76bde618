"""Where dismissals are kept: in the store, each under a key of its own, and in a file that is committed."""

import hashlib
from collections.abc import Collection
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from burnish.content.sizes import FILE_BYTES
from burnish.core.progress import Outcome
from burnish.documents import decode_document, read_document
from burnish.environment import redact
from burnish.errors import BurnishError, explain
from burnish.git.checkout import Checkout, is_in_place
from burnish.store.base import Damaged
from burnish.store.home import open_store, replace_file
from burnish.store.runs import RunStore
from burnish.workflows.review_loop.dismissals import Dismissal
from burnish.workflows.review_loop.finding import State
from burnish.workflows.review_loop.record import ReviewResult

SHARED_FILE = ".burnish/dismissals.json"
_TOP = "dismissals"
_LIST = TypeAdapter(list[Dismissal])


class Dismissals:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout, self._store = checkout, open_store()

    def all(self) -> list[Dismissal]:
        keys = [f"{folder}/{name}" for folder in self._folders() for name in self._store.list(folder)]
        return sorted(filter(None, map(self._read, keys)), key=lambda one: one.when)

    def add(self, dismissals: Collection[Dismissal]) -> None:
        for one in dismissals:
            self._store.put(f"{self._own_folder()}/{one.id}.json", one.model_dump_json(indent=2).encode())

    def remove(self, ids: Collection[str]) -> None:
        self._store.delete_each([f"{folder}/{name}.json" for folder in self._folders() for name in ids])

    def committed(self, commit: str) -> list[Dismissal]:
        git, name = self._checkout.git_into_clone, f"{SHARED_FILE} of the base branch"
        blob = git.maybe("rev-parse", "--quiet", "--verify", f"{commit}:{SHARED_FILE}")
        return _parsed(decode_document(git("cat-file", "blob", blob), name, FILE_BYTES), name) if blob else []

    def shared(self) -> list[Dismissal]:
        """As the working tree has them."""
        file = self._checkout.root / SHARED_FILE
        text = read_document(file, "file", may_be_empty=True, limit=FILE_BYTES) if file.exists() else ""
        return _parsed(text, SHARED_FILE)

    def share(self, more: Collection[Dismissal], without: Collection[str] = ()) -> None:
        """In the order of their ids, so that two people's additions seldom conflict."""
        before = self.shared()
        after = {one.id: one for one in (*before, *more) if one.id not in without}
        if (kept := [after[name] for name in sorted(after)]) != before:
            replace_file(self._checkout.root / SHARED_FILE, redact(_LIST.dump_json(kept, indent=2).decode()) + "\n")

    def take_over(self, earlier: Path) -> None:
        """After the repository has moved from this git folder."""
        if earlier != self._checkout.git_dir:
            for name in self._store.list(folder := _folder_for(earlier)):
                self._store.put(f"{self._own_folder()}/{name}", self._store.get(f"{folder}/{name}") or b"")
                self._store.delete(f"{folder}/{name}")

    def _own_folder(self) -> str:
        """Clones that share a bucket know each other by their first commit."""
        if self._store.is_remote and self._checkout.commit("HEAD"):
            return f"{_TOP}/{self._checkout.git.text('rev-list', '--first-parent', '--max-parents=0', 'HEAD', '--')}"
        return _folder_for(self._checkout.git_dir)

    def _folders(self) -> set[str]:
        """What a shallow clone takes for the first commit is some later one."""
        others = self._checkout.git.present(names) if (names := self._store.list(_TOP)) else []
        return {self._own_folder(), *(f"{_TOP}/{name}" for name in others)}

    def _read(self, key: str) -> Dismissal | None:
        try:
            return Dismissal.model_validate_json(stored) if (stored := self._store.get(key)) is not None else None
        except ValidationError as error:
            raise Damaged(self._store.address(key), "it is no dismissal, and can also be deleted") from error


def _parsed(text: str, name: str) -> list[Dismissal]:
    try:
        return _LIST.validate_json(text.strip() or "[]")
    except ValidationError as error:
        raise BurnishError(f"{name} cannot be read ({explain(error)}); mend it, or delete it") from error


def dismissed_since(store: RunStore, outcome: Outcome) -> tuple[Outcome, list[Dismissal]]:
    """A run's result as it stands after what the user has dismissed since it ended, and those dismissals."""
    origin, review = store.record.origin, ReviewResult.of(outcome)
    if not (review and outcome.finished and is_in_place(origin)):
        return outcome, []
    left = {Dismissal.id_for(entry): entry for entry in review.findings if entry.status is not State.FIXED}
    remembered = Dismissals(Checkout(origin.root, origin.git_dir)).all() if left else []
    since = [one for one in remembered if one.id in left and (one.run == store.id or one.when > outcome.finished)]
    for one in since:
        left[one.id].status, left[one.id].dismissal, left[one.id].reason = State.DISMISSED, one.id, one.why
    details = outcome.details | review.as_state().details if since else outcome.details
    return outcome.model_copy(update={"details": details}), since


def _folder_for(git_dir: Path) -> str:
    return f"{_TOP}/{hashlib.sha256(bytes(git_dir)).hexdigest()[:32]}"
