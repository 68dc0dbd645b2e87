"""Resolution of users' names and labels to entities and relations."""
