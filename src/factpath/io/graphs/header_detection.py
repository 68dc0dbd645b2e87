"""Detecting a header whose column names are not known, by comparing the first row with the columns below it."""

import logging
import re
import shlex
from collections.abc import Sequence
from enum import Enum, auto

import pandas as pd

from factpath.graph.graph import FACT_COLUMNS
from factpath.io.graphs.headers import find_fact_columns
from factpath.io.tables.table import Table, normalize_column_name

log = logging.getLogger(__name__)

_SAMPLE_SIZE = 1000
_MIN_ROWS_FOR_FORMATS = 3
_MIN_ROWS_FOR_FREQUENCIES = 10
_MIN_ROWS_FOR_RELATION_COUNT = 30
_MAX_FORMAT_FRACTION = 0.05
_MAX_NOVELTY_PROBABILITY = 0.02
# Nouns that name a column of relations. `type`, `label` and `role` are absent because graphs use them as relations.
_RELATION_COLUMN_NAME = re.compile(
    r"(?:relation|relationship|predicate|association|interaction)(?:type|name|id|label)?"
    r"|(?:edge|link|rel)(?:type|name|id|label)|metaedge|action|verb|effect|connection"
    r"|beziehung|relaci[oó]n|rela[cç][aã]o|relazione|pr[aäé]di[ck]at|关系(?:类型|名称)?|關係|谓[语词]|作用"
)
_AMBIGUOUS_NAMES = {"action", "association", "connection", "effect", "interaction"}  # also plausible as relations
_VERB_PHRASE = re.compile(
    r"(?:is|has|was|can) .*|.* (?:of|in|to|at|by|on|for|with|from|as)|isa|\w*(?:[^isu ]s|ed)(?: .*)?"
)
_COLUMN_NAME = re.compile(r"[^\W\d]+(?:[/&'’][^\W\d]+)*\d*\??")
# In order of precedence. A label that matches none has the last format.
_FORMATS = [r".*\d.*", r".*[:/].*", r"\p{Lu}{2}\P{Ll}*", r"\p{Lu}.*", r"\p{Ll}.*"]
_FORMAT_WITH_DIGITS = 0


class _Confidence(Enum):
    NONE = auto()
    WEAK = auto()  # enough to ask for `--columns`, but not to skip the row
    STRONG = auto()


