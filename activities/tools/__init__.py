"""The tools that agents call. A class is a tool on the wire, and its docstring is what the model reads."""
