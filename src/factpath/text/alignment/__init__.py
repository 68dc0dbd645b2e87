"""Entity alignment between encyclopedias."""
