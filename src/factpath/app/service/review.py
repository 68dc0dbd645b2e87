"""The effects of the stored verdicts before the next run: the facts that they cover, and the laws that they break."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from factpath.core.arrays import IntArray, pack_pairs
from factpath.graph.graph import FACT_COLUMNS
from factpath.graph.schema.coverage import add_covered_facts
from factpath.graph.schema.index import GraphIndex
from factpath.graph.schema.laws import CARDINALITY_LAW_TYPES, Law
from factpath.graph.schema.violations import find_conflicts
from factpath.model import Model
from factpath.store.verdicts import Fact, Verdict

MAX_CONFLICTING_FACTS = 3


class EffectiveVerdict(NamedTuple):
    verdict: Verdict
    source: Fact  # the fact on which it was recorded: this one, or its mirror or copy


class Violation(NamedTuple):
    law: Law
    conflicting_facts: IntArray  # [n, 3] the other values, under a cardinality law


class Review:
    """The verdict `table` of a `VerdictStore`, extended to mirrors and copies as the next run will extend it."""

    def __init__(self, model: Model, table: pd.DataFrame) -> None:
        self.model = model
        sources = list_facts(table)
        statements = table[[*FACT_COLUMNS, "verdict"]].assign(source_row=np.arange(len(table)))
        self._table = add_covered_facts(model.graph, model.predictor.schema, statements)
        rows = zip(list_facts(self._table), self._table["verdict"], self._table["source_row"], strict=True)
        self.verdicts = {fact: EffectiveVerdict(verdict, sources[row]) for fact, verdict, row in rows}

    def find_violations(self, accepted_facts: list[Fact]) -> list[Violation]:
        """Return the laws that each of `accepted_facts` breaks, given the graph and all other verdicts."""
        schema = self.model.predictor.schema
        violations = []
        for labels in accepted_facts:
            fact = self.model.graph.encode_facts(pd.DataFrame([labels], columns=FACT_COLUMNS))
            laws = [law for law in schema if law.holds and law.relation == labels[1]]
            if not laws or (fact < 0).any():
                continue
            index = self._index_other_facts(fact[0])
            violations += [
                Violation(law, _find_other_values(index, law, fact))
                for law in laws
                if find_conflicts(index, (law,), fact)[0] >= 0
            ]
        return violations

    def _index_other_facts(self, fact: IntArray) -> GraphIndex:
        """Index the facts of the relation of `fact` [3] as they are after the verdicts, without `fact` itself."""
        index = self.model.predictor.reasoner.index
        judged_facts = index.graph.encode_facts(self._table)
        is_relevant = (judged_facts >= 0).all(axis=1) & (judged_facts[:, 1] == fact[1])
        stored_facts = index.graph.facts[index.get_rows(fact[1])]
        is_judged = np.isin(pack_pairs(*stored_facts[:, ::2].T), pack_pairs(*judged_facts[is_relevant, ::2].T))
        is_accepted = is_relevant & (self._table["verdict"] == "accepted").to_numpy()
        facts = np.concatenate([stored_facts[~is_judged], judged_facts[is_accepted]])
        return index.with_facts(facts[(facts != fact).any(axis=1)])


def list_facts(table: pd.DataFrame) -> list[Fact]:
    return list(zip(*(table[name].tolist() for name in FACT_COLUMNS), strict=True))


def _find_other_values(index: GraphIndex, law: Law, fact: IntArray) -> IntArray:
    facts = index.graph.facts
    if law.law_type not in CARDINALITY_LAW_TYPES:
        return facts[:0]
    has_same_key = index.find_cardinality_keys(law, facts[:, ::2]) == index.find_cardinality_keys(law, fact[:, ::2])
    return np.asarray(facts[has_same_key][:MAX_CONFLICTING_FACTS])
