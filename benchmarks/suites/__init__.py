"""One module a suite. Each has `run(inputs, report)`."""

NAMES = ("keyword", "features", "hybrid", "relevance", "startup", "live", "server", "files")
