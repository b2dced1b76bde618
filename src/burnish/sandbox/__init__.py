"""Running a project's commands in a confined workspace."""
