"""Running verify, and holding each of its tests against the trees that came before."""
