"""Model comparison: each family's models, trained and evaluated under one protocol into one set of tables."""
