"""Extraction of a subgraph from an RDF dump."""

import math
import tempfile
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, cast

from pyarrow import parquet
from pydantic import Field, NonNegativeInt, PositiveInt, StringConstraints

from factpath.core.errors import FactpathError
from factpath.core.options import Options, to_string_list
from factpath.io.dumps.database import Database
from factpath.io.dumps.rdf import ALIAS, DESCRIPTION, LABEL_KINDS, NAME, TYPE, scan_dump
from factpath.io.identifiers import to_local_name, to_schema_path
from factpath.io.locations import Location, list_file_infos
from factpath.io.streams import Batch, RejectedRecord, make_empty_input_error

# FB15k-237's threshold: a relation is redundant if another contains this fraction of its pairs, reversed.
MIN_INVERSE_OVERLAP = 0.97
ENTITIES_PER_CHUNK = 50_000
_DEFAULT_LANGUAGE = "mul"  # Wikidata's tag for a label or alias that applies to all languages
Labels = str | list[str] | None


class SubsetOptions(Options):
    domains: Labels
    relations: Labels
    seeds: Labels
    hops: PositiveInt
    least_degree: NonNegativeInt
    languages: Annotated[list[Annotated[str, StringConstraints(pattern="^[a-z0-9-]+$")]], Field(min_length=1)]
    collapse_mediators: bool
    drop_inverses: bool


def extract_subset(dumps: Sequence[Location], options: SubsetOptions, scratch_directory: Path) -> Iterator[Batch]:
    """Yield batches of `facts`, `nodes`, `names` and `rejects`. Temporary files go under `scratch_directory`."""
    languages = _add_default_language(options.languages)
    scratch_directory.mkdir(parents=True, exist_ok=True)
    # The next run removes a `.partial` directory that a killed process leaves.
    with tempfile.TemporaryDirectory(".partial", ".", scratch_directory) as directory_name:
        temporary_directory = Path(directory_name)
        first_reject = yield from _write_scan_tables(dumps, languages, temporary_directory)
        database = Database(temporary_directory)
        with database.connection:
            if not (temporary_directory / "edges.parquet").exists() or not database.fetch_rows("FROM edges LIMIT 1"):
                raise make_empty_input_error(
                    cast(Any, dumps), "fact between two entities of Freebase or Wikidata", first_reject
                )
            _select_facts(database, options)
            yield from database.iter_batches("facts", _FACTS)
            # DuckDB cannot spill lists, so the entities are aggregated in chunks.
            entity_count = database.create_table("entities", f"SELECT DISTINCT id FROM ({_ENDPOINTS})")
            chunk_count = math.ceil(entity_count / ENTITIES_PER_CHUNK)
            database.create_table("attributes", _ATTRIBUTES, chunk_count=chunk_count, languages=languages)
            for chunk_index in range(chunk_count):
                yield from database.iter_batches("names", _NAMES, chunk_index=chunk_index)
                yield from database.iter_batches("nodes", _NODES, chunk_index=chunk_index)


def _add_default_language(languages: list[str]) -> list[str]:
    """Insert `mul` second unless `languages` has it: it replaces a label that is missing in the first language."""
    return languages if _DEFAULT_LANGUAGE in languages else [languages[0], _DEFAULT_LANGUAGE, *languages[1:]]


def _write_scan_tables(
    dumps: Sequence[Location], languages: list[str], temporary_directory: Path
) -> Generator[Batch, None, RejectedRecord | None]:
    """Write the scanned tables as Parquet, yield the batches of rejects, and return the first rejected record."""
    writers: dict[str, parquet.ParquetWriter] = {}
    first_reject = None
    with ExitStack() as stack:
        for name, table in scan_dump([file for dump in dumps for file in list_file_infos(dump)], languages):
            if name == "rejects":
                if first_reject is None and len(table):
                    first_reject = RejectedRecord(*table[:1].to_pylist()[0].values())
                yield name, table
                continue
            if name not in writers:
                path = temporary_directory / f"{name}.parquet"
                dictionary_columns = ["relation", "type", "kind", "language"]
                writer = parquet.ParquetWriter(
                    path, table.schema, use_dictionary=dictionary_columns, write_statistics=False
                )
                writers[name] = stack.enter_context(writer)
            writers[name].write_table(table)
    return first_reject


