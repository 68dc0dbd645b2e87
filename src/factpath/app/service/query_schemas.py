"""The bodies of the requests and responses for questions and queries."""

from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel, Field

from factpath.app.service.schemas import (
    MAX_LABEL_LENGTH,
    QUALIFIER_DESCRIPTION,
    Estimate,
    Fact,
    RequestBody,
    TopK,
    define_optional_field,
)


class AskRequest(RequestBody):
    question: str = Field(min_length=1, max_length=MAX_LABEL_LENGTH)


class QueryRequest(RequestBody):
    sparql: str = Field(min_length=1, description="A SELECT or ASK query")
    top: TopK = Field(100, description="The maximum number of predicted rows")
    predicted: bool = True


class ProofStep(Fact):
    status: Literal["known", "entailed", "predicted", "absent"] = Field(description="`absent` is under a negation")
    probability: float | None = Field(description="The probability that the fact is true")


class Value(BaseModel):
    value: str | bool | int | float | datetime | date = Field(description="An identifier, or a literal's value")
    name: str
    is_entity: bool
    qualifier: str | None = define_optional_field(QUALIFIER_DESCRIPTION)


class QueryRow(BaseModel):
    values: list[Value | None] = Field(description="One for each variable, or null where it is unbound")
    probability: float | None
    origin: Literal["graph", "predicted"]
    proof: list[ProofStep]


class QueryResponse(BaseModel):
    variables: list[str]
    is_ask: bool = Field(description="If true, the only value is `yes` or `no`")
    rows: list[QueryRow]
    known_row_count: int = Field(description="The number of rows that the graph gives, of which `rows` has 1,000")
    expected_count: float | None = Field(description="For a COUNT, its expected value in the completed graph")
    notes: list[str] = Field(description="Unknown terms, and what limited the prediction")


class Answer(Estimate):
    answer: str = Field(description="An identifier, a number or other value as text, `yes` or `no`")
    answer_name: str
    answer_qualifier: str | None = define_optional_field(QUALIFIER_DESCRIPTION)
    is_entity: bool
    origin: Literal["graph", "predicted"]
    reasons: str
    fact: Fact | None = Field(description="The step that was predicted, or else the last one. null without a proof.")
    proof: list[ProofStep]


class Reading(BaseModel):
    reading: str
    sparql: str
    confidence: float


class Answers(BaseModel):
    reading: str = Field(description="The question as it was understood, or why it was declined")
    sparql: str = Field(description="The query that was run")
    kind: Literal["entities", "value", "count", "boolean", ""] = Field(description="Empty if `is_declined`")
    is_declined: bool
    confidence: float | None = Field(description="The probability that the reading is right")
    unknown_words: list[str]
    alternatives: list[Reading] = Field(description="Other readings. To select one, send its `sparql` to /query.")
    notes: list[str] = Field(description="What limited the prediction")
    answers: list[Answer]
