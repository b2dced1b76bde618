"""The way that the first release offered for adding a start command."""
