"""Properties of relations: symmetric, redundant, single-valued or literal-valued."""

import numpy as np
import pandas as pd
from scipy import sparse

from factpath.core.arrays import BoolArray, IntArray, pack_pairs
from factpath.graph.adjacency import facts_to_edges, invert_relation
from factpath.graph.graph import Graph
from factpath.graph.literals import XSD, get_literal_texts, is_literal

MIN_REDUNDANT_OVERLAP = 0.5
MIN_SINGLE_VALUED_FRACTION = 0.95
MIN_HEAD_COUNT = 5
MAX_COMPARED_RELATIONS_PER_PAIR = 100

_NUMBER = r"[-+−]?[$€£¥]?\s?\d[\d,.' ]*(?:[eE][-+]?\d+)?"
_UNIT = (
    r"(?:%|°[CF]?|[kcmµn]?m[²³23]?|[kmµ]?g|[km]?[lLWV]|lbs?|ft|mi|mph|km/h|m?s|min|h|days?|years?|USD|EUR"
    r"|[万亿]?[米克元人岁年]|公[里斤]|厘米)"
)
_DATE = r"(?:\d{4}[-/.年]\d\d?(?:[-/.月]\d\d?日?)?月?|\d\d?[-/.]\d\d?[-/.]\d{2,4})(?:[T ]\d\d?:\d\d.*)?"
_TEXTUAL_DATE = r"(?:\d\d? )?(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.? (?:\d\d?, )?\d{4}"
_TYPED_LITERAL = r'".*"(?:@[\w-]+|\^\^.+)'
_QUANTITY_DATATYPE = (
    rf"\^\^<{XSD}(?:decimal|double|float|(?i:\w*(?:integer|int|long|short|byte|duration))|date\w*|time|g[A-Z]\w+)>$"
)
_PROSE = r"(?:\S+\s+){9,}\S*|.*[。！？].*"
_MEASURE_WORDS = (
    r"(?i)(?:^|[^a-z])(?:age|area|born|count|date|died|duration|elevation|founded|height|length|mass|population"
    r"|price|rating|salary|score|size|weight|width|year)(?:$|[^a-z])|人口|面积|年|日期|高|价|数"
)


def find_redundant_relations(graph: Graph) -> pd.DataFrame:
    """Return the pairs of directed relations that restate each other.

    The columns are `relation`, `twin` (the redundant relation), and the count (`shared`) and fraction (`share`) of the
    edges of `twin` that `relation` has too. A relation is paired with its own inverse if any of its facts is mirrored,
    and with a duplicate or a renamed inverse if they overlap by `MIN_REDUNDANT_OVERLAP` in both directions.
    """
    edges = facts_to_edges(graph.facts[graph.facts[:, 0] != graph.facts[:, 2]])
    pair_ids, _ = pd.factorize(pack_pairs(edges[:, 0], edges[:, 2]))
    relation_sizes = np.bincount(edges[:, 1], minlength=graph.directed_relation_count)
    overlap_counts = _count_shared_pairs(pair_ids, edges[:, 1], relation_sizes)
    relation, other_relation = overlap_counts.coords
    has_high_overlap = overlap_counts.data >= MIN_REDUNDANT_OVERLAP * np.maximum(
        relation_sizes[relation], relation_sizes[other_relation]
    )
    is_redundant = (relation != other_relation) & (has_high_overlap | (relation == invert_relation(other_relation)))
    table = pd.DataFrame(
        {
            "relation": relation,
            "twin": other_relation,
            "shared": overlap_counts.data,
            "share": overlap_counts.data / relation_sizes[other_relation],
        }
    )
    return table[is_redundant].sort_values(["relation", "twin"], ignore_index=True)


