"""A package, so that the servers that its tests share are stopped when those are over."""
