"""Sixty model-written questions on Monarch, air-routes and Hetionet, with answers computed from the raw files.

They were written before the parser, which was never tuned on them. Nothing here imports Factpath.
"""

import tarfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pandas as pd


class Question(NamedTuple):
    kind: str
    text: str
    expected: set[str] | bool | float | str | None  # identifiers, yes or no, a value, or None if it must be declined


class RawGraph(NamedTuple):
    facts: pd.DataFrame  # head, relation, tail
    nodes: pd.DataFrame  # indexed by identifier, with at least `name` and `type`

    def find_entity(self, name: str, entity_type: str) -> set[str]:
        matches = set(self.nodes.index[self.nodes["name"] == name]) & self.get_entities(entity_type)
        if len(matches) != 1:
            raise ValueError(f"Expected one {entity_type} named {name!r}, found {len(matches)}.")
        return matches

    def get_entities(self, entity_type: str) -> set[str]:
        return set(self.nodes.index[self.nodes["type"].str.split("|").map(lambda types: entity_type in types)])

    def get_tails(self, heads: Iterable[str], relation: str) -> set[str]:
        return set(self.facts.loc[self.facts["head"].isin(heads) & (self.facts["relation"] == relation), "tail"])

    def get_heads(self, relation: str, tails: Iterable[str]) -> set[str]:
        return set(self.facts.loc[self.facts["tail"].isin(tails) & (self.facts["relation"] == relation), "head"])

    def count_facts(self, relation: str, endpoint: str) -> pd.Series:
        return self.facts.loc[self.facts["relation"] == relation, endpoint].value_counts()

    def get_values(self, entities: Iterable[str], column: str) -> pd.Series:
        return self.nodes.loc[sorted(entities), column]


def select_maxima(values: pd.Series) -> set[str]:
    return set(values.index[values == values.max()])


def read_monarch(directory: Path) -> RawGraph:
    with tarfile.open(directory / "monarch-kgx/eds_marfan_kg.tar.gz") as archive:
        edges = pd.read_csv(archive.extractfile("eds_marfan_kg_edges.tsv"), sep="\t", dtype=str)
        nodes = pd.read_csv(archive.extractfile("eds_marfan_kg_nodes.tsv"), sep="\t", dtype=str, index_col="id")
    relations = edges["predicate"].str.removeprefix("biolink:")
    facts = pd.DataFrame({"head": edges["subject"], "relation": relations, "tail": edges["object"]})
    return RawGraph(facts.drop_duplicates(), nodes.assign(type=nodes["category"].str.replace("biolink:", "")))


def read_air_routes(directory: Path) -> RawGraph:
    options = {"dtype": {"~id": str, "~from": str, "~to": str}, "keep_default_na": False, "na_values": [""]}
    edges = pd.read_csv(directory / "air-routes/air-routes-latest-edges.csv", **options)
    nodes = pd.read_csv(directory / "air-routes/air-routes-latest-nodes.csv", **options).set_index("~id")
    nodes = nodes.rename(columns=lambda column: column.partition(":")[0])
    facts = edges.rename(columns={"~from": "head", "~label": "relation", "~to": "tail"})
    return RawGraph(facts, nodes.assign(name=nodes["code"]))


def read_hetionet(directory: Path) -> RawGraph:
    facts = pd.read_csv(
        directory / "hetionet-5k/edges-5k.sif.gz", sep="\t", header=0, names=["head", "relation", "tail"]
    )
    nodes = pd.read_csv(directory / "hetionet-5k/nodes.tsv.gz", sep="\t", index_col="id", keep_default_na=False)
    return RawGraph(facts, nodes.rename(columns={"kind": "type"}))


