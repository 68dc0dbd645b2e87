"""The RDF predicates that state an entity's name, synonyms and description."""

_RDFS = "http://www.w3.org/2000/01/rdf-schema#"
_SKOS = "http://www.w3.org/2004/02/skos/core#"
_OBO = "http://www.geneontology.org/formats/oboInOwl#"
_SCHEMA = ("http://schema.org/", "https://schema.org/")
_DUBLIN_CORE = ("http://purl.org/dc/terms/", "http://purl.org/dc/elements/1.1/")
_PREDICATES_BY_FIELD = {
    "name": [
        _RDFS + "label",
        _SKOS + "prefLabel",
        "http://xmlns.com/foaf/0.1/name",
        "http://rdf.freebase.com/ns/type.object.name",
    ]
    + [prefix + "name" for prefix in _SCHEMA]
    + [prefix + "title" for prefix in _DUBLIN_CORE],
    "synonyms": [_SKOS + "altLabel", _SKOS + "hiddenLabel", _OBO + "hasExactSynonym", _OBO + "hasRelatedSynonym"]
    + [prefix + "alternateName" for prefix in _SCHEMA],
    "description": [_RDFS + "comment", _SKOS + "definition", "http://purl.obolibrary.org/obo/IAO_0000115"]
    + [prefix + "description" for prefix in _SCHEMA + _DUBLIN_CORE],
}
FIELD_BY_PREDICATE = {iri: field for field, iris in _PREDICATES_BY_FIELD.items() for iri in iris}
