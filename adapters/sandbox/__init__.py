"""Running commands on a checkpoint, in a sandbox where there is one."""
