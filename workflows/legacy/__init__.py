"""The steps of earlier releases, for their open runs. Nothing but the worker imports this."""
