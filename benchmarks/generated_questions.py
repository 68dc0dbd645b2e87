"""Questions about the bundled sample, from model-written templates.

They supply what the public sets lack: yes/no, negation, coordination, and questions that the graph cannot answer.
"""

import random
from collections.abc import Callable, Iterator

from factpath.graph.graph import Graph
from factpath.questions.supervision import TrainingQuestion

UNANSWERABLE_TEMPLATES = """
    What sea borders {country}?; Which rivers are in {country}?; Who is the mayor of {city}?
    What is the GDP of {country}?; What is the area of {country}?; Which airports are in {city}?
    Which countries export to {country}?; Which countries invaded {country}?; When was {city} founded?
    What is the oldest city in {country}?; What is the highest mountain in {country}?
    How far is {city} from {town}?
    How many islands does {country} have?; Which cities in {country} have a port?
    Which coastal cities are in {country}?
    What is the religion of {country}?; Who is the president of the capital of {country}?; Is {city} safe?
    Which landlocked countries border {country}?; What was the former currency of {country}?; Is {city} near {town}?
    Which countries trade with {country}?; How many tourists visit {city}?; What is the climate of {city}?
    Which provinces are in {country}?; Does {country} have a king?; What is the national anthem of {country}?
    Which countries banned the {currency}?; What is the exchange rate of the {currency}?; Who invented {language}?
    Which universities teach {language}?; What is the richest country in {continent}?; Which lakes are in {continent}?
    Which dialects of {language} are there?; What is the population density of {country}?; Who governs {country}?
    What is the second largest city in {country}?; Which countries are allies of {country}?; How old is {city}?
    What is the population of Zembla?; Which countries border Ruritania?; Which countries recognize {country}?
    Which cities are north of {city}?; What is the postal code of {city}?; Which country colonized {country}?
    {country}的总统是谁？; {country}有哪些河流？; {city}的市长是谁？; {country}的面积是多少？; 哪些国家向{country}出口？
    {country}最高的山是什么？; {city}有哪些机场？; {country}有多少个岛屿？
    {city}的天气怎么样？; 哪些国家入侵过{country}？
    {country}的宗教是什么？; {country}有哪些沿海城市？; 哪个海与{country}相邻？; {city}是什么时候建立的？
    {country}的国歌是什么？; {country}有哪些省？; {country}的经济如何？
    {city}有哪些大学？; 哪些国家是{country}的盟友？
"""


class SampleFacts:
    def __init__(self, graph: Graph) -> None:
        self.facts = graph.decode_facts(graph.facts)
        self.nodes = graph.nodes
        self.populations = graph.attributes.nodes["population"].astype(float)

    def follow_relation(self, entities: set[str], relation: str) -> set[str]:
        """A leading `~` inverts `relation`."""
        source, target = ("tail", "head") if relation.startswith("~") else ("head", "tail")
        is_match = self.facts[source].isin(entities) & (self.facts["relation"] == relation.lstrip("~"))
        return set(self.facts.loc[is_match, target])

    def list_members(self, type_name: str) -> set[str]:
        return set(self.nodes.index[self.nodes["type"] == type_name])


def generate_questions(graph: Graph) -> Iterator[TrainingQuestion]:
    facts = SampleFacts(graph)
    rng = random.Random(0)
    for template in filter(None, map(str.strip, UNANSWERABLE_TEMPLATES.replace("\n", ";").split(";"))):
        yield TrainingQuestion(_fill_template(template, _sample_slots(facts, rng), facts), None)
    for templates, compute_answer in _list_templates(facts).items():
        for template in templates.split("; "):
            slots = _sample_slots(facts, rng)
            while (answer := compute_answer(**{name: {entity} for name, entity in slots.items()})) == set():
                slots = _sample_slots(facts, rng)
            if isinstance(answer, bool):
                answer = "yes" if answer else "no"
            answers = frozenset(answer if isinstance(answer, set) else [str(answer)])
            yield TrainingQuestion(_fill_template(template, slots, facts), answers)


def _sample_slots(facts: SampleFacts, rng: random.Random) -> dict[str, str]:
    """Return related entities with unique English and Chinese names. `city` is in `country` half of the time."""
    nodes = facts.nodes
    usable = set(nodes.index[~nodes["name"].duplicated(keep=False) & nodes["synonyms"].str.contains("^[一-鿿]+$")])
    while True:
        country = {rng.choice(sorted(facts.list_members("country") & usable))}
        neighbors = facts.follow_relation(country, "borders")
        choices = {
            "country": country,
            "neighbor": neighbors,
            "other": facts.follow_relation(neighbors, "borders") - country,
            "city": facts.follow_relation(rng.choice([country, neighbors]), "~in country"),
            "town": facts.list_members("city"),
            "currency": facts.follow_relation(country | neighbors, "uses currency"),
            "language": facts.follow_relation(country | neighbors, "speaks"),
            "continent": facts.follow_relation(country, "in continent"),
        }
        if all(entities & usable for entities in choices.values()):
            return {name: rng.choice(sorted(entities & usable)) for name, entities in choices.items()}