def _select_facts(database: Database, options: SubsetOptions) -> None:
    """Create the table `facts`, and apply each filter of `options` to it."""

    def filter_facts(parameter_names: str, query: str, **parameters: Any) -> int:
        if not (fact_count := database.create_table("facts", query, **parameters)):
            raise FactpathError(f"No fact of the dump is left after freebase.{parameter_names}.")
        return fact_count

    domains = [to_schema_path(label) for label in to_string_list(options.domains)]
    relations = [to_schema_path(label) for label in to_string_list(options.relations)]
    database.create_table("unnamed", _UNNAMED if options.collapse_mediators else f"{_UNNAMED} LIMIT 0")
    database.create_table("mediators", _MEDIATORS)
    database.create_table("domain_members", _DOMAIN_MEMBERS, domains=domains)
    database.create_table("first_steps", _FIRST_STEPS, domains=domains, relations=relations)
    database.create_table("second_steps", _SECOND_STEPS)
    database.create_table("facts", _COLLAPSED, relations=relations)
    fact_count = filter_facts("domains, relations and collapse_mediators", "SELECT DISTINCT * FROM facts")
    if options.drop_inverses:
        fact_count = filter_facts(
            "drop_inverses",
            "FROM facts WHERE NOT list_contains($dropped::TEXT[], relation)",
            dropped=_find_inverse_relations(database),
        )
    if seeds := [to_local_name(seed) for seed in to_string_list(options.seeds)]:
        database.create_table("reached", "SELECT DISTINCT unnest($seeds) AS id", seeds=seeds)
        if missing_seeds := database.fetch_rows(f"FROM reached EXCEPT ({_ENDPOINTS}) ORDER BY ALL"):
            raise FactpathError(
                f"The seed {missing_seeds[0][0]} is in no fact of the dump's chosen domains and relations."
            )
        for _ in range(options.hops):
            database.create_table("reached", _ONE_HOP)
        fact_count = filter_facts("seeds", "FROM facts WHERE head IN (FROM reached) AND tail IN (FROM reached)")
    while options.least_degree > 1:  # removing facts lowers other degrees, so repeat to a fixed point
        previous_count = fact_count
        fact_count = filter_facts("least_degree", _MIN_DEGREE_FACTS, min_degree=options.least_degree)
        if fact_count == previous_count:
            break


def _find_inverse_relations(database: Database) -> list[str]:
    """Return the relations that are inverses of a larger, retained one. A tie retains the alphabetically first."""
    database.create_table("inverse_pairs", _INVERSE_PAIRS, min_overlap=MIN_INVERSE_OVERLAP)
    query = "SELECT relation, inverse FROM inverse_pairs ORDER BY size DESC, relation"
    dropped: list[str] = []
    for relation, inverse in database.fetch_rows(query):
        if inverse not in dropped:
            dropped.append(relation)
    return dropped


def _format_label_sql(column: str) -> str:
    """Return SQL that converts `m.0ccvx` to `/m/0ccvx`, and `film.film` to `/film/film`."""
    return f"if(starts_with({column}, 'Q'), {column}, '/' || replace({column}, '.', '/'))"


