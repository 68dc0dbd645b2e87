"""A schema is a tuple of laws. It refers to relations and types by label, so it stays valid when ids change."""

from typing import Literal

from pydantic import PositiveInt

from factpath.core.options import Options

type LawType = Literal[
    "symmetric",
    "inverse_of",
    "equivalent_to",
    "transitive",
    "acyclic",
    "single_valued",
    "max_values",
    "domain",
    "range",
]
type Schema = tuple[Law, ...]

PAIR_LAW_TYPES = ("inverse_of", "equivalent_to")
RESTATEMENT_TYPES = ("symmetric", *PAIR_LAW_TYPES)
CARDINALITY_LAW_TYPES = ("single_valued", "max_values")
ENDPOINT_LAW_TYPES = ("domain", "range")


class Law(Options):
    """One property of `relation`. Only a law whose `holds` is True can set a probability to 1 or 0.

    `support` and `exceptions` count facts, or two-step paths for transitivity, or entities for a cardinality.
    """

    relation: str
    law_type: LawType
    holds: bool | Literal["likely"] = True
    other_relation: str = ""  # for `PAIR_LAW_TYPES`
    # For `CARDINALITY_LAW_TYPES`: among the facts from `head_type` to `tail_type`, each `per` has at most `count`.
    per: Literal["head", "tail"] = "head"
    head_type: str = ""
    tail_type: str = ""
    count: PositiveInt = 1
    types: tuple[str, ...] = ()  # for `ENDPOINT_LAW_TYPES`: the endpoint has at least one of them
    source: Literal["inferred", "name", "ontology", "user"] = "inferred"
    support: int = 0
    exceptions: int = 0

    @property
    def is_certain(self) -> bool:
        return self.holds is True

    @property
    def key(self) -> tuple[object, ...]:
        """What the law states, without its status. A pair of relations has one key in either order."""
        relations = frozenset([self.relation, self.other_relation])
        return self.law_type, relations, self.per, self.head_type, self.tail_type, self.count, self.types

    def format_statement(self) -> str:
        """Return the law in words, such as `at most 1 head of type country per tail of type airport`."""
        if self.law_type in PAIR_LAW_TYPES:
            return f"{self.law_type.replace('_', ' ')} {self.other_relation}"
        if self.law_type in ENDPOINT_LAW_TYPES:
            return f"{self.law_type} {' or '.join(self.types)}"
        if self.law_type not in CARDINALITY_LAW_TYPES:
            return self.law_type
        value_endpoint = "tail" if self.per == "head" else "head"
        suffixes = {"head": self.head_type, "tail": self.tail_type}
        suffixes = {endpoint: name and f" of type {name}" for endpoint, name in suffixes.items()}
        values = f"{self.count} {value_endpoint}{'s' * (self.count > 1)}{suffixes[value_endpoint]}"
        return f"at most {values} per {self.per}{suffixes[self.per]}"
