"""SimpleQuestions (Bordes et al., 2015): as published, or as tables derived from it."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from factpath.core.errors import FactpathError
from factpath.io.identifiers import to_schema_path
from factpath.io.streams import list_files, strip_compression_suffix
from factpath.io.tables.table import stream_lines
from factpath.names.tokens import normalize_name
from factpath.questions.question_sets import SUBJECT_MASK, QuestionSet


class _QuestionRecord(NamedTuple):
    subject: str
    relation: str
    masked: str  # empty if the files do not mark the subject
    question: str
    split: str


class _DatasetFiles:
    """The tab-separated files under `directory`."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.path_by_name = {
            strip_compression_suffix(path.relative_to(directory).as_posix()): path for path in list_files(directory)
        }

    def read_rows(self, name_pattern: str, min_fields: int) -> Iterator[list[str]]:
        """Yield the fields of each line of the first file that matches the regular expression `name_pattern`."""
        paths = [path for name, path in self.path_by_name.items() if re.search(f"(?:^|/){name_pattern}$", name)]
        if not paths:
            raise FactpathError(f"{self.directory} has no file that matches {name_pattern}.")
        for line_number, line in stream_lines(paths[0]):
            if len(fields := line.split("\t")) < min_fields:
                raise FactpathError(
                    f"{paths[0]}, line {line_number}: expected {min_fields} fields, found {len(fields)}."
                )
            yield fields

    def read_published_questions(self, *splits: str) -> list[_QuestionRecord]:
        return [
            _QuestionRecord(_normalize_identifier(subject), _normalize_identifier(relation), "", question, split)
            for split in splits
            for subject, relation, _, question, *_ in self.read_rows(f"annotated_fb_data_{split}.txt", 4)
        ]


def read_simple_questions(directory: Path) -> QuestionSet:
    """Read the published or the derived form of the dataset.

    As published, `directory` has `annotated_fb_data_*.txt`, `freebase-FB2M.txt` or FB5M's, and `FB5M.name.txt`.
    The derived form has `train.tsv`, `subject_relations.tsv`, `subject_names.tsv` and `mentions/` instead of the last
    two.
    """
    files = _DatasetFiles(directory)
    return _read_derived_form(files) if "train.tsv" in files.path_by_name else _read_published_form(files)


def _read_published_form(files: _DatasetFiles) -> QuestionSet:
    records = files.read_published_questions("train", "valid", "test")
    subject_relations = ((row[0], row[1]) for row in files.read_rows(r"freebase-fb[25]m.txt", 3))
    names = [(row[0], row[2].rstrip(" .").strip('"')) for row in files.read_rows(r"fb[25]m.name.txt", 3)]
    return _build_question_set(records, subject_relations, names, relation_labels=[])


def _read_derived_form(files: _DatasetFiles) -> QuestionSet:
    _, *training_rows = files.read_rows("train.tsv", 7)
    records = [
        _QuestionRecord(
            _normalize_identifier(subject), _normalize_identifier(relation), masked_question, question, "train"
        )
        for _, subject, relation, _, masked_question, _, question, *_ in training_rows
    ]
    evaluation_records = files.read_published_questions("valid", "test")
    subject_relations = (
        (row[0], relation) for row in files.read_rows("subject_relations.tsv", 2) for relation in row[1].split()
    )
    names = [(row[0], row[1]) for row in files.read_rows("subject_names.tsv", 2)]
    relation_labels = [row[0] for row in files.read_rows("relation.2m.list", 1)]
    masked_questions = {}
    for row in files.read_rows("mentions/valid.txt", 7):
        question, tags = row[5:7]
        tagged_words = zip(question.split(), tags.split(), strict=False)
        words = [SUBJECT_MASK if tag == "I" else word for word, tag in tagged_words]
        masked_questions["valid", normalize_name(question)] = " ".join(words)
    test_records = [record for record in evaluation_records if record.split == "test"]
    for record, row in zip(test_records, files.read_rows("test.masked.txt", 1), strict=True):
        masked_questions["test", normalize_name(record.question)] = row[0]
    for record in evaluation_records:
        masked_question = masked_questions.get((record.split, normalize_name(record.question)), "")
        masked_question = re.sub(f"{SUBJECT_MASK}(?: {SUBJECT_MASK})+", SUBJECT_MASK, masked_question)
        records.append(record._replace(masked=masked_question))
    return _build_question_set(records, subject_relations, names, relation_labels=relation_labels)


def _build_question_set(
    records: list[_QuestionRecord],
    subject_relations: Iterable[tuple[str, str]],
    subject_names: list[tuple[str, str]],
    *,
    relation_labels: list[str],
) -> QuestionSet:
    table = pd.DataFrame(records, columns=_QuestionRecord._fields)
    pairs = pd.DataFrame(subject_relations, columns=["subject", "relation"])
    names = pd.DataFrame(subject_names, columns=["subject", "name"])
    for frame, column in ((pairs, "subject"), (pairs, "relation"), (names, "subject")):
        codes, labels = pd.factorize(frame[column])
        frame[column] = labels.map(_normalize_identifier)[codes]
    subjects = pd.Index(pd.concat([frame["subject"] for frame in (table, pairs, names)]).unique()).difference([""])
    used_relations = [pd.Index(frame["relation"]) for frame in (table, pairs)]
    relations = pd.Index(relation_labels, dtype="str").append(used_relations).unique().sort_values()
    unmasked_subjects = table["subject"][table["masked"] == ""]
    names_by_subject = names[names["subject"].isin(unmasked_subjects)].groupby("subject")["name"].agg(list)
    table["masked"] = [
        row.masked or _mask_subject(row.question, names_by_subject.get(row.subject, [])) for row in table.itertuples()
    ]
    table = table.assign(
        subject=subjects.get_indexer(table["subject"]), relation=relations.get_indexer(table["relation"])
    )
    coordinates = (subjects.get_indexer(pairs["subject"]), relations.get_indexer(pairs["relation"]))
    # The last row is empty, for the subject ID -1.
    matrix = sparse.csr_array((np.ones(len(pairs), bool), coordinates), (len(subjects) + 1, len(relations)))
    names["subject"] = subjects.get_indexer(names["subject"])
    return QuestionSet(
        table=table,
        relations=pd.DataFrame({"label": relations, "inverse": False, "head_type": "", "tail_type": ""}),
        subjects=subjects,
        subject_relations=matrix[:-1],
        names=names,
        candidate_matrix=matrix[table["subject"].to_numpy()],
    )


def _normalize_identifier(text: str) -> str:
    return to_schema_path(re.sub(r"^<?(?:www\.freebase\.com|fb:)", "", text)) if text else ""


def _mask_subject(question: str, names: list[str]) -> str:
    """Replace the longest of `names` that occurs in `question` with `SUBJECT_MASK`."""
    padded_question = f" {normalize_name(question)} "
    padded_names = [f" {normalize_name(name)} " for name in names]
    if matches := [name for name in padded_names if name in padded_question]:
        padded_question = padded_question.replace(max(matches, key=len), f" {SUBJECT_MASK} ", 1)
    return padded_question.strip()
