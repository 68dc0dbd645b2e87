"""Conversion of current results to the column meanings under which `tests/stored` recorded its answers."""


def restore_classifier_column(table):
    """Version 0.1.0 returned the triple classifier's output as `probability`, for the rows that it scored."""
    if "classifier_probability" not in table:
        return table
    probabilities = table["classifier_probability"].fillna(table["probability"])
    return table.assign(probability=probabilities).drop(columns="classifier_probability")
