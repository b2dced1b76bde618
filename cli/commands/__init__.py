"""The commands and their flags. Each imports what it needs when it runs, which keeps `--help` and `status` quick."""
