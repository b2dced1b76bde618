"""Workflow and actor files on disk: the repository's, the user's, and the ones that Burnish ships."""
