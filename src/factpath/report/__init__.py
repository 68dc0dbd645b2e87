"""A run's output for users: metric tables, HTML pages, exported files and terminal summaries."""