def _count_shared_pairs(pair_ids: IntArray, relations: IntArray, relation_sizes: IntArray) -> sparse.coo_array:
    """Count the entity pairs that two relations share, [directed relations, directed relations], from a row per edge.

    Comparing all relations of a pair is quadratic. Above `MAX_COMPARED_RELATIONS_PER_PAIR`, each is compared only
    with the next in order of size: its own inverse is adjacent in that order, and its copies form a chain.
    """
    relation_count = len(relation_sizes)
    pair_sizes = np.bincount(pair_ids)
    is_dense = pair_sizes[pair_ids] > MAX_COMPARED_RELATIONS_PER_PAIR
    incidence = sparse.csr_array(
        (np.ones(np.count_nonzero(~is_dense), np.int32), (pair_ids[~is_dense], relations[~is_dense])),
        (len(pair_sizes), relation_count),
    )
    dense_pairs = pair_ids[is_dense]
    dense_relations = relations[is_dense]
    order = np.lexsort((dense_relations, relation_sizes[dense_relations], dense_pairs))
    starts = np.flatnonzero(np.diff(dense_pairs[order]) == 0)
    adjacent = sparse.csr_array(
        (np.ones(len(starts), np.int32), (dense_relations[order[starts]], dense_relations[order[starts + 1]])),
        (relation_count, relation_count),
    )
    return (incidence.T @ incidence + adjacent + adjacent.T).tocoo()


def is_symmetric(graph: Graph, redundant_relations: pd.DataFrame) -> BoolArray:
    """Return for each relation whether most of its facts also occur reversed."""
    symmetric_relations = redundant_relations[
        (redundant_relations["relation"] == invert_relation(redundant_relations["twin"].to_numpy()))
        & (redundant_relations["share"] >= MIN_REDUNDANT_OVERLAP)
    ]
    return np.isin(np.arange(len(graph.relations)), symmetric_relations["relation"] // 2)


def is_single_valued(graph: Graph) -> BoolArray:
    """Return for each directed relation whether nearly all of its heads have exactly one tail."""
    adjacency = graph.adjacency
    head_counts = np.bincount(adjacency.group_relations, minlength=graph.directed_relation_count)
    single_tail_counts = np.bincount(
        adjacency.group_relations, adjacency.group_sizes == 1, graph.directed_relation_count
    )
    return (head_counts >= MIN_HEAD_COUNT) & (single_tail_counts >= MIN_SINGLE_VALUED_FRACTION * head_counts)


def is_literal_valued(graph: Graph) -> BoolArray:
    """Return for each relation whether most of its tails are measurements, dates or free text.

    A label that has a name or heads a fact is an entity, regardless of its format. A bare integer is an
    identifier, unless its relation's name says otherwise, or it is the one value of a head that is no
    integer itself and is either a year or shared by hardly any other head. An RDF literal counts if its
    text does, if its datatype is a number or a time, or if its relation's tails hardly repeat.
    """
    heads, relations, tails = graph.facts.T
    labels = get_literal_texts(graph.entities).str
    is_unnamed_leaf = (graph.nodes["name"] == "").to_numpy() & (np.bincount(heads, minlength=len(graph.nodes)) == 0)
    is_integer = labels.fullmatch(r"\d+")
    is_value = labels.fullmatch(rf"{_NUMBER}(?:\s?{_UNIT})?|{_DATE}|{_TEXTUAL_DATE}|{_TYPED_LITERAL}|{_PROSE}")
    relation_sizes = np.maximum(np.bincount(relations, minlength=len(graph.relations)), 1)

    def compute_fraction(fact_mask: BoolArray) -> np.ndarray:
        return np.bincount(relations, fact_mask, len(graph.relations)) / relation_sizes

    has_single_tail = is_single_valued(graph)
    has_year_tails = compute_fraction(labels.fullmatch(r"1\d{3}|20\d\d")[tails]) > 0.9
    has_distinct_tails = np.diff(graph.relation_entity_counts.indptr)[1::2] > 0.8 * relation_sizes
    is_count = (
        has_single_tail[0::2] & (compute_fraction(is_integer[heads]) < 0.5) & (has_year_tails | has_distinct_tails)
    )
    relation_words = graph.relations.str.replace(r"([a-z])([A-Z])", r"\1 \2", regex=True)
    is_measurement = (
        is_count
        | relation_words.str.contains(_MEASURE_WORDS)
        | (compute_fraction((is_value & ~is_integer)[tails]) > 0.2)
    )
    is_rdf_literal = is_literal(graph.entities) & is_unnamed_leaf
    is_quantity = is_rdf_literal & graph.entities.str.contains(_QUANTITY_DATATYPE)
    is_rdf_valued = (compute_fraction(is_quantity[tails]) > 0.5) | (
        (compute_fraction(is_rdf_literal[tails]) > 0.5) & has_distinct_tails
    )
    return ((compute_fraction((is_value & is_unnamed_leaf)[tails]) > 0.5) & is_measurement) | is_rdf_valued
