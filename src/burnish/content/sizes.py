"""The sizes that Burnish accepts and hands to a model. docs/security.md lists them."""

DOCUMENT_BYTES = 1024 * 1024
"""A plan, ticket, task, criteria, answer, settings or rules file."""

COMMIT_MESSAGES = 50
COMMIT_MESSAGE_BYTES = 2000
"""The latest commits of a change, and the start of each message, say what it is for."""

RULE_FILES = 1000
RULES_BYTES = 4 * 1024 * 1024
"""All of a repository's rules, with what they import."""

DOWNLOAD_BYTES = 10 * 1024 * 1024
"""One HTTP response, before it is turned into a ticket."""

DIFF_BYTES = 8 * 1024 * 1024
"""The reviewable text of one change, without its binary and generated files."""

FILE_BYTES = 32 * 1024 * 1024
"""A file that the file tools read or edit."""

UNTRACKED_FILE_BYTES = 100 * 1024 * 1024
"""An untracked file that goes into a checkpoint."""

PAGE_BYTES = 32 * 1024
"""One answer of a reading tool."""

OUTPUT_HEAD_BYTES = 8 * 1024
OUTPUT_TAIL_BYTES = 24 * 1024
"""What is kept of a command's output."""

REPORTS_BYTES = 128 * 1024 * 1024
"""All that the test runners of one verify run report."""

SCRATCH_FILES = 20
SCRATCH_BYTES = 64 * 1024
"""The files of one reproduction."""

SUBMISSION_BYTES = 256 * 1024
"""An agent's verdict, notes or findings."""


def megabytes(size: int) -> str:
    return f"{size / 1024 / 1024:.3g} MB"
