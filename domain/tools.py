"""The path by which workflows that were added to the first release import these."""

from domain.agent.tools import DeleteFile, EditFile, ListFiles, ReadDiff, ReadFile, RunCommand, Search, Tool, WriteFile

__all__ = ["DeleteFile", "EditFile", "ListFiles", "ReadDiff", "ReadFile", "RunCommand", "Search", "Tool", "WriteFile"]
