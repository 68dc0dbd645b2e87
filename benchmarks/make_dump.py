"""Generate a Freebase-format dump of films and people: python benchmarks/make_dump.py LINES FILE.gz

As in the real dump, lines are grouped by subject, and most of them are types, keys and names in many languages.
"""

import random
import sys
from collections.abc import Iterator
from itertools import islice

from xopen import xopen

NS = "http://rdf.freebase.com/ns/"
LANGUAGES = ["en", "zh", "fr", "de", "es", "ru", "ja"]
LINES_PER_FILM = 78
FILM_TYPE, PERSON_TYPE, ROLE_TYPE = range(3)


def make_mid(type_id: int, index: int) -> str:
    """Return the IRI of a pseudorandom Freebase machine identifier."""
    digits = ""
    hash_value = (index * 4 + type_id) * 2654435761 % 2**32
    while hash_value:
        hash_value, digit = divmod(hash_value, 32)
        digits += "0123456789bcdfghjklmnpqrstvwxyz_"[digit]
    return f"<{NS}m.0{digits}>"


def generate_topic_properties(subject: str, topic_type: str, rng: random.Random) -> Iterator[tuple[str, str]]:
    name = " ".join("".join(rng.choices("aeioubdklmnrst", k=6)).title() for _ in range(2))
    for language in LANGUAGES[: rng.randint(1, 7)]:
        yield f"<{NS}type.object.name>", f'"{name}"@{language}'
        yield "<http://www.w3.org/2000/01/rdf-schema#label>", f'"{name}"@{language}'
    for type_name in (topic_type, "common.topic", "base.type_ontology.non_agent"):
        yield f"<{NS}type.object.type>", f"<{NS}{type_name}>"
        yield "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>", f"<{NS}{type_name}>"
    for language in LANGUAGES[: rng.randint(1, 4)]:
        yield f"<{NS}type.object.key>", f'"/wikipedia/{language}_id/{rng.randrange(10**8)}"'
        yield f"<{NS}common.topic.topic_equivalent_webpage>", f"<http://{language}.wikipedia.org/wiki/{name[:6]}>"
    yield f"<{NS}common.topic.description>", f'"{name} is known as \\"{name[:6]}\\".\\nIt is made up."@en'
    yield f"<{NS}common.topic.notable_for>", subject.replace("/m.0", "/g.125")


def generate_lines(film_count: int, rng: random.Random) -> Iterator[str]:
    for film_index in range(2 * film_count):
        film = make_mid(FILM_TYPE, film_index)
        person = make_mid(PERSON_TYPE, film_index)
        roles = [make_mid(ROLE_TYPE, 4 * film_index + role_index) for role_index in range(4)]
        properties_by_subject = {
            film: [
                *generate_topic_properties(film, "film.film", rng),
                (f"<{NS}film.film.directed_by>", person),
                (
                    f"<{NS}film.film.initial_release_date>",
                    f'"{rng.randint(1920, 2014)}"^^<http://www.w3.org/2001/XMLSchema#gYear>',
                ),
                *((f"<{NS}film.film.starring>", role) for role in roles),
            ],
            person: [
                *generate_topic_properties(person, "people.person", rng),
                (f"<{NS}film.director.film>", film),
                (f"<{NS}people.person.parents>", make_mid(PERSON_TYPE, rng.randrange(film_count))),
            ],
        }
        for role in roles:
            properties_by_subject[role] = [
                (f"<{NS}type.object.type>", f"<{NS}film.performance>"),
                ("<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>", f"<{NS}film.performance>"),
                (f"<{NS}film.performance.film>", film),
                (f"<{NS}film.performance.actor>", make_mid(PERSON_TYPE, int(film_count * rng.random() ** 3))),
            ]
        for subject, properties in properties_by_subject.items():
            yield from (f"{subject}\t{predicate}\t{value}\t.\n" for predicate, value in properties)


if __name__ == "__main__":
    line_count = int(sys.argv[1])
    with xopen(sys.argv[2], "wt", compresslevel=6) as dump:
        dump.writelines(islice(generate_lines(max(line_count // LINES_PER_FILM, 1), random.Random(0)), line_count))
