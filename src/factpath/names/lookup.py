"""Lookup of entities and relations by identifier, name, synonym or literal text."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from factpath.core.arrays import BoolArray, IntArray
from factpath.core.errors import FactpathError, format_suggestions
from factpath.graph.attributes.tables import ATTRIBUTE_PREFIX, get_attribute_name
from factpath.graph.graph import FACT_COLUMNS, LIST_SEPARATOR, Graph
from factpath.graph.literals import get_literal_texts, is_literal
from factpath.graph.scopes import SCOPE
from factpath.io.graphs.facts import parse_negated
from factpath.io.identifiers import FREEBASE_ID_PATTERN
from factpath.io.tables.table import normalize_labels
from factpath.names.search_index import NameSearchIndex, remove_accents

# Match tiers, best first. The tiers of `load_names` count from 0.
_SCOPED_IDENTIFIER_TIER = -2
_IDENTIFIER_TIER = -1
_PREFIX_TIER = 5  # after the tiers of `NameLookup.from_entities`
# `[\s_]+`, spelled out: pandas evaluates a pattern with `\s` in Python, one label at a time, instead of in Arrow.
_SEPARATOR_PATTERN = "[\t-\r\x1c- \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000_]+"
_ENDPOINT_COLUMNS = [f"{endpoint}_{field}" for endpoint in ("head", "tail") for field in ("type", SCOPE)]


def to_labels(values: Iterable[Any]) -> pd.Series:
    """Convert `values` to text, with "" for a missing one. Integers that pandas has made floats lose their `.0`."""
    if isinstance(values, pd.Series) and isinstance(values.dtype, pd.StringDtype):
        return normalize_labels(pd.Series(values.array.fillna("")))
    cells = [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in values]
    return normalize_labels(pd.Series(pd.array(np.fromiter(cells, object), "str").fillna("")))


def to_fact_table(
    rows: Any, *, allow_missing_endpoint: bool = False, optional_columns: Iterable[str] = ()
) -> pd.DataFrame:
    """Convert a DataFrame, or a sequence of triples or dictionaries, to three text columns.

    Each endpoint's type and scope and the `optional_columns` follow, where `rows` have them. A type is the default
    scope.
    """
    column_names = [*FACT_COLUMNS, *_ENDPOINT_COLUMNS, *optional_columns]
    if not isinstance(rows, pd.DataFrame):
        rows = list(rows)
    row_count = len(rows)
    if isinstance(rows, list):
        if not all(isinstance(row, dict) or (not isinstance(row, str) and len(row) == 3) for row in rows):
            raise FactpathError("Each row must be a triple: head, relation, tail.")
        records = [row if isinstance(row, dict) else dict(zip(FACT_COLUMNS, row, strict=True)) for row in rows]
        keys = set().union(*records)
        rows = {name: [row.get(name) for row in records] for name in column_names if name in keys}
    missing_columns = [name for name in FACT_COLUMNS if name not in rows]
    if row_count and missing_columns and not (allow_missing_endpoint and missing_columns in (["head"], ["tail"])):
        raise FactpathError(f"The table has no column {missing_columns[0]!r}. It needs head, relation and tail.")
    column_names = [name for name in column_names if name in rows or name in FACT_COLUMNS]
    columns = {name: to_labels(rows.get(name, [""] * row_count)).array for name in column_names}
    for endpoint in ("head", "tail"):
        if f"{endpoint}_type" in columns:
            columns.setdefault(f"{endpoint}_scope", columns[f"{endpoint}_type"])
    return pd.DataFrame(columns, copy=False)


def parse_statements(rows: Any, *, edge_attributes: Iterable[str] = ()) -> pd.DataFrame:
    """Return `to_fact_table` with endpoint names and a Boolean `negated`, which the verdict `rejected` also sets.

    The columns of a DataFrame that are named like `edge_attributes` are kept, with `ATTRIBUTE_PREFIX`.
    """

    def raise_if_invalid(is_invalid: pd.Series, reason: str) -> None:
        if is_invalid.any():
            raise FactpathError(f"Row {is_invalid.idxmax()}: {reason}.")

    table = to_fact_table(rows, optional_columns=["head_name", "tail_name", "negated", "verdict"])
    if isinstance(rows, pd.DataFrame):
        names = set(map(get_attribute_name, edge_attributes))
        for header in filter(lambda header: isinstance(header, str), rows):
            if header.startswith(ATTRIBUTE_PREFIX) or get_attribute_name(header) in names:
                table[ATTRIBUTE_PREFIX + header.removeprefix(ATTRIBUTE_PREFIX)] = to_labels(rows[header]).array
    return table.assign(negated=parse_negated(table, raise_if_invalid))


def fold_labels(labels: pd.Series) -> pd.Series:
    """Normalize the letter case, character width, whitespace and Freebase id format of `labels`."""
    return (
        labels.str.replace(FREEBASE_ID_PATTERN, r"/\1/\2", regex=True)
        .str.normalize("NFKC")
        .str.casefold()
        .str.replace(_SEPARATOR_PATTERN, " ", regex=True)
        .str.strip()
    )


def _make_keys(labels: pd.Series) -> pd.Series:
    """Apply `fold_labels`, except to IRIs, RDF literals and Freebase ids, where case and underscores matter."""
    canonical = labels.str.replace(FREEBASE_ID_PATTERN, r"/\1/\2", regex=True)
    return fold_labels(labels).mask(_is_matched_exactly(canonical), canonical.array)


def _is_matched_exactly(labels: pd.Series) -> BoolArray:
    is_exact = labels.str.contains(r"^(?:[a-z][a-z0-9+.-]*://|/[mg]/)") | is_literal(pd.Index(labels))
    return np.asarray(is_exact, bool)


def _list_shared_labels(nodes: pd.DataFrame) -> pd.Series:
    """Return `5` for each of `gene:5` and `disease:5`, indexed by id: without its scope, it is ambiguous."""
    identifiers = pd.Series(nodes.index)
    prefixes = identifiers.str.replace(r"(?s):.*", "", regex=True).array
    is_qualified = (prefixes == nodes["type"].array) | (prefixes == nodes.get(SCOPE, nodes["type"]).array)
    labels = identifiers[is_qualified].str.replace(r"^[^:]*:", "", regex=True)
    return labels[labels.duplicated(keep=False)]


class NameLookup:
    """Resolves labels to ids. An exact identifier takes precedence, then the tiers of `load_names` in order.

    For entities, the tiers are names, synonyms, folded identifiers, identifiers without their scope, and the texts of
    RDF literals. A label is ambiguous if several ids match it in its best tier.

    A label may have a scope (a type or an ID space), in a separate column or as `scope:label`. It then matches no
    entity of another scope. `nodes` give the entities' scopes. `load_weights` orders the completions.

    A label that matches nothing may be one item's name without its accents. A misspelled label is never resolved.
    """

    def __init__(
        self,
        item_type: str,
        identifiers: pd.Index,
        load_names: Callable[[], list[pd.Series]],
        *,
        nodes: pd.DataFrame | None = None,
        load_weights: Callable[[], IntArray] | None = None,
    ) -> None:
        self.item_type = item_type
        self.identifiers = identifiers
        self._load_names = load_names
        self._load_weights = load_weights or (lambda: np.zeros(len(identifiers), np.int64))
        self._nodes = pd.DataFrame({"type": ""}, identifiers) if nodes is None else nodes

    @classmethod
    def from_entities(cls, graph: Graph) -> Self:
        def load_names() -> list[pd.Series]:
            nodes = graph.nodes.reset_index(drop=True)
            return [
                nodes["name"],
                nodes["synonyms"].str.split(LIST_SEPARATOR, regex=False).explode(),
                pd.Series(graph.entities),
                _list_shared_labels(graph.nodes),
                pd.Series(get_literal_texts(graph.entities))[is_literal(graph.entities)],
            ]

        def load_degrees() -> IntArray:
            return graph.adjacency.get_degrees(np.arange(len(graph.nodes)))

        return cls("entity", graph.entities, load_names, nodes=graph.nodes, load_weights=load_degrees)

    @classmethod
    def from_relations(cls, graph: Graph) -> Self:
        return cls("relation", graph.relations, lambda: [pd.Series(graph.relations)])

    def find_ids(self, values: Iterable[Any]) -> IntArray:
        """Return the id of each value, or -1 where it is unknown or ambiguous."""
        return self.find_label_ids(to_labels(values))

    def find_label_ids(self, labels: pd.Series, *, scopes: pd.Series | None = None) -> IntArray:
        """Like `find_ids`, for `labels` that `to_labels` has already converted."""
        ids = self._find_spelled_ids(labels, scopes=scopes)
        if (ids < 0).any() and len(rows := np.flatnonzero((ids < 0) & (labels != ""))):
            accented_ids = self._id_by_unaccented_key.reindex(_make_keys(labels.iloc[rows]), fill_value=-1).to_numpy()
            if scopes is not None:
                is_in_scope = (scopes.iloc[rows] == "") | self.has_scope(accented_ids, scopes.iloc[rows])
                accented_ids = np.where(is_in_scope, accented_ids, -1)
            ids[rows] = accented_ids
        return ids

    def _find_spelled_ids(self, labels: pd.Series, *, scopes: pd.Series | None) -> IntArray:
        ids = self._find_unscoped_ids(labels)
        if scopes is None and (ids >= 0).all():
            return ids
        needs_match = (ids < 0) & labels.str.contains(":", regex=False)
        if scopes is not None:
            needs_match |= scopes != ""
        if needs_match.any():
            matches = self.find_matches(labels[needs_match], scopes=None if scopes is None else scopes[needs_match])
            unique_matches = matches.drop_duplicates("row", keep=False).set_index("row")["id"]
            ids[needs_match] = unique_matches.reindex(labels.index[needs_match], fill_value=-1)
        return ids

    def find_unambiguous_ids(self, labels: pd.Series, *, scopes: pd.Series | None = None) -> IntArray:
        """Like `find_label_ids`, but raise an error that lists the choices for an ambiguous label.

        Accents must match, since an added label that lacks them may be a new entity.
        """
        ids = self._find_spelled_ids(labels, scopes=scopes)
        matches = self.find_matches(labels[ids < 0], scopes=None if scopes is None else scopes[ids < 0])
        if len(matches):
            row = matches["row"].min()
            candidate_ids = matches.loc[matches["row"] == row, "id"]
            choices = ", ".join(map(repr, self.identifiers[candidate_ids[:10]]))
            raise FactpathError(
                f"{labels[row]!r} names {len(candidate_ids)} of them; "
                f"give the {self.item_type}'s identifier: {choices}."
            )
        return ids

    def find_matches(self, labels: pd.Series, *, scopes: pd.Series | None = None) -> pd.DataFrame:
        """Return each label's best matches: `row`, from the index of `labels`, and `id`. Several mean ambiguity."""
        if labels.empty:
            return pd.DataFrame({"row": [], "id": []}, dtype=int)
        queries = pd.DataFrame({"label": labels, SCOPE: "" if scopes is None else scopes}).reset_index(names="row")
        queries = queries[queries["label"] != ""]
        distinct_queries = queries[["label", SCOPE]].drop_duplicates()
        candidates = self._list_candidates(distinct_queries)
        best_tiers = candidates.groupby(["label", SCOPE])["tier"].transform("min")
        best_candidates = candidates[candidates["tier"] == best_tiers]
        return queries.merge(best_candidates, on=["label", SCOPE])[["row", "id"]].drop_duplicates()

    def get_scopes(self, facts: pd.DataFrame, endpoint: str) -> pd.Series | None:
        """Return the scopes of `endpoint` in a `to_fact_table`, if they are comparable with the entities'."""
        scopes = facts.get(f"{endpoint}_scope")
        if scopes is None or f"{endpoint}_type" in facts or SCOPE in self._nodes:
            return scopes
        # An ID space need not be spelled like a type, and this graph has only types.
        return scopes.where(
            fold_labels(scopes).isin(self._scopes[SCOPE]) | (scopes + ":" + facts[endpoint]).isin(self.identifiers), ""
        )

    def has_scope(self, ids: IntArray, scopes: pd.Series) -> BoolArray:
        """Return whether each entity has the scope, or a type of that name."""
        known_pairs = pd.MultiIndex.from_frame(self._scopes[self._scopes["id"].isin(ids)])
        is_member: BoolArray = pd.MultiIndex.from_arrays([ids, fold_labels(scopes)]).isin(known_pairs)
        return is_member

    def _list_candidates(self, queries: pd.DataFrame) -> pd.DataFrame:
        """Return every `id` that a `label` in its `scope` may mean. The lowest `tier` is the best."""
        labels = queries["label"]
        keys = _make_keys(labels)
        prefixes = labels.str.replace(r"(?s):.*", "", regex=True)
        local_ids = self.identifiers.get_indexer(labels.str.replace(r"^[^:]*:", "", regex=True))
        names = self._keys[self._keys["key"].isin(keys)]
        unscoped_candidates = pd.concat(
            [
                queries.assign(id=self.identifiers.get_indexer(labels), tier=_IDENTIFIER_TIER),
                queries.assign(key=keys).merge(names, on="key"),
                queries.assign(id=local_ids, tier=_PREFIX_TIER)[self.has_scope(local_ids, prefixes)],
            ]
        )
        ids = unscoped_candidates["id"].to_numpy()
        is_compatible = (
            (unscoped_candidates[SCOPE] == "")
            | ~np.isin(ids, self._scopes["id"])
            | self.has_scope(ids, unscoped_candidates[SCOPE])
        )
        scoped_ids = self.identifiers.get_indexer(queries[SCOPE] + ":" + labels)
        scoped_candidates = queries.assign(id=scoped_ids, tier=_SCOPED_IDENTIFIER_TIER)[queries[SCOPE] != ""]
        candidates = pd.concat([scoped_candidates, unscoped_candidates[is_compatible.to_numpy()]], ignore_index=True)
        return candidates.loc[candidates["id"] >= 0, ["label", SCOPE, "id", "tier"]]

    def _find_unscoped_ids(self, labels: pd.Series) -> IntArray:
        ids = self.identifiers.get_indexer(labels)
        if (ids < 0).any() and len(unresolved_rows := np.flatnonzero((ids < 0) & (labels != ""))):
            ids[unresolved_rows] = self._id_by_unique_key.reindex(_make_keys(labels[unresolved_rows]), fill_value=-1)
        return ids

    def find_id(self, value: Any) -> int:
        """Return the id of `value`, or raise an error that lists the ambiguous choices or close matches."""
        if isinstance(value, str) and value in self.identifiers:
            return int(self.identifiers.get_loc(value))
        label = to_labels([value])
        if (item_id := int(self.find_label_ids(label)[0])) >= 0:
            return item_id
        self.find_unambiguous_ids(label)  # raises an error if the label is ambiguous
        raise FactpathError(
            f"Unknown {self.item_type} {label[0]!r}.{format_suggestions(label[0], self._all_names['name'].unique())}"
        )

    def find_completions(self, text: str, top_k: int) -> IntArray:
        """Return the ids whose names contain `text`, ignoring accents, or the nearest spellings if none does."""
        return self._search_index.search_ids(fold_labels(to_labels([text]))[0], top_k)

    @cached_property
    def _scopes(self) -> pd.DataFrame:
        """Each `id` with its folded `scope`, and with each of its types."""
        nodes = self._nodes.reset_index(drop=True)
        types = nodes["type"].astype("str")
        scopes = pd.concat([nodes.get(SCOPE), types, types.str.split(LIST_SEPARATOR, regex=False).explode()])
        scopes = scopes[scopes != ""].astype("str")
        return pd.DataFrame({"id": scopes.index, SCOPE: fold_labels(scopes).array}).drop_duplicates()

    @cached_property
    def _all_names(self) -> pd.DataFrame:
        tiers = [
            pd.DataFrame({"id": names.index, "name": names.array, "tier": tier})
            for tier, names in enumerate(self._load_names())
        ]
        table = pd.concat(tiers).astype({"name": "str"})
        return table[table["name"] != ""]

    @cached_property
    def _keys(self) -> pd.DataFrame:
        return self._all_names.assign(key=lambda rows: _make_keys(rows["name"])).drop_duplicates(["key", "id"])

    @cached_property
    def _search_index(self) -> NameSearchIndex:
        keys = self._keys["key"].reset_index(drop=True)
        is_exact = _is_matched_exactly(keys)
        keys = keys.mask(is_exact, fold_labels(keys[is_exact]))
        return NameSearchIndex(keys, self._keys["id"].to_numpy(), weights=self._load_weights())

    @cached_property
    def _id_by_unique_key(self) -> pd.Series:
        return _index_unique_keys(_select_best_tiers(self._keys))

    @cached_property
    def _id_by_unaccented_key(self) -> pd.Series:
        """The accented keys without their accents, except those that are keys already. IRIs match only exactly."""
        keys = self._keys["key"]
        table = self._keys[keys.str.contains(r"[^ -~]") & ~_is_matched_exactly(keys)]
        table = table.assign(key=pd.array([remove_accents(key) for key in table["key"]], "str"))
        table = table[~table["key"].isin(keys)]
        return _index_unique_keys(_select_best_tiers(table).drop_duplicates(["key", "id"]))


def _select_best_tiers(table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows that are in the best tier of their key."""
    return table[table["tier"] == table.groupby("key")["tier"].transform("min")]


def _index_unique_keys(table: pd.DataFrame) -> pd.Series:
    ids = table.drop_duplicates("key", keep=False).set_index("key")["id"]
    ids.index.get_indexer([""])  # builds pandas' hash table, which is not thread-safe, before threads share it
    return ids
