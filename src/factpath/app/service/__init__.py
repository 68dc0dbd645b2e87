"""`factpath serve`: the HTTP interface and the explorer page."""
