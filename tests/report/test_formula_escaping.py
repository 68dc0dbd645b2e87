import pandas as pd

from factpath.report.spreadsheets import escape_formulas


def test_cells_that_start_a_formula_are_escaped():
    table = pd.DataFrame({"head": ["=1+1", "@x", "-2+3", "'=1", "-5", "a=b"], "probability": 0.5})
    assert escape_formulas(table)["head"].tolist() == ["'=1+1", "'@x", "'-2+3", "''=1", "-5", "a=b"]
