"""Starting, following, inspecting and steering runs. It returns typed results, and never prints or exits."""
