"""Mining and grounding of rules."""
