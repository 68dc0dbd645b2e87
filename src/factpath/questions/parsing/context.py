"""What the rules of the grammar need to know while one question is parsed."""

from dataclasses import dataclass

from factpath.core.arrays import FloatArray
from factpath.questions.language import words
from factpath.questions.logic.execution import Executor
from factpath.questions.logic.forms import Form
from factpath.questions.logic.graph_index import GraphIndex
from factpath.questions.parsing.bridges import BridgeFinder
from factpath.questions.parsing.items import Features, Item
from factpath.questions.parsing.matching import SchemaMatcher
from factpath.questions.parsing.sentence import Sentence

_KIND_SAMPLE_SIZE = 2000


@dataclass(frozen=True)
class Context:
    sentence: Sentence
    index: GraphIndex
    matcher: SchemaMatcher
    executor: Executor
    bridge_finder: BridgeFinder
    strengths: dict[int, FloatArray]  # [labels] for each token that may name a label

    def is_empty(self, form: Form) -> bool:
        return not len(self.executor.find_nodes(form))

    def compute_emptiness(self, form: Form, *operands: Item) -> Features:
        """Return a feature if `form` is empty although its operands are not. It may have predicted members."""
        is_emptied = self.is_empty(form) and not any(self.is_empty(operand.form) for operand in operands)
        return (("empty_phrase", 1.0),) if is_emptied else ()

    def refine_kinds(self, form: Form, kinds: int) -> int:
        """Return `kinds`. If the graph is untyped, add those that the members of `form` have."""
        if self.index.declared_kind_count or kinds.bit_count() == 1:
            return kinds
        nodes = self.executor.find_nodes(form)[:_KIND_SAMPLE_SIZE]
        return kinds & self.index.get_kinds(nodes) or kinds

    def is_interrogative(self, item: Item) -> bool:
        return self.sentence.tokens[item.head.start].text in words.INTERROGATIVES

    def has_focus(self, item: Item) -> bool:
        return any(position in item.head for position in self.sentence.focus)