def create_monarch_questions(directory: Path) -> list[Question]:
    graph = read_monarch(directory)
    genes = graph.get_entities("Gene")
    marfan = graph.find_entity("Marfan syndrome", "Disease")
    vascular_type = graph.find_entity("Ehlers-Danlos syndrome, vascular type", "Disease")
    hypermobility_type = graph.find_entity("Ehlers-Danlos syndrome, hypermobility type", "Disease")
    dermatosparaxis_type = graph.find_entity("Ehlers-Danlos syndrome, dermatosparaxis type", "Disease")
    marfan_phenotypes = graph.get_tails(marfan, "has_phenotype")
    recessive = graph.find_entity("Autosomal recessive inheritance", "NamedThing")

    def find_diseases_with(phenotype: str) -> set[str]:
        return graph.get_heads("has_phenotype", graph.find_entity(phenotype, "PhenotypicFeature"))

    def find_diseases_caused_by(gene: str) -> set[str]:
        return graph.get_tails(graph.find_entity(gene, "Gene"), "causes")

    rows = [
        ("simple", "What gene causes Marfan syndrome?", graph.get_heads("causes", marfan) & genes),
        ("simple", "diseases with blue sclerae", find_diseases_with("Blue sclerae")),
        ("simple", "How is Marfan syndrome inherited?", graph.get_tails(marfan, "has_mode_of_inheritance")),
        (
            "simple",
            "List the phenotypes of Ehlers-Danlos syndrome, dermatosparaxis type.",
            graph.get_tails(dermatosparaxis_type, "has_phenotype"),
        ),
        (
            "chain",
            "What phenotypes are seen in the diseases caused by PLOD1?",
            graph.get_tails(find_diseases_caused_by("PLOD1"), "has_phenotype"),
        ),
        (
            "chain",
            "Which genes cause a disease with autosomal recessive inheritance?",
            graph.get_heads("causes", graph.get_heads("has_mode_of_inheritance", recessive)) & genes,
        ),
        (
            "and",
            "Which diseases have both scoliosis and myopia?",
            find_diseases_with("Scoliosis") & find_diseases_with("Myopia"),
        ),
        (
            "and",
            "What phenotypes does Marfan syndrome share with Ehlers-Danlos syndrome, vascular type?",
            marfan_phenotypes & graph.get_tails(vascular_type, "has_phenotype"),
        ),
        (
            "or",
            "Show me the diseases caused by COL5A1 or COL5A2",
            find_diseases_caused_by("COL5A1") | find_diseases_caused_by("COL5A2"),
        ),
        (
            "not",
            "Which diseases have joint hypermobility but not hyperextensible skin?",
            find_diseases_with("Joint hypermobility") - find_diseases_with("Hyperextensible skin"),
        ),
        (
            "count",
            "How many phenotypes does Ehlers-Danlos syndrome, hypermobility type have?",
            len(graph.get_tails(hypermobility_type, "has_phenotype")),
        ),
        (
            "superlative",
            "Which disease has the most phenotypes?",
            select_maxima(graph.count_facts("has_phenotype", "head")),
        ),
        (
            "attribute",
            "What is the full name of TNXB?",
            graph.get_values(graph.find_entity("TNXB", "Gene"), "full_name").item(),
        ),
        ("yes/no", "Does COL3A1 cause Marfan syndrome?", marfan <= find_diseases_caused_by("COL3A1")),
        ("yes/no", "Is arachnodactyly a feature of Marfan syndrome?", marfan <= find_diseases_with("Arachnodactyly")),
        ("Chinese", "COL1A2会导致哪些疾病？", find_diseases_caused_by("COL1A2")),
        ("Chinese", "Marfan syndrome有多少种表型？", len(marfan_phenotypes)),
        ("unanswerable", "What is the life expectancy of people with Marfan syndrome?", None),
        ("unanswerable", "Which chromosome is FBN1 on?", None),
        ("unanswerable", "Who discovered Ehlers-Danlos syndrome?", None),
    ]
    return [Question(*row) for row in rows]


def create_air_routes_questions(directory: Path) -> list[Question]:
    graph = read_air_routes(directory)

    def find_airport(code: str) -> set[str]:
        return graph.find_entity(code, "airport")

    def find_destinations(code: str) -> set[str]:
        return graph.get_tails(find_airport(code), "route")

    def find_airports_in(country_code: str) -> set[str]:
        return graph.get_tails(graph.find_entity(country_code, "country"), "contains")

    def find_countries(airports: set[str]) -> set[str]:
        return graph.get_heads("contains", airports) & graph.get_entities("country")

    european_airports = graph.get_tails(graph.find_entity("EU", "continent"), "contains")
    runway_counts = graph.get_values(graph.get_entities("airport"), "runways")
    rows = [
        ("simple", "Which airports have a direct flight from AUS?", find_destinations("AUS")),
        ("simple", "airports in Portugal", find_airports_in("PT")),
        (
            "simple",
            "What continent is NBO in?",
            graph.get_heads("contains", find_airport("NBO")) & graph.get_entities("continent"),
        ),
        ("chain", "Which countries can I fly to from WLG?", find_countries(find_destinations("WLG"))),
        (
            "and",
            "Which airports in Japan have a route to SFO?",
            find_airports_in("JP") & graph.get_heads("route", find_airport("SFO")),
        ),
        ("or", "List all airports in Estonia or Latvia.", find_airports_in("EE") | find_airports_in("LV")),
        (
            "not",
            "Which airports with a route from KEF are not in Europe?",
            find_destinations("KEF") - european_airports,
        ),
        ("count", "How many airports does Canada have?", len(find_airports_in("CA"))),
        (
            "sum",
            "What's the total number of runways of the airports in Ireland?",
            graph.get_values(find_airports_in("IE"), "runways").sum(),
        ),
        (
            "superlative",
            "Which airport in Peru has the highest elevation?",
            select_maxima(graph.get_values(find_airports_in("PE"), "elev")),
        ),
        (
            "superlative",
            "Which country has the most airports?",
            select_maxima(
                graph.count_facts("contains", "head").loc[
                    lambda counts: counts.index.isin(graph.get_entities("country"))
                ]
            ),
        ),
        ("comparison", "Which airports have more than 5 runways?", set(runway_counts.index[runway_counts > 5])),
        ("attribute", "How many runways does ORD have?", graph.get_values(find_airport("ORD"), "runways").item()),
        ("attribute", "What is the ICAO code for CDG?", graph.get_values(find_airport("CDG"), "icao").item()),
        ("yes/no", "Is there a route from LHR to JFK?", find_airport("JFK") <= find_destinations("LHR")),
        ("Chinese", "从LXA可以直飞哪些机场？", find_destinations("LXA")),
        ("Chinese", "PEK有几条跑道？", graph.get_values(find_airport("PEK"), "runways").item()),
        ("unanswerable", "Which airlines fly from JFK to LAX?", None),
        ("unanswerable", "What is the cheapest flight from SYD?", None),
        ("unanswerable", "How many passengers does ATL handle per year?", None),
    ]
    return [Question(*row) for row in rows]


