"""Which columns of a fact table hold the head, the relation, the tail and a truth value, by header and by option."""

from collections.abc import Sequence

import pandas as pd

from factpath.core.errors import FactpathError
from factpath.graph.graph import FACT_COLUMNS
from factpath.graph.scopes import ENDPOINTS
from factpath.io.graphs.header_detection import (
    format_columns_option,
    has_iri_columns,
    is_column_name,
    is_relation_column_name,
)
from factpath.io.graphs.headers import find_endpoint_columns, find_fact_columns, is_edges_header, list_relation_columns
from factpath.io.tables.table import (
    EDGE_ROW_UNIT,
    RowTable,
    Table,
    TableSpec,
    find_columns,
    is_comment,
    normalize_column_name,
    normalize_header,
)

TRUE_LABELS = ["true", "t", "yes", "y", "1", "+1", "1.0", "positive", "pos", "correct", "wahr", "vrai", "是"]
FALSE_LABELS = [
    *("false", "f", "no", "n", "0", "-1", "−1", "0.0", "-1.0", "negative", "neg", "incorrect", "falsch", "faux", "否")
]
_TRUTH_COLUMN_NAMES = (
    "label truth truthvalue istrue isvalid valid correct iscorrect isfact groundtruth gold target y 标签".split()
)
_DIRECTIONS = ["directed", "undirected", "mutual", "mixed"]  # the values of Gephi's `Type`
_OPTIONAL_RELATION_NAMES = {"kind", "label", "edgelabel", "key"}  # tools write these columns even if they are unused
_PROPERTY_NAMES = set(
    "id ~id edgeid sourceid uuid description keywords filepath textunitids color colour comment note notes "
    "evidence sentence text url date timestamp timeset".split()
)
_RELATION_VALUE = r"[\pL:~<][^\s]{0,200}(?: [^\s.]{1,30}){0,4}"  # a few words or an IRI, and no sentence
_MAX_SAMPLED_COLUMNS = 30
_MIN_ROWS_FOR_REPETITION = 10


def parse_column_names(columns: Sequence[str]) -> dict[str, str]:
    """Return the normalized name for each field in `columns`, or {} if they are numbers."""
    if len(columns) not in (0, 2, 3) or len(set(columns)) < len(columns):
        raise FactpathError(
            "--columns takes three different columns (head, relation, tail), or two (head, tail) for a graph of one "
            f"relation, not {','.join(columns)}."
        )
    are_numbers = all(name.isdecimal() and int(name) > 0 for name in columns)
    return {} if are_numbers else dict(zip(_list_fields(columns), map(normalize_column_name, columns), strict=True))


def detect_edges_header(table: Table, columns: Sequence[str]) -> Table | None:
    """Return `table`, whose separator is known, with a header that names the endpoints but no relation, or None."""
    edge_table = table.detect_layout(TableSpec(len(FACT_COLUMNS), is_edges_header))
    if not edge_table.header or parse_column_names(columns):
        return None
    if columns or not (relation_indices := _find_relation_like_columns(edge_table)):
        return edge_table
    if isinstance(table, RowTable) and edge_table.width == len(FACT_COLUMNS):
        return None  # the row may be a fact, such as `head,part_of,tail`
    header = edge_table.header
    indices = find_fact_columns(header)
    raise FactpathError(
        f"{table.source_location} has no column that is named like a relation.{format_relation_hint(edge_table)} "
        f"Pass {format_columns_option([header[indices[name]] for name in ENDPOINTS])} if all edges are one relation, "
        f"and {header[relation_indices[0]]!r} is an attribute."
    )


def format_relation_hint(table: Table) -> str:
    """Return a sentence, with a leading space, on the column that may be the relation of an edge table, or ""."""
    if not table.header or not (relation_indices := _find_relation_like_columns(table)):
        return ""
    indices = find_fact_columns(table.header) | {"relation": relation_indices[0]}
    names = [table.header[indices[field]] for field in FACT_COLUMNS]
    return f" Pass {format_columns_option(names)} if {names[1]!r} is the relation."


def resolve_fact_columns(table: Table, columns: Sequence[str]) -> dict[str, int]:
    """Return the index of each field's column. There is no `relation` if all edges are one relation."""
    column_names = parse_column_names(columns)
    if columns and not column_names:
        indices = {field: int(column) - 1 for field, column in zip(_list_fields(columns), columns, strict=True)}
        if max(indices.values()) >= table.width:
            raise FactpathError(
                f"{table.source_location} has {table.width} columns, too few for --columns {','.join(columns)}."
            )
    elif table.header:
        indices = _resolve_header_columns(table, table.header, column_names)
    else:
        indices = _resolve_default_columns(table, columns)
    if table.header:
        indices |= find_endpoint_columns(table.header, indices)
        flag_indices = find_columns(table.header, {"negated": "negated", "verdict": "verdict"})
        indices |= {field: index for field, index in flag_indices.items() if index not in indices.values()}
    if "negated" not in indices and (truth_index := _find_truth_column(table, indices)) is not None:
        indices["truth"] = truth_index
    return indices


