"""One module a suite. Each has `run(inputs, report)`."""

NAMES = (
    *("keyword", "engines", "features", "vectors", "hybrid", "many", "embedding", "interfaces", "processors", "scale"),
    *("cluster", "relevance", "startup", "live", "server", "files"),
)
