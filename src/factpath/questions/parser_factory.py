"""The parsers of one graph: one for each sentence encoder, over shared indexes."""

from functools import cache, cached_property

from factpath.graph.attributes.listing import AttributeReader
from factpath.graph.graph import Graph
from factpath.names.tokens import CJK_RUN_PATTERN
from factpath.questions.logic.graph_index import GraphIndex
from factpath.questions.parsing.matching import SchemaMatcher
from factpath.questions.parsing.name_linking import NameLinker
from factpath.questions.parsing.parser import Parse, SemanticParser
from factpath.questions.vocabulary import Vocabulary
from factpath.training.encoders import MULTILINGUAL_ENCODER, CachedEncoder, select_encoder


class ParserFactory:
    def __init__(self, graph: Graph, attribute_reader: AttributeReader, *, encoder_name: str | None = None) -> None:
        self.index = GraphIndex(graph, attribute_reader)
        self.name_linker = NameLinker(self.index)
        self._encoder_name = encoder_name
        self._get_matcher = cache(lambda name: SchemaMatcher(self.index, CachedEncoder(name)))
        self.set_vocabulary(Vocabulary())

    def set_vocabulary(self, vocabulary: Vocabulary) -> None:
        self._get_parser = cache(lambda name: SemanticParser(self._get_matcher(name), self.name_linker, vocabulary))

    def get_parser(self, question: str) -> SemanticParser:
        """Return the parser whose encoder suits the language of `question`."""
        is_chinese = CJK_RUN_PATTERN.search(question)
        return self._get_parser(self._encoder_name or (MULTILINGUAL_ENCODER if is_chinese else self._default_encoder))

    def parse_question(self, question: str) -> Parse:
        return self.get_parser(question).parse_question(question)

    @cached_property
    def _default_encoder(self) -> str:
        return select_encoder(self.index.graph.names, self.index.graph.relations)
