"""From a user's input to a started run. All bad input is caught here, before any model call."""
