"""The implementation of `Model`'s methods: from labels to ids, and from predictions to tables."""
