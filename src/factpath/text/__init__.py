"""Text: reading corpora, linking mentions, distant supervision, JointNRE and bilingual alignment."""
