"""Tables in each supported file format."""
