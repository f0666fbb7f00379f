"""One module a suite. Each has `run(inputs, report)`."""

NAMES = ("keyword", "hybrid", "relevance", "startup", "live", "server", "files")