def _fill_template(template: str, slots: dict[str, str], facts: SampleFacts) -> str:
    column = facts.nodes["name" if template.isascii() else "synonyms"]
    return template.format(**{name: column[entity] for name, entity in slots.items()})


def _list_templates(facts: SampleFacts) -> dict[str, Callable[..., object]]:
    """Return the paraphrases of each question, with the function that computes its answer from the slots."""
    follow = facts.follow_relation
    countries = facts.list_members("country")

    def select_largest(entities: set[str], sign: int = 1) -> set[str]:
        return {max(sorted(entities), key=lambda entity: sign * facts.populations[entity])} if entities else set()

    def get_population(entities: set[str]) -> int:
        return int(facts.populations[list(entities)].sum())

    return {
        "Is {city} the capital of {country}?; Is the capital of {country} {city}?; {city}是{country}的首都吗？": (
            lambda city, country, **_: city <= follow(country, "has capital")
        ),
        "Is {city} in {country}?; Is {city} located in {country}?; "
        "Is {city} a city in {country}?; {city}在{country}吗？": (
            lambda city, country, **_: country <= follow(city, "in country")
        ),
        "Does {country} border {other}?; Is {other} a neighbour of {country}?; {country}与{other}接壤吗？": (
            lambda country, other, **_: other <= follow(country, "borders")
        ),
        "Does {country} use the {currency}?; "
        "Is the {currency} the currency of {country}?; {country}使用{currency}吗？": (
            lambda country, currency, **_: currency <= follow(country, "uses currency")
        ),
        "Is {language} spoken in {country}?; Do people in {country} speak {language}?; {country}说{language}吗？": (
            lambda country, language, **_: language <= follow(country, "speaks")
        ),
        "Is {city} larger than {town}?; Does {city} have more inhabitants than {town}?; {city}比{town}大吗？": (
            lambda city, town, **_: get_population(city) > get_population(town)
        ),
        "Which countries do not use the {currency}?; List the countries that don't use the {currency}.; "
        "哪些国家不使用{currency}？": lambda currency, **_: countries - follow(currency, "~uses currency"),
        "Which countries in {continent} do not border {country}?; {continent}有哪些国家不与{country}接壤？": (
            lambda continent, country, **_: (
                (countries & follow(continent, "~in continent")) - follow(country, "~borders")
            )
        ),
        "Which countries border {country} and use the {currency}?; Which neighbours of {country} use the {currency}?; "
        "哪些国家与{country}接壤并且使用{currency}？": (
            lambda country, currency, **_: follow(country, "~borders") & follow(currency, "~uses currency")
        ),
        "Which countries border both {country} and {other}?; 哪些国家与{country}和{other}都接壤？": (
            lambda country, other, **_: follow(country, "~borders") & follow(other, "~borders")
        ),
        "Which cities are in {country} or {neighbor}?; 哪些城市在{country}或{neighbor}？": (
            lambda country, neighbor, **_: follow(country | neighbor, "~in country")
        ),
        "How many countries are in {continent}?; Count the countries of {continent}.; {continent}有多少个国家？": (
            lambda continent, **_: len(countries & follow(continent, "~in continent"))
        ),
        "How many neighbours does {country} have?; How many countries border {country}?; {country}有几个邻国？": (
            lambda country, **_: len(follow(country, "borders"))
        ),
        "Which countries are in {continent}?; Name the nations of {continent}.; {continent}有哪些国家？": (
            lambda continent, **_: countries & follow(continent, "~in continent")
        ),
        "What is the largest city in {country}?; Which city in {country} has the most inhabitants?; "
        "What is {country}'s most populous city?; {country}最大的城市是哪个？; {country}人口最多的城市是什么？": (
            lambda country, **_: select_largest(follow(country, "~in country"))
        ),
        "Which neighbour of {country} has the smallest population?; 与{country}接壤的国家中哪个人口最少？": (
            lambda country, **_: select_largest(follow(country, "borders"), -1)
        ),
        "What is the population of {city}?; How many people live in {city}?; How big is {city}?; {city}有多少人？; "
        "{city}的人口是多少？": lambda city, **_: get_population(city),
        "What is the total population of the countries that border {country}?; 与{country}接壤的国家的总人口是多少？": (
            lambda country, **_: get_population(follow(country, "~borders"))
        ),
        "Which cities in {country} have more than 2 million inhabitants?; {country}有哪些城市的人口超过200万？": (
            lambda country, **_: {city for city in follow(country, "~in country") if get_population({city}) > 2e6}
        ),
        "What are the capitals of the countries that border the country that {city} is in?; "
        "{city}所在国家的邻国的首都是什么？": (
            lambda city, **_: follow(follow(follow(city, "in country"), "borders"), "has capital")
        ),
        "Which countries have the same currency as {country}?; Which other countries use the currency of {country}?": (
            lambda country, **_: follow(follow(country, "uses currency"), "~uses currency") - country
        ),
    }