def create_hetionet_questions(directory: Path) -> list[Question]:
    graph = read_hetionet(directory)

    def find_disease(name: str) -> set[str]:
        return graph.find_entity(name, "Disease")

    def find_compound(name: str) -> set[str]:
        return graph.find_entity(name, "Compound")

    def find_treatments(disease: str) -> set[str]:
        return graph.get_heads("CtD", find_disease(disease))

    def find_diseases_with(symptom: str) -> set[str]:
        return graph.get_heads("DpS", graph.find_entity(symptom, "Symptom"))

    benzodiazepines = graph.get_tails(graph.find_entity("Benzodiazepines", "Pharmacologic Class"), "PCiC")
    methotrexate_indications = graph.get_tails(find_compound("Methotrexate"), "CtD")
    treatment_counts = graph.count_facts("CtD", "tail")
    rows = [
        ("simple", "What drugs treat asthma?", find_treatments("asthma")),
        ("simple", "side effects of citalopram", graph.get_tails(find_compound("Citalopram"), "CcSE")),
        ("simple", "Which genes does Dasatinib bind to?", graph.get_tails(find_compound("Dasatinib"), "CbG")),
        ("simple", "What are the symptoms of gout?", graph.get_tails(find_disease("gout"), "DpS")),
        (
            "chain",
            "Which pharmacologic classes include a compound that treats glaucoma?",
            graph.get_heads("PCiC", find_treatments("glaucoma")),
        ),
        ("chain", "What diseases are palliated by benzodiazepines?", graph.get_tails(benzodiazepines, "CpD")),
        (
            "and",
            "Which compounds treat both hypertension and coronary artery disease?",
            find_treatments("hypertension") & find_treatments("coronary artery disease"),
        ),
        (
            "and",
            "Find diseases that present with fever and vomiting",
            find_diseases_with("Fever") & find_diseases_with("Vomiting"),
        ),
        (
            "or",
            "Which compounds are used to treat psoriasis or Crohn's disease?",
            find_treatments("psoriasis") | find_treatments("Crohn's disease"),
        ),
        (
            "not",
            "Which diseases does methotrexate treat that doxorubicin doesn't?",
            methotrexate_indications - graph.get_tails(find_compound("Doxorubicin"), "CtD"),
        ),
        ("count", "How many genes are associated with obesity?", len(graph.get_tails(find_disease("obesity"), "DaG"))),
        ("superlative", "Which compound treats the most diseases?", select_maxima(graph.count_facts("CtD", "head"))),
        (
            "comparison",
            "Which diseases are treated by more than 30 compounds?",
            set(treatment_counts.index[treatment_counts > 30]),
        ),
        (
            "yes/no",
            "Does metformin treat type 2 diabetes mellitus?",
            find_compound("Metformin") <= find_treatments("type 2 diabetes mellitus"),
        ),
        ("yes/no", "Is warfarin a treatment for asthma?", find_compound("Warfarin") <= find_treatments("asthma")),
        ("Chinese", "哪些药物可以治疗breast cancer？", find_treatments("breast cancer")),
        ("Chinese", "Prednisone能治疗多少种疾病？", len(graph.get_tails(find_compound("Prednisone"), "CtD"))),
        ("unanswerable", "What is the recommended dose of ibuprofen?", None),
        ("unanswerable", "Which company manufactures Sunitinib?", None),
        ("unanswerable", "Which drugs for hypertension were approved after 2010?", None),
    ]
    return [Question(*row) for row in rows]


QUESTION_FACTORIES = {
    "monarch": create_monarch_questions,
    "air-routes": create_air_routes_questions,
    "hetionet": create_hetionet_questions,
}
