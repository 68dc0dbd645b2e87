"""Results as lines for a terminal."""

import math
import re
import sys
import textwrap
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

_CONTROL_CHARACTER_PATTERN = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_COMPARISON_METRICS = [
    "map", "mrr", "hits_at_1", "hits_at_3", "accuracy",
    "micro_all", "micro_seen", "micro_unseen", "macro_unseen", "seen_rate",
]  # fmt: skip


def replace_control_characters(line: str) -> str:
    """Replace control characters with spaces, so that a label cannot inject terminal escape sequences."""
    return _CONTROL_CHARACTER_PATTERN.sub(" ", line)


def print_lines(lines: list[str]) -> None:
    """Print lines, with an escape for any character that the terminal's encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    print(
        "\n".join(map(replace_control_characters, lines)).encode(encoding, "backslashreplace").decode(encoding),
        flush=True,
    )


def format_facts(facts: pd.DataFrame, *, max_paths: int) -> list[str]:
    """Format each fact with its probability, its first `max_paths` paths and its first passage."""
    headings = [f"{fact.head_name} -[{fact.relation}]-> {fact.tail_name}" for fact in facts.itertuples()]
    return _format_rows_with_reasons(facts, headings, max_paths=max_paths)


def format_answers(answers: pd.DataFrame) -> list[str]:
    headings = [f"{answer.answer_name} ({answer.origin})" for answer in answers.itertuples()]
    return _format_rows_with_reasons(answers, headings, max_paths=2)


def _format_rows_with_reasons(rows: pd.DataFrame, headings: list[str], *, max_paths: int) -> list[str]:
    # Imports torch, which `factpath inspect` does not need.
    from factpath.completion.explanation.reasons import OPENING_QUOTE, SEPARATOR

    lines = []
    for row, heading in zip(rows.itertuples(), headings, strict=True):
        reasons = row.reasons.split(SEPARATOR)
        paths = [reason for reason in reasons if not reason.startswith(OPENING_QUOTE)]
        passages = [reason for reason in reasons if reason.startswith(OPENING_QUOTE)]
        lines.append(f"  {_format_probability(row.probability):>5}  {heading}")
        lines += [f"           {reason}" for reason in paths[:max_paths] + passages[:1]]
    return lines


def format_scores(facts: pd.DataFrame) -> list[str]:
    """Format `facts`, which have the columns of `Model.score`, `head_name` and `tail_name`."""
    columns = [name for name in ("probability", "classifier_probability") if name in facts]
    rows = [
        "".join(f"{_format_probability(getattr(fact, name)):>{len(name)}}  " for name in columns)
        + f"{fact.status:16}  {fact.head_name} -[{fact.relation}]-> {fact.tail_name}"
        for fact in facts.itertuples()
    ]
    return ["  ".join([*columns, f"{'status':16}", "fact"]), *rows]


def _format_probability(probability: float) -> str:
    return "" if math.isnan(probability) else f"{probability:.3f}"


def format_reasons(reasons: pd.DataFrame) -> list[str]:
    if reasons.empty:
        return ["No path, rule or passage supports this fact."]
    lines = ["weight  kind     reason"]
    for reason in reasons.itertuples():
        citation = f" [{reason.document}]" if reason.kind == "passage" else ""
        lines.append(f"{reason.weight:6.3f}  {reason.kind:7}  {reason.text}{citation}")
    return lines


def format_passages(passages: pd.DataFrame) -> list[str]:
    lines = []
    for passage in passages.itertuples():
        heading = f"{passage.title}  [{passage.document}]" if passage.title else passage.document
        lines.append(f"  {passage.score:6.2f}  {heading}")
        lines += textwrap.wrap(passage.text, 110, initial_indent=" " * 10, subsequent_indent=" " * 10, max_lines=4)
    return lines or ["No passage has any of these words."]


def format_counts(counts: dict[str, float]) -> list[str]:
    """Format metrics such as `corpus.passages`, with one line for each key prefix."""
    groups: dict[str, list[str]] = {}
    for key, value in counts.items():
        group, _, name = key.rpartition(".")
        formatted_value = f"{value:,.0f}" if value == int(value) else f"{value:.3f}"
        groups.setdefault(group, []).append(f"{name.replace('_', ' ')} {formatted_value}")
    return [f"{group}: {', '.join(entries)}" for group, entries in groups.items() if group != "splits"]


def format_run_summary(facts: pd.DataFrame, metrics: dict[str, float], model_metadata: dict[str, Any]) -> list[str]:
    """Format the test metrics and a sample of the most probable `facts` that covers several relations."""
    lines = list(model_metadata["notes"])
    if "test.full.mrr" in metrics:
        lines.append(
            f"Test MRR {metrics['test.full.mrr']:.3f} ({metrics['test.full.mrr_low']:.3f} to "
            f"{metrics['test.full.mrr_high']:.3f}) on {metrics['test.tail.count']} held-out facts; popularity "
            f"gets {metrics['popularity.test.full.mrr']:.3f} and a random order {metrics['random.test.full.mrr']:.4f}."
        )
    if uncalibrated_count := len(model_metadata["relations_with_few_held_out_facts"]):
        lines.append(
            f"{uncalibrated_count} of {len(model_metadata['relations'])} relations have too few held-out facts "
            "to check their probabilities."
        )
    if facts.empty:
        return [*lines, "", "No missing facts were found."]
    # Take two facts per relation in round-robin order. Those below half the highest probability come last.
    ranked_facts = facts.assign(
        round_index=facts.groupby("relation").cumcount() // 2,
        is_improbable=facts["probability"] < facts["probability"].max() / 2,
    )
    sample = ranked_facts.sort_values(["is_improbable", "round_index"], kind="stable")[:6].sort_index()
    return [
        *lines,
        "",
        f"Some of the likeliest of {len(facts)} missing facts, each with a reason:",
        *format_facts(sample, max_paths=1),
    ]


def format_comparison(means: pd.DataFrame) -> list[str]:
    """Format one table of the models' test metrics for each protocol, best model first."""
    rows = means[(means["relation"] == "") & (means["part"] == "test") & ~means["protocol"].isin(["head", "tail"])]
    lines = []
    for protocol, protocol_rows in rows.groupby("protocol", sort=False):
        table = protocol_rows.pivot(index="model", columns="metric", values="value").filter(_COMPARISON_METRICS)
        table = table.sort_values(table.columns[0], ascending=False).rename_axis(index=None, columns=f"test.{protocol}")
        lines += ["", *table.to_string(float_format="{:.3f}".format).splitlines()]
    return lines[1:] or ["No test metric could be measured: no test pair is true."]
