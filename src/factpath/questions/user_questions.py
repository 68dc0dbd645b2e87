"""The relation and name tables of a graph, and the reader of a user's training questions."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from factpath.core.arrays import select_top_k_per_group
from factpath.core.errors import FactpathError, format_suggestions
from factpath.graph.adjacency import invert_relation
from factpath.graph.graph import LIST_SEPARATOR, Graph
from factpath.io.tables.formats import find_candidate_tables, get_single_table, read_tables
from factpath.io.tables.table import TableSpec, find_columns
from factpath.names.lookup import NameLookup
from factpath.questions.detectors.subjects import SubjectLinker
from factpath.questions.name_index import build_name_table
from factpath.questions.question_sets import QuestionSet
from factpath.questions.supervision import TrainingQuestion
from factpath.questions.tokens import split_relation_label

log = logging.getLogger(__name__)

_COLUMN_ALIASES = {
    "question": "question text query 问题",
    "relation": "relation predicate property 关系 属性",
    "head": "head subject 主语 头实体 实体",
    "tail": "tail object 宾语 尾实体",
    "answer": "answer answers 答案",
}


def build_relation_table(graph: Graph) -> pd.DataFrame:
    """Return a row for each directed relation, with its most frequent head type and tail type."""
    types, labels = pd.factorize(graph.nodes["type"].str.split(LIST_SEPARATOR, regex=False).str[0])
    type_membership = sparse.csr_array((np.ones(len(types)), (np.arange(len(types)), types)))
    counts = ((graph.relation_entity_counts > 0) @ type_membership).tocoo()
    top_entries = select_top_k_per_group(counts.row, counts.data, 1)
    head_types = np.full(graph.directed_relation_count, "", object)
    head_types[counts.row[top_entries]] = [split_relation_label(label)[-1] for label in labels[counts.col[top_entries]]]
    relations = np.arange(graph.directed_relation_count)
    return pd.DataFrame(
        {
            "label": graph.relations.repeat(2),
            "inverse": relations & 1 == 1,
            "head_type": head_types,
            "tail_type": head_types[invert_relation(relations)],
        }
    )


def read_training_questions(paths: list[Path], encoding: str, graph: Graph) -> list[TrainingQuestion]:
    """Read the tables of `read_questions` for the parser. Several answers are joined by `|`, or have a row each."""
    table = _read_question_tables(paths, encoding, graph)
    questions = []
    for question, rows in table.groupby("question", sort=False):
        relation = int(rows["relation_id"].max())
        answers = frozenset(filter(None, LIST_SEPARATOR.join(rows["answer"]).split(LIST_SEPARATOR)))
        questions.append(TrainingQuestion(str(question), None if relation >= 0 else answers, relation))
    return questions


def read_questions(paths: list[Path], encoding: str, graph: Graph) -> QuestionSet:
    """Read tables with a `question`, and its `relation` or `answer`. A missing subject is linked by name."""
    table = _read_question_tables(paths, encoding, graph)
    names = build_name_table(graph)
    labelled_table = _label_questions(table, graph, SubjectLinker(names))
    if labelled_table.empty:
        raise FactpathError(
            f"No question of {', '.join(map(str, paths))} names an entity that the graph joins to its answer."
        )
    if skipped_count := len(table) - len(labelled_table):
        log.warning(
            "%d of %d questions are left out: no fact joins an entity that they name to their answer.",
            skipped_count,
            len(table),
        )
    relation_count = graph.directed_relation_count
    subject_relations = sparse.csr_array(graph.relation_entity_counts.T > 0)
    target_matrix = sparse.csr_array(
        (np.ones(len(labelled_table), bool), (labelled_table.index, labelled_table["relation"])),
        (len(labelled_table), relation_count),
    )
    # The last row makes every relation a candidate for the subject ID -1.
    subject_candidates = sparse.vstack([subject_relations, sparse.csr_array(np.ones((1, relation_count), bool))], "csr")
    return QuestionSet(
        table=labelled_table,
        relations=build_relation_table(graph),
        subjects=graph.entities,
        subject_relations=subject_relations,
        names=names,
        candidate_matrix=sparse.csr_array(subject_candidates[labelled_table["subject"].to_numpy()] + target_matrix),
    )


def _label_questions(table: pd.DataFrame, graph: Graph, subject_linker: SubjectLinker) -> pd.DataFrame:
    """Determine each question's subject and directed relation. Omit the questions that have no such relation."""
    entity_lookup = NameLookup.from_entities(graph)
    heads, tails, answers = (entity_lookup.find_ids(table[column]) for column in ("head", "tail", "answer"))
    rows = []
    for question, relation_id, head, tail, answer in zip(
        table["question"], table["relation_id"], heads, tails, answers, strict=True
    ):
        labels = []
        for mention in subject_linker.find_mentions(question, lambda _: False, {}):
            for entity in mention.entities:
                if max(head, tail) < 0 or entity in (head, tail):
                    opposite_entity = tail if entity == head else head
                    target = answer if answer >= 0 else opposite_entity
                    relations = _find_target_relations(
                        graph, entity, relation_id, target, is_tail=entity == tail != head
                    )
                    labels += [(mention.masked_question, entity, relation) for relation in relations]
        if labels:
            rows.append((question, *labels[0]))
        elif relation_id >= 0:  # without a linked subject, the question is still an example of the relation's wording
            rows.append((question, question, max(head, -1), 2 * relation_id))
    return pd.DataFrame(rows, columns=["question", "masked", "subject", "relation"]).assign(split="")


