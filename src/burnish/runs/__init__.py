"""Starting, following and steering runs. It returns typed results, and never prints or exits."""
