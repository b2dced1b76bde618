"""The steps of earlier releases, for their open runs. Importing this puts them in force; only the worker does.

Each class overrides the steps that its release took otherwise, and inherits from the next release's class.
"""

from burnish.workflows.legacy import first  # noqa: F401