def _find_target_relations(graph: Graph, subject: int, relation_id: int, answer: int, *, is_tail: bool) -> list[int]:
    """Return the directed relations that a question about `subject` may refer to, the most probable first.

    `relation_id` and `answer` are -1 if unknown. `is_tail` means that the table lists `subject` as the tail.
    """
    if relation_id < 0:
        relations = graph.relation_entity_counts[:, [subject]].tocoo().row
    else:
        relations = np.array([2 * relation_id + is_tail, 2 * relation_id + (not is_tail)])
    subjects = np.full(len(relations), subject)
    if answer >= 0:
        edges = np.column_stack([subjects, relations, np.full(len(relations), answer)])
        if (is_known := graph.adjacency.contains_edges(edges)).any():
            return list(relations[is_known])
    if relation_id < 0:
        return []
    _, answer_counts = graph.adjacency.locate_answers(subjects, relations)
    return list(relations[np.argsort(answer_counts == 0, kind="stable")])


def _read_question_tables(paths: list[Path], encoding: str, graph: Graph) -> pd.DataFrame:
    table = pd.concat([_read_question_table(path, encoding) for path in paths], ignore_index=True)
    relation_ids = NameLookup.from_relations(graph).find_ids(table["relation"])
    if len(invalid_rows := table[(relation_ids < 0) & (table["relation"] != "")]):
        label, source_location = invalid_rows[["relation", "source_location"]].iloc[0]
        suggestions = format_suggestions(label, graph.relations)
        raise FactpathError(f"{source_location}: the graph has no relation {label!r}.{suggestions}")
    return table.assign(relation_id=relation_ids)


def _read_question_table(path: Path, encoding: str) -> pd.DataFrame:
    def is_header(names: list[str]) -> bool:
        column_indices = find_columns(names, _COLUMN_ALIASES)
        return "question" in column_indices and bool(column_indices.keys() & {"relation", "answer"})

    table = get_single_table(
        path, find_candidate_tables(read_tables(path, encoding), TableSpec(2, is_header)), "questions"
    )
    if table.header:
        column_indices = find_columns(table.header, _COLUMN_ALIASES)
    elif table.width == 4 and not table.column_names:  # as in SimpleQuestions
        column_indices = {"head": 0, "relation": 1, "tail": 2, "question": 3}
    else:
        raise FactpathError(f"{path} needs a header with the columns question, and relation or answer.")
    rows = table.read_labels(column_indices, ["question"]).reindex(columns=list(_COLUMN_ALIASES), fill_value="")
    if not table.header:
        rows[["head", "relation", "tail"]] = rows[["head", "relation", "tail"]].replace(
            r"^www\.freebase\.com", "", regex=True
        )
    return rows.assign(source_location=[f"{table.source_location}, {table.row_unit} {line}" for line in rows.index])
