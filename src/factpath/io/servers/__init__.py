"""Facts from a query to a SQL database or a SPARQL endpoint."""
