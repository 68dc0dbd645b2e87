"""One passage index, embedded or on a server."""
