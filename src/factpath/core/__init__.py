"""Arrays, threads, clusters, errors, options and atomic writes. It imports no other package."""
