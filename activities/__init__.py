"""Every side effect: model calls, tools, commands, git, tickets and the store."""
