"""The laws that OWL and RDFS statements declare, and those that a relation's name suggests."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from factpath.core.arrays import IntArray
from factpath.graph.graph import Graph
from factpath.graph.schema.laws import Law, LawType

_NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "owl": "http://www.w3.org/2002/07/owl#",
}
_FIELDS_BY_PROPERTY_CLASS: dict[str, dict[str, Any]] = {
    "owl:SymmetricProperty": {"law_type": "symmetric"},
    "owl:TransitiveProperty": {"law_type": "transitive"},
    "owl:FunctionalProperty": {"law_type": "single_valued"},
    "owl:InverseFunctionalProperty": {"law_type": "single_valued", "per": "tail"},
}
_STRICT_PROPERTY_CLASSES = ("owl:AsymmetricProperty", "owl:IrreflexiveProperty")
_PAIR_TYPES: dict[str, LawType] = {"owl:inverseOf": "inverse_of", "owl:equivalentProperty": "equivalent_to"}
_ENDPOINT_LAW_TYPES: dict[str, LawType] = {"rdfs:domain": "domain", "rdfs:range": "range"}
_UNIVERSAL_CLASSES = ("owl:Thing", "rdfs:Resource", "rdfs:Literal")
_BUILT_IN_LAWS: dict[str, tuple[LawType, ...]] = {
    "rdfs:subClassOf": ("transitive",),
    "rdfs:subPropertyOf": ("transitive",),
    "owl:sameAs": ("symmetric", "transitive"),
    "owl:equivalentClass": ("symmetric", "transitive"),
    "owl:disjointWith": ("symmetric",),
}

# These match a whole local name, in lower case and without separators.
_TRANSITIVE_NAME = re.compile(
    r"(?:is|has)?a?(?:(?:sub|super)(?:class|type|property|set)|hyp(?:er|o)nym|ancestor|descendant)(?:of)?"
    r"|isa|(?:isa?)?kindof|(?:broader|narrower)transitive|p279|子类|父类|上位词|下位词"
)
# A part of a part, or a place in a place, is not always one: a country can lie in two continents.
_CONTAINMENT_NAME = re.compile(
    r"(?:is)?(?:partof|locatedin|containedin|within|subcategoryof|subregionof|subdivisionof)"
    r"|has(?:part|subcategory)|contains|(?:has)?(?:broader|narrower)(?:than)?|(?:part)?(?:mero|holo)nym|p361|p527|p131"
)
_LINEAGE_NAME = re.compile(
    r"(?:is|has)?(?:parent|child|father|mother)(?:of)?|parent(?:taxon|class|category)|direct(?:sub|super)class(?:of)?"
)


def suggest_hierarchy_laws(relation: str) -> list[Law]:
    """Return the laws of a hierarchy if `relation` is named like one. The caller must check its shape."""
    name = re.sub(r"[\W_]", "", re.split(r"[#/:]", relation)[-1]).lower()
    acyclic = Law(relation=relation, law_type="acyclic", source="name")
    if _TRANSITIVE_NAME.fullmatch(name):
        return [Law(relation=relation, law_type="transitive", source="name"), acyclic]
    if _CONTAINMENT_NAME.fullmatch(name):
        return [Law(relation=relation, law_type="transitive", holds="likely", source="name"), acyclic]
    return [acyclic] if _LINEAGE_NAME.fullmatch(name) else []


def find_ontology_laws(graph: Graph) -> list[Law]:
    """Return the laws that the graph's own OWL and RDFS facts state about its relations."""
    laws = [
        Law(relation=label, law_type=law_type)
        for label in graph.relations
        for law_type in _BUILT_IN_LAWS.get(_compact_iri(label), ())
    ]
    classes = {(relation, _compact_iri(name)) for relation, name in _iter_relation_statements(graph, "rdf:type")}
    for relation, class_name in sorted(classes):
        if class_name in _FIELDS_BY_PROPERTY_CLASS:
            laws.append(Law(relation=relation, **_FIELDS_BY_PROPERTY_CLASS[class_name]))
        elif class_name in _STRICT_PROPERTY_CLASSES and (relation, "owl:TransitiveProperty") in classes:
            laws.append(Law(relation=relation, law_type="acyclic"))
    for predicate, law_type in _PAIR_TYPES.items():
        for relation, other_relation in _iter_relation_statements(graph, predicate):
            if other_relation == relation and law_type == "inverse_of":
                laws.append(Law(relation=relation, law_type="symmetric"))
            elif other_relation != relation and other_relation in graph.relations:
                laws.append(Law(relation=relation, law_type=law_type, other_relation=other_relation))
    for predicate, law_type in _ENDPOINT_LAW_TYPES.items():
        laws += [
            Law(relation=relation, law_type=law_type, types=(class_name,))
            for relation, class_name in _iter_relation_statements(graph, predicate)
            if _compact_iri(class_name) not in _UNIVERSAL_CLASSES and not class_name.startswith("_:")
        ]
    return list({law.key: law.model_copy(update={"source": "ontology"}) for law in laws}.values())


def select_pairs(graph: Graph, predicate: str) -> IntArray:
    """Return the heads and tails [n, 2] of `predicate`, such as `rdfs:domain`, written in full or with its prefix."""
    prefix, name = predicate.split(":")
    is_predicate = graph.relations.isin([predicate, _NAMESPACES[prefix] + name])
    return graph.facts[is_predicate[graph.facts[:, 1]]][:, ::2] if is_predicate.any() else np.zeros((0, 2), np.int64)


def _iter_relation_statements(graph: Graph, predicate: str) -> Iterator[tuple[str, str]]:
    """Yield the head and tail labels of the facts of `predicate` whose head is also a relation of the graph."""
    pairs = select_pairs(graph, predicate)
    for head, tail in pairs[np.isin(pairs[:, 0], graph.entities.get_indexer(graph.relations))]:
        yield graph.entities[head], graph.entities[tail]


def _compact_iri(label: str) -> str:
    for prefix, namespace in _NAMESPACES.items():
        if label.startswith(namespace):
            return f"{prefix}:{label.removeprefix(namespace)}"
    return label
