"""The bodies of requests and responses, with their limits."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from factpath.store.verdicts import Verdict

MAX_ROWS = 1000
MAX_TOP_K = 1000
MAX_RESULTS = 20_000
MAX_LABEL_LENGTH = 2000
QUALIFIER_DESCRIPTION = "If another entity has the same name: the type or the neighbors that distinguish this one"

Label = Annotated[
    str, Field(min_length=1, max_length=MAX_LABEL_LENGTH, description="An identifier or unambiguous name")
]
TopK = Annotated[int, Field(ge=1, le=MAX_TOP_K)]


def define_optional_field(description: str) -> Any:
    """Return a response field that is omitted if it is None."""
    return Field(None, description=description, exclude_if=lambda value: value is None)


class RequestBody(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Triple(RequestBody):
    head: Label
    relation: Label
    tail: Label


class Query(RequestBody):
    """Give either the head or the tail."""

    head: Label | None = None
    relation: Label
    tail: Label | None = None


class RankingRequest(RequestBody):
    top: TopK = 10
    known: bool = Field(False, description="Include the facts that the graph has")
    candidates: Annotated[list[Label], Field(max_length=10 * MAX_ROWS)] | None = None


class PredictRequest(RankingRequest):
    """Give either the head or the tail. `examples`, pairs of a head and a tail, define a new relation."""

    head: Label | None = None
    relation: Label | None = None
    tail: Label | None = None
    examples: Annotated[list[tuple[Label, Label]], Field(max_length=MAX_ROWS)] | None = None
    reasons: bool = True


class PredictManyRequest(RankingRequest):
    queries: list[Query] = Field(min_length=1, max_length=MAX_ROWS)
    reasons: bool = False


class ScoreRequest(RequestBody):
    facts: list[Triple] = Field(max_length=MAX_ROWS)


class ExplainRequest(Triple):
    top: TopK = 10
    against: bool = Field(False, description="Include the evidence against the fact")


class SearchRequest(RequestBody):
    words: str = Field(min_length=1, max_length=MAX_LABEL_LENGTH)
    top: TopK = 10


class VerdictRequest(Triple):
    verdict: Verdict | None = Field(description="null withdraws the verdict")


class Problem(BaseModel):
    detail: str


class Health(BaseModel):
    status: Literal["ok", "degraded"] = "ok"
    detail: str | None = Field(default=None, description="What is unavailable, if the status is degraded")


class About(BaseModel):
    name: str
    facts: int
    entities: int
    relations: int
    probability: str = Field(description="What the probabilities mean")
    notes: list[str]
    run_id: str = Field(description="Changes when a run or an update replaces the model or the lists")


class Identifiers(BaseModel):
    head: str
    relation: str
    tail: str


class Fact(Identifiers):
    head_name: str
    tail_name: str
    head_qualifier: str | None = define_optional_field(QUALIFIER_DESCRIPTION)
    tail_qualifier: str | None = define_optional_field(QUALIFIER_DESCRIPTION)
    verdict: Verdict | None
    covered_by: Identifiers | None = define_optional_field("The mirror or copy on which `verdict` was recorded")
    absent: list[Literal["head", "relation", "tail"]] | None = define_optional_field(
        "The labels of a judged fact that the graph no longer has"
    )


class Violation(BaseModel):
    relation: str
    law: str
    is_certain: bool
    conflicts_with: list[Fact] = Field(description="Some known or accepted facts that give another value")


class VerdictResult(Fact):
    covered: list[Fact] = Field(description="The other facts whose verdicts changed with it: its mirror and copies")
    violations: list[Violation] = Field(description="The laws that an accepted fact breaks. It is stored regardless.")


class Estimate(BaseModel):
    probability: float | None = Field(description="null if `status` is uncalibrated; the order of the rows still holds")
    status: Literal["uncalibrated"] | None = define_optional_field(
        "Present with `examples`, or if the run did not hold out the relation"
    )

    @model_validator(mode="after")
    def set_status(self) -> Self:
        self.status = "uncalibrated" if self.probability is None else None
        return self


class Prediction(Estimate, Fact):
    score: float | None = define_optional_field("With `examples`, the uncalibrated value that orders the answers")
    reasons: str | None = None


class BatchPrediction(Prediction):
    query: int


class Scored(Fact):
    probability: float | None
    status: Literal["new", "known", "uncalibrated", "unknown_head", "unknown_relation", "unknown_tail"]
    classifier_probability: float | None = define_optional_field(
        "The triple classifier's output, if the model was trained with false facts"
    )


class Suspect(Fact):
    suspicion: float
    instead: str
    violation: str = Field(default="", description="The law of the schema that the fact violates, if any")
    against: str = Field("", description="The evidence against the fact")


class Judged(Fact):
    probability: float | None = Field(description="The model's probability when the verdict was recorded")
    time: str


class Reason(BaseModel):
    kind: Literal["against", "path", "rule", "passage"]
    weight: float | None
    text: str
    facts: list[tuple[str, str, str]]
    names: dict[str, str] = Field(description="The names of the entities in `facts`")
    document: str
    marks: list[tuple[int, int]] = Field(description="The mentions in a passage's text, in code points")


class Explanation(Scored):
    reasons: list[Reason]


class Passage(BaseModel):
    document: str
    title: str
    text: str
    score: float


class Name(BaseModel):
    id: str
    name: str
    type: str
    qualifier: str | None = define_optional_field(QUALIFIER_DESCRIPTION)


class Slot(BaseModel):
    relation: str
    side: Literal["head", "tail"] = Field(description="The entity's position in the query")
    known: int


class Entity(Name):
    description: str
    degree: int = Field(description="The number of its facts, of which `known` has the first `top`")
    known: list[Fact]
    predicted: list[Prediction]
    relations: list[Slot]
