import pandas as pd

from factpath.questions.detectors.subjects import SubjectLinker


def test_longest_name_ranks_first_and_dictionary_words_are_not_corrected():
    names = pd.DataFrame({"subject": [0, 1, 2, 2, 3], "name": ["New York", "York", "Mali", "马里", "York"]})
    linker = SubjectLinker(names)

    def link_entities(question):
        return [mention.entities.tolist() for mention in linker.find_mentions(question, {"mail"}.__contains__, {})]

    assert link_entities("Where is new_york?") == [[0], [1, 3]]
    assert link_entities("馬里在哪里") == link_entities("Where is Malli?") == [[2]]
    assert link_entities("Where is my mail?") == []
