"""The demo: a sample repository, and a scripted stand-in for the Messages API that the tests use too."""
