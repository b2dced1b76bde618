"""deliver: from a plan to a reviewed branch, by the other three workflows."""