def list_required_fields(table: Table, indices: dict[str, int]) -> list[str]:
    """Return the fields that no row may leave empty. An edge of a graph editor need not have a relation."""
    if "relation" not in indices or table.row_unit == EDGE_ROW_UNIT:
        return list(ENDPOINTS)
    keys = normalize_header(table.header or [])
    is_gephi = {"source", "target", "type"} <= set(keys) and keys[indices["relation"]] in _OPTIONAL_RELATION_NAMES
    return list(ENDPOINTS) if is_gephi else FACT_COLUMNS


def _list_fields(columns: Sequence[str]) -> Sequence[str]:
    return ENDPOINTS if len(columns) == len(ENDPOINTS) else FACT_COLUMNS


def _resolve_header_columns(table: Table, header: list[str], column_names: dict[str, str]) -> dict[str, int]:
    header_indices = find_fact_columns(header, column_names=column_names)
    keys = normalize_header(header)
    # `id(a)` and `id(b)` have one key.
    distinct_keys = [name if name.endswith(")") else key for name, key in zip(header, keys, strict=True)]
    if duplicates := [
        header[index] for index in header_indices.values() if distinct_keys.count(distinct_keys[index]) > 1
    ]:
        raise FactpathError(
            f"{table.source_location} has two columns named {duplicates[0]!r}. Give the numbers of the head, the "
            "relation and the tail with --columns."
        )
    indices = {field: header_indices[field] for field in column_names or FACT_COLUMNS if field in header_indices}
    if column_names or "relation" not in indices:
        return indices
    candidates = list_relation_columns(header, [indices[name] for name in ENDPOINTS]) or [indices["relation"]]
    relation_index = _select_relation_column(table, keys, candidates, indices)
    if relation_index is None:
        return {name: indices[name] for name in ENDPOINTS}
    return indices | {"relation": relation_index}


def _select_relation_column(
    table: Table, keys: list[str], candidates: list[int], indices: dict[str, int]
) -> int | None:
    """Return the first of `candidates` that holds relations, and not directions, truth values or edge numbers."""
    if len(candidates) == 1 and keys[candidates[0]] not in {"type", "edgetype", *_OPTIONAL_RELATION_NAMES}:
        return candidates[0]
    head_index = indices["head"]
    sample = table.read_sample(candidates, head_index)
    empty_indices = []
    for index in candidates:
        values = _select_filled(sample[index])
        if values.empty:  # beyond the sample, too
            values = _select_filled(table.read_cells({"head": head_index, "relation": index}, ["head"])["relation"])
        if values.empty:
            empty_indices.append(index)
        elif not (
            _are_directions(values)
            or (keys[index] == "label" and not head_index < index < indices["tail"] and _are_truth_values(values))
            or (keys[index] == "key" and values.str.isdecimal().all())
        ):
            return index
    # A column that was meant to hold the relation is an error if it is empty.
    required_indices = [index for index in empty_indices if keys[index] not in _OPTIONAL_RELATION_NAMES]
    return required_indices[0] if required_indices and table.row_unit != EDGE_ROW_UNIT else None


def _select_filled(cells: pd.Series) -> pd.Series:
    values = cells.str.strip().str.lower()
    return values[values != ""]


def _are_directions(values: pd.Series) -> bool:
    """A few `directed` among other values may be a relation of films, but `undirected` is not."""
    words = pd.Index(values.unique()).str.normalize("NFKC").str.strip(".")
    return bool(words.isin(_DIRECTIONS).all() or "undirected" in words)


def _are_truth_values(values: pd.Series) -> bool:
    """Return whether `values` are all truth values, or mostly and in words, so that the others are errors."""
    is_truth_value = values.isin(TRUE_LABELS + FALSE_LABELS)
    return bool(len(values) and (is_truth_value.all() or (is_truth_value.mean() > 0.5 and "false" in set(values))))