_ENDPOINTS = "SELECT head AS id FROM facts UNION ALL SELECT tail FROM facts"
# A mediator has edges or types but no name, is not a topic, and is the tail of a named entity's edge.
_UNNAMED = f"""
(SELECT head AS id FROM edges UNION ALL SELECT id FROM types)
EXCEPT (SELECT id FROM labels WHERE kind = {NAME} UNION ALL SELECT id FROM types WHERE type = 'common.topic')"""
_MEDIATORS = """
SELECT DISTINCT tail AS id FROM edges
WHERE NOT starts_with(tail, 'Q') AND tail IN (FROM unnamed) AND head NOT IN (FROM unnamed)"""
_DOMAIN_MEMBERS = "SELECT id FROM types WHERE starts_with(type, 'Q') AND list_contains($domains::TEXT[], type)"
# An `is_selected` edge is kept with every second step. Any other edge only starts a requested two-step relation.
_FIRST_STEPS = """
WITH relation_filter AS (
    SELECT relation, len($domains::TEXT[]) + len($relations::TEXT[]) = 0
        OR list_contains($relations::TEXT[], relation)
        OR len(list_filter($domains::TEXT[], lambda domain: starts_with(relation, domain || '/'))) > 0 AS matches_filter
    FROM (SELECT DISTINCT relation FROM edges)
)
SELECT head, relation, tail, matches_filter OR head IN (FROM domain_members) AS is_selected,
    tail IN (FROM mediators) AS is_mediated
FROM edges JOIN relation_filter USING (relation) ANTI JOIN mediators ON head = id
WHERE is_selected OR relation IN (SELECT split_part(unnest($relations::TEXT[]), '.', 1))"""
_SECOND_STEPS = "FROM edges SEMI JOIN mediators ON head = id WHERE tail NOT IN (FROM mediators)"
_COLLAPSED = """
SELECT head, relation, tail FROM first_steps WHERE is_selected AND NOT is_mediated
UNION ALL
SELECT first_steps.head, first_steps.relation || '.' || second_steps.relation AS joined, second_steps.tail
FROM first_steps JOIN second_steps ON first_steps.tail = second_steps.head AND first_steps.head != second_steps.tail
WHERE is_mediated AND (is_selected OR list_contains($relations::TEXT[], joined))"""
_INVERSE_PAIRS = """
WITH sizes AS (SELECT relation, count(*) AS size FROM facts GROUP BY ALL), shared AS (
    SELECT forward.relation, backward.relation AS inverse, count(*) AS pairs FROM facts AS forward
    JOIN facts AS backward ON forward.head = backward.tail AND forward.tail = backward.head
    WHERE forward.relation != backward.relation GROUP BY ALL
)
SELECT shared.relation, inverse, relation_sizes.size
FROM shared JOIN sizes AS relation_sizes USING (relation)
JOIN sizes AS inverse_sizes ON inverse = inverse_sizes.relation
WHERE pairs >= $min_overlap * relation_sizes.size
    AND (inverse_sizes.size > relation_sizes.size
        OR (inverse_sizes.size = relation_sizes.size AND inverse < shared.relation))"""
_ONE_HOP = """
FROM reached UNION SELECT tail FROM facts SEMI JOIN reached ON head = id
UNION SELECT head FROM facts SEMI JOIN reached ON tail = id"""
_MIN_DEGREE_FACTS = f"""
WITH low_degree AS (SELECT id FROM ({_ENDPOINTS}) GROUP BY id HAVING count(*) < $min_degree)
FROM facts WHERE head NOT IN (FROM low_degree) AND tail NOT IN (FROM low_degree)"""
_FACTS = f"SELECT {_format_label_sql('head')} AS head, relation, {_format_label_sql('tail')} AS tail FROM facts"
# `rank` sorts by the order of `languages`, then a plain language tag before a regional one.
_ATTRIBUTES = f"""
SELECT hash(id) % $chunk_count AS chunk_index, {_format_label_sql("id")} AS id, kind, language, text,
    concat(coalesce(list_position($languages, split_part(language, '-', 1)), 89) + 10, length(language) + 10) AS rank
FROM (
    SELECT id, kind, language, text FROM labels SEMI JOIN entities USING (id) WHERE text != ''
    UNION ALL SELECT id, {TYPE}, '', {_format_label_sql("type")} FROM types SEMI JOIN entities USING (id)
        WHERE type != 'common.topic'
    UNION ALL SELECT id, NULL, '', '' FROM entities
) ORDER BY chunk_index"""
_KIND_CASES = " ".join(f"WHEN {kind} THEN '{kind_name}'" for kind, kind_name in LABEL_KINDS.items())
_NAMES = f"""
SELECT DISTINCT id, CASE kind {_KIND_CASES} END AS kind, language, text FROM attributes
WHERE chunk_index = $chunk_index AND attributes.kind >= {NAME}"""
_JOIN_DISTINCT = "coalesce(array_to_string(list_sort(list_distinct({})), '|'), '')"
_NODES = f"""
SELECT id, name, {_JOIN_DISTINCT.format("list_filter(names, lambda text: text != name)")} AS synonyms, type, description
FROM (
    SELECT id, coalesce(min(rank || text) FILTER (kind = {NAME})[5:], '') AS name,
        coalesce(min(rank || text) FILTER (kind = {DESCRIPTION})[5:], '') AS description,
        list(text) FILTER (kind IN ({NAME}, {ALIAS})) AS names,
        {_JOIN_DISTINCT.format(f"list(text) FILTER (kind = {TYPE})")} AS type
    FROM attributes WHERE chunk_index = $chunk_index GROUP BY id
)"""
