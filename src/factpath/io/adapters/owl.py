"""The projection of an OWL ontology's RDF triples onto edges between named classes and individuals."""

from collections import defaultdict
from collections.abc import Iterator

from factpath.graph.graph import RDF_TYPE

_OWL = "http://www.w3.org/2002/07/owl#"
_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_SUBCLASS_OF = "http://www.w3.org/2000/01/rdf-schema#subClassOf"
# Characteristics such as owl:TransitiveProperty are absent: they stay facts, from which the schema takes its laws.
DECLARATION_TYPES = {
    _OWL + name
    for name in (
        "Ontology Class NamedIndividual ObjectProperty DatatypeProperty AnnotationProperty Restriction Axiom "
        "Annotation AllDisjointClasses AllDisjointProperties AllDifferent NegativePropertyAssertion"
    ).split()
}
_CLASS_RELATIONS = {_SUBCLASS_OF: _SUBCLASS_OF, _OWL + "equivalentClass": _SUBCLASS_OF, RDF_TYPE: RDF_TYPE}
_FILLER_RELATIONS = (_OWL + "someValuesFrom", _OWL + "hasValue")
_LIST_RELATIONS = (_RDF + "first", _RDF + "rest")
_EXPRESSION_RELATIONS = {
    _OWL + name
    for name in (
        "onProperty intersectionOf unionOf complementOf oneOf members distinctMembers withRestrictions onDatatype "
        "inverseOf propertyChainAxiom disjointUnionOf hasKey"
    ).split()
}
_MAX_CONJUNCTS = 1000  # bounds the work on an expression that many classes share

Fact = tuple[str, str, str]
Expressions = dict[str, dict[str, str]]  # the object of each predicate, by blank node


def project_ontology(facts: list[Fact]) -> Iterator[tuple[int, Fact]]:
    """Yield each resulting fact with the index of the triple that it comes from.

    `C subClassOf (P some D)` becomes `C P D`, also inside an intersection. Declarations, the ontology's header, and
    other anonymous class expressions and axioms yield nothing.
    """
    expressions = _collect_expressions(facts)
    ontologies = {head for head, relation, tail in facts if relation == RDF_TYPE and tail == _OWL + "Ontology"}
    for index, fact in enumerate(facts):
        head, relation, tail = fact
        if head in expressions or head in ontologies:
            continue
        if tail in expressions:
            if relation in _CLASS_RELATIONS:
                for edge in _iter_implied_edges(tail, _CLASS_RELATIONS[relation], expressions):
                    yield index, (head, *edge)
        elif relation not in (RDF_TYPE, _SUBCLASS_OF) or (tail not in DECLARATION_TYPES and tail != _OWL + "Thing"):
            yield index, fact


def _collect_expressions(facts: list[Fact]) -> Expressions:
    """Return the blank nodes that encode OWL's syntax. Anonymous individuals and their lists are data."""
    properties: Expressions = defaultdict(dict)
    pending_nodes = []
    for head, relation, tail in facts:
        if head.startswith("_:"):
            properties[head][relation] = tail
            if relation in _EXPRESSION_RELATIONS or (relation == RDF_TYPE and tail in DECLARATION_TYPES):
                pending_nodes.append(head)
        if relation in _EXPRESSION_RELATIONS:
            pending_nodes.append(tail)
    expressions: Expressions = {}
    while pending_nodes:
        node = pending_nodes.pop()
        if node in properties and node not in expressions:
            expressions[node] = properties[node]
            pending_nodes += [properties[node].get(relation, "") for relation in _LIST_RELATIONS]
    return expressions


def _iter_implied_edges(root: str, class_relation: str, expressions: Expressions) -> Iterator[tuple[str, str]]:
    """Yield the relation and tail of each conjunct of `root` that is a named class or an existential restriction."""
    nodes = [root]
    for node in nodes:
        if len(nodes) > _MAX_CONJUNCTS:
            return
        if node not in expressions:
            if node not in (_RDF + "nil", _OWL + "Thing") and not node.startswith("_:"):
                yield class_relation, node
            continue
        expression = expressions[node]
        nodes += [expression[name] for name in (_OWL + "intersectionOf", *_LIST_RELATIONS) if name in expression]
        relation = expression.get(_OWL + "onProperty", "_:")
        for filler in filter(None, map(expression.get, _FILLER_RELATIONS)):
            if not relation.startswith("_:") and not filler.startswith("_:") and filler != _OWL + "Thing":
                yield relation, filler
