"""Where runs are kept: the home folder, or a bucket."""