def _find_truth_column(table: Table, indices: dict[str, int]) -> int | None:
    """Return the column that is named like a label, or the fourth of four unnamed ones, if it has truth values."""
    if table.column_names:
        keys = normalize_header(table.column_names)
        candidates = [keys.index(name) for name in _TRUTH_COLUMN_NAMES if name in keys]
    else:
        candidates = [3] if table.width == 4 and "relation" in indices else []
    candidates = [index for index in candidates if index not in indices.values()]
    if not candidates:
        return None
    sample = table.read_sample(candidates, indices["head"])
    return next((index for index in candidates if _are_truth_values(_select_filled(sample[index]))), None)


def _resolve_default_columns(table: Table, columns: Sequence[str]) -> dict[str, int]:
    """Return the assumed order of a table without a known header. Its statistics may still correct that."""
    names = table.column_names
    names_text = f" Its columns are {', '.join(names[:20])}." if names else ""
    if columns:
        raise FactpathError(f"{table.source_location} has no header with the columns {', '.join(columns)}.{names_text}")
    indices = {field: index for index, field in enumerate(FACT_COLUMNS)}
    if not names:
        if table.width == len(ENDPOINTS) and _has_only_pairs(table):
            return {"head": 0, "tail": 1}
        if table.width == len(FACT_COLUMNS) or (table.width < len(FACT_COLUMNS) and isinstance(table, RowTable)):
            return indices
        if _find_truth_column(table, indices) is not None:
            return indices
    elif len(names) == len(FACT_COLUMNS):
        is_named_in_order = list(map(is_relation_column_name, names)) == [False, True, False]
        if is_named_in_order or has_iri_columns(table.read_sample(list(indices.values()), 0)):
            return indices
    raise FactpathError(
        f"{table.source_location} has {table.width} columns, and no header that says which are the head, the "
        f"relation and the tail.{names_text}{_suggest_columns(table)}"
    )


def _has_only_pairs(table: Table) -> bool:
    rows = table.read_sample_rows() if isinstance(table, RowTable) else []
    return all(len(cells) == len(ENDPOINTS) or is_comment(cells) for _, cells in rows)


def _find_relation_like_columns(table: Table) -> list[int]:
    """Return the columns of an edge table that have no known role, and whose values are a few repeated words."""
    header = table.header or []
    keys = normalize_header(header)
    indices = find_fact_columns(header)
    used_indices = {*indices.values(), *find_endpoint_columns(header, indices).values()}
    candidates = [
        index
        for index, key in enumerate(keys[: min(table.width, _MAX_SAMPLED_COLUMNS)])
        if index not in used_indices and key and key not in _PROPERTY_NAMES and key not in _TRUTH_COLUMN_NAMES
    ]
    if not candidates:
        return []
    sample = table.read_sample(candidates, indices["head"])
    return [
        index
        for index in candidates
        if sample[index].str.fullmatch(_RELATION_VALUE).mean() > 0.5
        and (len(sample) < _MIN_ROWS_FOR_REPETITION or sample[index].nunique() <= 0.8 * len(sample))
    ]


def _suggest_columns(table: Table) -> str:
    """Return a sentence, with a leading space, that has the most plausible `--columns` option, or ""."""
    try:
        sample = table.read_sample(list(range(min(table.width, _MAX_SAMPLED_COLUMNS))), 0)
    except FactpathError:  # the first column holds lists
        return ""
    names = table.column_names
    if not names and len(sample) > 1:
        has_digits = sample.apply(lambda cells: cells.str.contains(r"\d"))
        is_header = (~has_digits.iloc[0] & has_digits[1:].all()).any()
        is_header |= all(not name or is_column_name(name) for name in sample.iloc[0])
        if is_header and not (sample[1:] == sample.iloc[0]).any(axis=None):
            names = sample.iloc[0].tolist()
            sample = sample[1:]
    keys = normalize_header(names or [""] * table.width)
    indices = [index for index in sample if (sample[index] != "").all() and keys[index] not in _PROPERTY_NAMES]
    word_indices = [index for index in indices if sample[index].str.contains(r"\pL").mean() > 0.5]
    indices = word_indices if len(word_indices) >= len(FACT_COLUMNS) else indices
    if len(indices) < len(ENDPOINTS):
        return ""
    if len(indices) > len(ENDPOINTS):
        named_indices = [index for index in indices if is_relation_column_name(keys[index])]
        relation_index = min(named_indices or [indices[1], indices[2]], key=lambda index: sample[index].nunique())
        head_index, tail_index = [index for index in indices if index != relation_index][:2]
        indices = [head_index, relation_index, tail_index]
    has_unique_names = names and all(keys[index] and keys.count(keys[index]) == 1 for index in indices)
    arguments = [names[index] if names and has_unique_names else str(index + 1) for index in indices]
    order = ", ".join(_list_fields(arguments))
    return f" Pass {format_columns_option(arguments)} (in the order {order}), or other names or numbers."
