"""How large a recipe and its run can be. docs/workflows.md lists these."""

FILE_BYTES = 128 * 1024
"""A workflow or actor file."""

YAML_DEPTH = 12
YAML_VALUES = 10_000
"""With every alias counted as what it stands for."""

FILLED_BYTES = 768 * 1024
"""A workflow with its parameters filled in. It has to fit into one Temporal payload."""

COMMAND_BYTES = 100_000
"""Linux allows one argument of a program little more."""

STEPS = 64

VISITS = 500
"""In one run, to all steps together. Temporal ends a workflow whose history outgrows its limit."""

ARTIFACT_BYTES = 1024 * 1024
"""One value that a command writes."""

FOLDER_FILES = 500
FOLDER_BYTES = 8 * 1024 * 1024
"""A folder of workflows or actors, and the copy of one that commands see."""
