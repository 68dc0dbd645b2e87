import pytest
from corpora import write_table_directory
from graphs import DEFAULT_PARAMETERS

from factpath.io.dumps.subsets import SubsetOptions, extract_subset

ENTITY = "http://www.wikidata.org/entity/"
LABEL = "http://www.w3.org/2000/01/rdf-schema#label"
WIKIDATA = f"""<{ENTITY}Q1> <http://www.wikidata.org/prop/direct/P19> <{ENTITY}Q2> .
<{ENTITY}Q1> <{LABEL}> "Ada Lovelace"@mul .
<{ENTITY}Q1> <{LABEL}> "埃达"@zh .
<{ENTITY}Q1> <http://www.w3.org/2004/02/skos/core#altLabel> "Ada Byron"@mul .
<{ENTITY}Q2> <{LABEL}> "Londinium"@mul .
<{ENTITY}Q2> <{LABEL}> "London"@en-gb .
"""


@pytest.mark.parametrize(
    ("languages", "expected"),
    [
        (["en", "zh"], [["Ada Lovelace", "Ada Byron|埃达"], ["London", "Londinium"]]),
        (["zh", "en", "mul"], [["埃达", "Ada Byron|Ada Lovelace"], ["London", "Londinium"]]),
    ],
)
def test_mul_labels_and_aliases_are_kept(tmp_path, languages, expected):
    dump = tmp_path / "dump.nt"
    dump.write_bytes(WIKIDATA.encode())
    options = SubsetOptions(**DEFAULT_PARAMETERS["freebase"] | {"languages": languages, "least_degree": 0})
    nodes = write_table_directory(tmp_path / "subset", extract_subset([dump], options, tmp_path)).read_table("nodes")
    assert nodes.sort_values("id")[["name", "synonyms"]].to_numpy().tolist() == expected
