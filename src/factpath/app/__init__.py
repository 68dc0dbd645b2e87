"""The command line, the HTTP service and its page."""
