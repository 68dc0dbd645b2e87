"""The object that `factpath.load` returns. It is a facade: `factpath.inference` implements its methods."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
import pyarrow

from factpath.completion import storage
from factpath.completion.explanation.objections import ObjectionFinder
from factpath.completion.explanation.table import explain_facts
from factpath.completion.features.attributes import AttributeProvider
from factpath.completion.fewshot_ranker import FewShotRanker
from factpath.completion.predictor import LinkPredictor, Predictions
from factpath.completion.uncalibrated import warn_if_uncalibrated
from factpath.core.arrays import IntArray
from factpath.core.errors import FactpathError
from factpath.graph.attributes.listing import AttributeReader
from factpath.graph.graph import LIST_SEPARATOR
from factpath.graph.updates import Changes
from factpath.inference import prediction, rules, scoring, tables, updates, vectors
from factpath.inference.context import InferenceContext, check_top
from factpath.inference.entities import list_compatible_queries, list_known_facts
from factpath.questions.storage import QuestionComponents
from factpath.store.model_directory import read_model, write_model

if TYPE_CHECKING:  # a prediction should not wait for these to be imported
    from factpath.query.engine import QueryEngine
    from factpath.questions.answering import QuestionAnswerer
    from factpath.questions.language_model.client import LanguageModel
    from factpath.search.index import PassageIndex


class Model:
    """A trained model, with all facts of its input graph.

    Arguments take an identifier or an unambiguous name. In results, `head`, `relation` and `tail` are
    identifiers. `about` says what the probabilities mean, and which relations had few held-out facts.
    """

    changes: Changes | None = None  # of the `add_facts` or `remove_facts` call that returned this model

    def __init__(
        self,
        predictor: LinkPredictor,
        fewshot_ranker: FewShotRanker,
        about: dict[str, Any],
        question_components: QuestionComponents,
        directory: Path | None = None,
    ) -> None:
        self.predictor = predictor
        self.fewshot_ranker = fewshot_ranker
        self.about = about
        self.graph = predictor.extractor.graph
        self.question_components = question_components
        self._context = InferenceContext(predictor, about)
        self.entity_lookup = self._context.entity_lookup
        self.relation_lookup = self._context.relation_lookup
        self.target_relations = self._context.target_relations  # the calibrated ones, in both directions
        self._directory = directory
        self._mention_index = predictor.extractor.components.mention_index
        self._uncalibrated_relations = self._context.uncalibrated_relations

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        path = Path(folder).expanduser().absolute()
        contents = read_model(path)
        if "about" not in contents.manifest:
            raise FactpathError(f"{path} is an embedding model. Load it with: factpath.load(DIR, model={path.name!r})")
        return cls(*storage.deserialize_model(contents), QuestionComponents.from_artifacts(contents.files), path)

    def save(self, folder: str | os.PathLike[str]) -> None:
        contents = storage.serialize_model(self.predictor, self.fewshot_ranker, self.about)
        write_model(Path(folder), replace(contents, files=contents.files | self.question_components.export_artifacts()))

    def predict(
        self,
        head: Any = None,
        relation: Any = None,
        tail: Any = None,
        *,
        examples: Any = None,
        top: int = 10,
        known: bool = False,
        candidates: Iterable[Any] | None = None,
        reasons: bool = True,
    ) -> pd.DataFrame:
        """Return the `top` most probable tails for a `head`, or heads for a `tail`, best first.

        With a `head`, a `tail` and no `relation`, the answers and `candidates` are the calibrated relations.
        Known facts are left out unless `known`, and then have a probability of 1. So is the closure of a hierarchy
        that the graph stores without it. `candidates` restricts the answers to the given entities.
        `examples`, pairs of a head and a tail, define a relation that the
        graph need not contain; `relation` then only names it in the result. Such answers have an uncalibrated `score`,
        and their `probability` is NaN. It is also NaN, with a warning, for a relation that the run did not calibrate.
        """
        if relation is None and examples is None and head is not None and tail is not None:
            check_top(top)
            relation_ids = self._context.find_candidate_relation_ids(candidates)
            relation_options = prediction.AnswerOptions(top, known, relation_ids, reasons)
            return prediction.predict_relations(self._context, head, tail, relation_options)
        if (relation is None and examples is None) or (head is None) == (tail is None):
            raise FactpathError(
                "Give a relation or examples of one, and either a head or a tail. Or give only a head and a tail."
            )
        entity = prediction.QueryEntity(self.entity_lookup.find_id(tail if head is None else head), head is None)
        check_top(top)
        options = prediction.AnswerOptions(top, known, self._context.find_candidate_ids(candidates), reasons)
        if examples is not None:
            return prediction.predict_from_examples(
                self._context, self.fewshot_ranker, entity, options, examples=examples, relation=relation
            )
        answers = prediction.predict_entities(self._context, entity, relation, options)
        warn_if_uncalibrated(answers)
        return answers

    def predict_many(
        self,
        queries: Any,
        top: int = 10,
        reasons: bool = False,
        *,
        known: bool = False,
        candidates: Iterable[Any] | None = None,
    ) -> pd.DataFrame:
        """Run `predict` for each row of head, relation, tail, with one endpoint None. `query` is the row index."""
        check_top(top)
        options = prediction.AnswerOptions(top, known, self._context.find_candidate_ids(candidates), reasons)
        answers = prediction.predict_batch(self._context, queries, options)
        warn_if_uncalibrated(answers)
        return answers

    def score(self, facts: Any) -> pd.DataFrame:
        """Return `facts` in order, with `status` and `probability` (1 if known or entailed, NaN if unresolved).

        `probability` is that of `predict`, and NaN with the status "uncalibrated". A model that was trained
        with false facts adds `classifier_probability`, for facts like the given true and false ones.
        Further columns are kept. A column whose values the result replaces is kept as `input_NAME`.
        """
        return scoring.score_facts(self._context, facts)

    def explain(self, head: Any, relation: Any, tail: Any, top: int = 10, *, against: bool = False) -> pd.DataFrame:
        """Explain a fact with up to `top` rows of `kind` "path", then "rule" and "passage", each best first.

        `facts` are the triples that a row uses. A passage has its `document`, and the `marks` of its mentions.
        With `against`, rows of kind "against" come first, with the evidence that the fact is false.
        """
        return self.explain_many([(head, relation, tail)], top, against=against).drop(columns="row")

    def explain_many(self, facts: Any, top: int = 3, *, against: bool = False) -> pd.DataFrame:
        """Run `explain` for each of `facts`. `row` is the index of the fact."""
        check_top(top)
        ids = self._context.encode_known_labels(facts)
        objections_by_row = self.objection_finder.find_objections(ids) if against else None
        return explain_facts(self.predictor, ids, top, objections_by_row=objections_by_row)

    @cached_property
    def objection_finder(self) -> ObjectionFinder:
        return ObjectionFinder(self.predictor)

    def add_facts(self, facts: Any, nodes: updates.NodeFiles = (), *, encoding: str = "utf-8") -> Self:
        """Return a new model that also contains `facts` and their new entities. Nothing is trained.

        A row that is `negated`, or whose `verdict` is `rejected`, is a false fact. The rows override what the model
        held, and the new model's `changes` count them. `nodes` are files, in `encoding`, that give the new entities'
        names and types, and any entity's attributes. A DataFrame may have columns of the model's edge attributes.
        """
        return self._apply_update(updates.add_facts(self._context, facts, nodes, encoding=encoding))

    def remove_facts(self, facts: Any) -> Self:
        """Return a new model without exactly these `facts` and their edge attributes. Nothing is trained.

        A removed fact is unknown, not false: it can be predicted, and the embeddings still reflect it. To mark it
        false, give it to `add_facts` as `negated`. Mirrors, laws and entities without other facts stay. A warning
        counts the `facts` that the graph lacks, and those that the remaining facts entail.
        """
        return self._apply_update(updates.remove_facts(self._context, facts))

    def _apply_update(self, update: updates.PredictorUpdate) -> Self:
        fewshot_ranker = FewShotRanker(self.fewshot_ranker.reranker)  # without its cache of the old graph
        model = type(self)(update.predictor, fewshot_ranker, self.about, self.question_components, self._directory)
        model.changes = update.changes
        return model

    def known(self, entity: Any, top: int = 100) -> pd.DataFrame:
        """Return up to `top` facts with `entity` as head or tail, distributed evenly over its relations."""
        check_top(top)
        return list_known_facts(self.graph, self.entity_lookup.find_id(entity), top)

    def list_rules(self, relation: Any = None) -> pd.DataFrame:
        """Return the mined path rules that predict `relation`, or any relation, by descending `confidence`.

        `rule` is the text. `body` is the path from the head to the tail, as pairs of a relation and `is_inverse`.
        """
        return rules.list_rules(self._context, None if relation is None else self.relation_lookup.find_id(relation))

    def find_similar(self, entity: Any, top: int = 10) -> pd.DataFrame:
        """Return the `entity`, cosine `similarity`, `name` and `type` of the `top` nearest entity embeddings."""
        check_top(top)
        embedding = self.predictor.extractor.components.embedding
        return vectors.find_similar_entities(embedding, self.graph, self.entity_lookup.find_id(entity), top)

    def get_embeddings(self, *, kind: vectors.EmbeddingKind = "entity") -> pd.DataFrame:
        """Return the ComplEx vector of each trained entity or relation, indexed by identifier.

        Real and imaginary parts alternate in the columns.
        """
        return vectors.get_embeddings(self.predictor.extractor.components.embedding, self.graph, kind)

    def list_attributes(self) -> pd.DataFrame:
        """Return each attribute's `name`, `source`, `type`, `format` and `unit`, whether it `is_used`, and a `note`."""
        return self._attribute_reader.list_attributes()

    def get_attributes(self, entity: Any = None, attribute: str | None = None) -> pd.DataFrame:
        """Return the typed `value` and the raw `text` of the attributes of `entity`, or of all entities."""
        entity_id = None if entity is None else self.entity_lookup.find_id(entity)
        return self._attribute_reader.get_entity_values(entity_id, attribute)

    def get_edge_attributes(self, entity: Any = None, attribute: str | None = None) -> pd.DataFrame:
        """Like `get_attributes`, for the facts with `entity` as head or tail, or for all facts."""
        entity_id = None if entity is None else self.entity_lookup.find_id(entity)
        return self._attribute_reader.get_edge_values(entity_id, attribute)

    @cached_property
    def _attribute_reader(self) -> AttributeReader:
        provider = self.predictor.extractor.components.find_provider(AttributeProvider)
        return AttributeReader(self.graph, [attribute.spec for attribute in provider.attributes] if provider else [])

    def complete_name(self, text: str, top: int = 10) -> pd.DataFrame:
        """Return the `id`, `name` and `type` of the entities whose names best match `text` as a prefix or substring."""
        check_top(top)
        ids = self.entity_lookup.find_completions(text, top)
        types = self.graph.nodes["type"].array
        return pd.DataFrame({"id": self.graph.entities[ids], "name": self.graph.names[ids], "type": types.take(ids)})

    def relations_for(self, entity: Any) -> pd.DataFrame:
        """Return the type-compatible queries for `entity`, by descending expected number of missing answers.

        `side` is the position of the entity in the fact, and `known` counts the answers that the graph has.
        """
        return list_compatible_queries(self._context, self.entity_lookup.find_id(entity))

    def query(self, sparql: str, top: int = 100, predicted: bool = True) -> pd.DataFrame:
        """Answer a SPARQL SELECT or ASK query: all rows that the graph gives, then at most `top` predicted ones.

        There is a column for each variable, then `probability`, `origin` and `reasons`. Without `predicted`, the rows
        are a triple store's. `attrs["notes"]` and a warning name unknown terms, and what was beyond prediction.
        """
        check_top(top)
        return self.query_engine.query(sparql, top, predicted)

    @cached_property
    def query_engine(self) -> QueryEngine:
        from factpath.query.engine import QueryEngine
        from factpath.query.scoring import EdgeScorer

        scorer = EdgeScorer(self.predictor, self._uncalibrated_relations)
        return QueryEngine(
            self.graph, scorer, attribute_reader=self._attribute_reader, entity_lookup=self.entity_lookup
        )

    def ask(
        self, question: str, top: int | None = None, *, language_model: LanguageModel | str | None = None
    ) -> pd.DataFrame:
        """Return the answers to a `question` in English or Chinese: the graph's, or else predicted ones.

        `attrs["sparql"]` is the query that was run, and `attrs["reading"]` says it in words. A declined question has
        no rows, and its reading and a warning give the reason. `language_model`, or its URL, may propose a query
        for such a question.
        """
        from factpath.questions.answer_table import build_answer_table
        from factpath.questions.language_model.client import LanguageModel

        if top is not None:
            check_top(top)
        if isinstance(language_model, str):
            language_model = LanguageModel(language_model)
        response = self._answerer.answer_question(question, language_model=language_model)
        table = build_answer_table(response, self.query_engine.view, self.predictor, top=top)
        if table.empty:
            warnings.warn(table.attrs["reading"], stacklevel=2)
        return table

    @cached_property
    def _answerer(self) -> QuestionAnswerer:
        from factpath.questions.answering import QuestionAnswerer

        return QuestionAnswerer(self.query_engine, self._attribute_reader, self.question_components)

    def search(self, words: str | None = None, top: int = 10, *, head: Any = None, tail: Any = None) -> pd.DataFrame:
        """Return the passages that best match `words`, or that most probably state a fact about `head` and `tail`."""
        if (head is None) != (tail is None) or (words is None) == (head is None):
            raise FactpathError("Give either some words, or a head and a tail.")
        if words is not None:
            return self._passage_index.search_passages(words, top_k=top)
        names = [
            [self.graph.names[entity], *self.graph.nodes["synonyms"].iloc[entity].split(LIST_SEPARATOR)]
            for entity in map(self.entity_lookup.find_id, (head, tail))
        ]
        return self._passage_index.search_evidence(names[0], names[1], top_k=top)

    @cached_property
    def _passage_index(self) -> PassageIndex:
        """The index in the run directory, or else a new index of the stored passages."""
        from factpath.search.index import PassageIndex, open_run_index

        if self._directory and (index := open_run_index(self._directory)):
            return index
        if not self._mention_index:
            raise FactpathError("This model has no text to search. Run again with --text.")
        return PassageIndex.from_passages([pyarrow.Table.from_pandas(self._mention_index.passages)])

    def build_prediction_table(self, predictions: Predictions, *, include_reasons: bool = True) -> pd.DataFrame:
        """Return `predictions` as a table of labels, probabilities and optionally reasons."""
        return tables.build_prediction_table(self._context, predictions, include_reasons=include_reasons)

    def build_fact_table(self, facts: IntArray, extra_columns: dict[str, Any]) -> pd.DataFrame:
        """Return the labels of `facts` [n, 3], then `extra_columns`, then the names of the heads and tails."""
        return tables.build_fact_table(self.graph, facts, extra_columns)
