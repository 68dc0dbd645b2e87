"""The words of English and Chinese questions, independent of any graph."""
