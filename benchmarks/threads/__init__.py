"""Every threading method, tuned and scored on the same data. docs/thread-methods.md has the results."""