def remove_unknown_header(table: Table, facts: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """Return `facts`, read from a table with no known header, without the first row if that is a header.

    Without `columns` the column order is unknown too, so a suspected header raises `FactpathError`.
    """
    if len(facts) < 2 or (list(columns) == ["1", "2", "3"] and table.width == len(FACT_COLUMNS)):
        return facts
    names = facts[FACT_COLUMNS].iloc[0].tolist()
    is_first_row = (facts[FACT_COLUMNS] == names).all(axis=1)  # concatenated files repeat their header
    body = facts.loc[~is_first_row, FACT_COLUMNS]
    if body.empty:
        return facts
    is_pandas_header = names == ["0", "1", "2"] and not body.iloc[0].str.isdecimal().any()
    is_certain = is_pandas_header or _is_variables_row(names, body)
    confidence = _Confidence.STRONG if is_certain else _evaluate_header(names, body)
    if confidence is _Confidence.NONE:
        return facts
    if not columns and not is_certain:
        raise table.make_error(facts.index[0], _describe_header(names, body))
    role = "header" if confidence is _Confidence.STRONG else "fact"
    log.warning(
        "%s, %s %d is taken as a %s: %s", table.source_location, table.row_unit, facts.index[0], role, ", ".join(names)
    )
    return facts[~is_first_row] if confidence is _Confidence.STRONG else facts


def describe_unknown_header(facts: pd.DataFrame) -> str | None:
    """Return the error message for a first row of `facts` that looks like a header, or None."""
    names = facts[FACT_COLUMNS].iloc[0].tolist()
    body = facts.loc[(facts[FACT_COLUMNS] != names).any(axis=1), FACT_COLUMNS]
    if body.empty or _evaluate_header(names, body) is _Confidence.NONE:
        return None
    return _describe_header(names, body)


def find_named_relation(facts: pd.DataFrame) -> int | None:
    """Return the column that the first row of `facts` names like a relation, if it has by far the fewest values."""
    names = facts[FACT_COLUMNS][:1].to_numpy().ravel().tolist()
    named_indices = [index for index, name in enumerate(names) if is_relation_column_name(name)]
    if (
        len(named_indices) != 1
        or len(facts) <= _MIN_ROWS_FOR_FREQUENCIES
        or find_fact_columns(names).keys() - {"relation"}
    ):
        return None
    body = facts.loc[(facts[FACT_COLUMNS] != names).any(axis=1), FACT_COLUMNS]
    if body.empty or _evaluate_header(names, body) is not _Confidence.STRONG:
        return None
    distinct_counts = body.nunique().tolist()
    relation_count = distinct_counts.pop(named_indices[0])
    return named_indices[0] if 2 * relation_count <= min(distinct_counts) else None


def is_column_name(label: str) -> bool:
    return bool(_COLUMN_NAME.fullmatch(normalize_column_name(label)))


def format_columns_option(names: Sequence[str]) -> str:
    """Return the `--columns` option that selects the columns `names`, quoted for a shell."""
    arguments = [name if name[0] != "-" and "," not in name else normalize_column_name(name) for name in names]
    return f"--columns {shlex.quote(','.join(arguments))}"


def _is_variables_row(names: list[str], body: pd.DataFrame) -> bool:
    """Return whether `names` are plain words above two columns of IRIs, as in SPARQL results saved as CSV."""
    return all(re.fullmatch(r"\??\w+", name) for name in names) and has_iri_columns(body[:_SAMPLE_SIZE])


def has_iri_columns(cells: pd.DataFrame) -> bool:
    """Return whether at least two columns hold only IRIs and blank nodes."""
    is_iri = re.compile(r"<?(?:https?://|urn:)|_:").match
    return len(cells) > 0 and sum(all(map(is_iri, column)) for _, column in cells.items()) >= 2


def _evaluate_header(names: list[str], body: pd.DataFrame) -> _Confidence:
    """Return the confidence that the first row, `names`, is a header of the rows in `body`."""
    if not all(map(is_column_name, names)) or (body["relation"] == names[1]).any():
        return _Confidence.NONE
    relation_index = _find_relation_column(names, body)
    relations = body.iloc[:, relation_index]
    if (relations == names[relation_index]).any():
        return _Confidence.NONE
    has_verb = is_verb_phrase(names[1])
    has_mixed_case = len({name[0].isupper() for name in names}) > 1
    is_plausible_fact = has_verb or (has_mixed_case and names[relation_index] in _AMBIGUOUS_NAMES)
    if is_relation_column_name(names[relation_index]) and not is_plausible_fact:
        return _Confidence.STRONG
    if body.isin(names).any(axis=None):
        return _Confidence.NONE
    if len(find_fact_columns(names)) >= 2:
        return _Confidence.STRONG

    name_formats = _classify_formats(pd.Series(names, dtype="str"))
    format_fractions = pd.Series(
        [
            (_classify_formats(body[column].iloc[:_SAMPLE_SIZE]) == name_format).mean()
            for column, name_format in zip(FACT_COLUMNS, name_formats, strict=True)
        ]
    )
    is_outlier = format_fractions <= _MAX_FORMAT_FRACTION
    has_few_relations = len(body) >= _MIN_ROWS_FOR_RELATION_COUNT and relations.nunique() <= len(body) / 10
    if has_few_relations and is_outlier.sum() >= 2:
        return _Confidence.STRONG
    # A header's names share one letter case, and are nouns. `Paris,capital_of,France` and `e1,r1,e2` are facts.
    if has_mixed_case or has_verb or ((name_formats == _FORMAT_WITH_DIGITS) & ~is_outlier).any():
        return _Confidence.NONE
    if has_few_relations:
        return _Confidence.STRONG
    if len(body) >= _MIN_ROWS_FOR_FORMATS and is_outlier.sum() >= 2:
        return _Confidence.WEAK
    is_improbable = len(body) >= _MIN_ROWS_FOR_FREQUENCIES and _estimate_novelty(body) < _MAX_NOVELTY_PROBABILITY
    return _Confidence.WEAK if is_improbable else _Confidence.NONE


def _find_relation_column(names: list[str], body: pd.DataFrame) -> int:
    """Return the index of a column with a relation's name, else of one with far fewer values than the second."""
    distinct_counts = body.nunique().to_numpy()
    for index in (1, 2, 0):
        if is_relation_column_name(names[index]) and distinct_counts[index] < 2 * distinct_counts[1]:
            return index
    index = int(distinct_counts.argmin())
    return index if len(body) >= _MIN_ROWS_FOR_FREQUENCIES and 2 * distinct_counts[index] < distinct_counts[1] else 1


def is_relation_column_name(name: str) -> bool:
    return bool(_RELATION_COLUMN_NAME.fullmatch(normalize_column_name(name)))


def is_verb_phrase(label: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s_-]+", " ", label).lower()
    return bool(_VERB_PHRASE.fullmatch(words))


def _classify_formats(labels: pd.Series) -> pd.Series:
    """Return the index in `_FORMATS` of the first pattern that each label matches."""
    cases = [(labels.str.fullmatch(pattern), index) for index, pattern in enumerate(_FORMATS)]
    return pd.Series(len(_FORMATS), labels.index).case_when(cases)


def _estimate_novelty(body: pd.DataFrame) -> float:
    """Return the Good-Turing probability that a new row has an unseen value in every column."""
    singleton_counts = body.apply(lambda column: (~column.duplicated(keep=False)).sum())
    return float(((singleton_counts + 1) / (len(body) + 1)).to_numpy().prod())


def _describe_header(names: list[str], body: pd.DataFrame) -> str:
    """Return the error message, with a shell-quoted `--columns` option."""
    relation_index = _find_relation_column(names, body)
    known_indices = find_fact_columns(names)
    if {"head", "tail"} <= known_indices.keys():
        relation_index = ({0, 1, 2} - {known_indices["head"], known_indices["tail"]}).pop()
    head_index, tail_index = sorted({0, 1, 2} - {relation_index})
    if known_indices.get("head") == tail_index or known_indices.get("tail") == head_index:
        head_index, tail_index = tail_index, head_index
    ordered_names = [names[index] for index in (head_index, relation_index, tail_index)]
    if len(set(map(normalize_column_name, names))) < len(names):
        remedy = "Rename its columns to head, relation and tail"
    else:
        remedy = f"Pass {format_columns_option(ordered_names)} (in the order head, relation, tail)"
    return f"this looks like a header, but not a known one. {remedy}, or pass --columns 1,2,3 if it is a fact"
