"""One agent at work: its conversation, its turns and its tools."""
