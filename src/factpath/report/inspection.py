"""The output of `factpath inspect`: a graph's summary as terminal lines."""

from typing import Any


def format_graph_summary(summary: dict[str, Any]) -> list[str]:
    """Format the counts, then each relation with an example fact, which reveals a wrong column order."""
    lines = [f"{summary['facts']} facts, {summary['entities']} entities, {summary['relations']} relations"]
    optional_counts = ("repeats", "false_facts", "named_entities", "typed_entities")
    lines += [f"{key.replace('_', ' ')}: {summary[key]}" for key in optional_counts if summary[key]]
    if summary["given_splits"]["train"] < summary["facts"]:
        lines.append("given splits: " + ", ".join(f"{count} {name}" for name, count in summary["given_splits"].items()))
    for table in summary["tables"]:
        lines += ["", *_format_table_summary(table)]
    for table in summary["node_tables"]:
        roles = ", ".join(f"{role} = {name}" for name, role in table["roles"].items())
        lines += ["", f"{table['file']}: {table['rows']} nodes", f"  {roles}", *_format_skipped_columns(table)]
    lines += _format_attributes(summary["attributes"])
    lines += ["", "    facts  example"]
    for row in sorted(summary["by_relation"], key=lambda row: -row["facts"]):
        notes = f"  ({', '.join(row['notes'])})" if row["notes"] else ""
        lines.append(f"{row['facts']:9}  {row['example'][0]} -[{row['relation']}]-> {row['example'][1]}{notes}")
    return lines + _format_case_variants(summary["case_variants"]) + _format_redundant_relations(summary)


def _format_table_summary(table: dict[str, Any]) -> list[str]:
    columns = ", ".join(f"{field.replace('_', ' ')} = {name}" for field, name in table["columns"].items())
    return [
        f"{table['file']}: {table['format']}, {table['rows']} rows{'' if table['header'] else ', no header'}",
        f"  {columns}",
        *_format_skipped_columns(table),
        *(f"  {head} -[{relation}]-> {tail}" for head, relation, tail in table["first_rows"]),
    ]


def _format_skipped_columns(table: dict[str, Any]) -> list[str]:
    return [f"  {name} is not read: {reason}" for name, reason in table["skipped_columns"].items()]


def _format_attributes(attributes: list[dict[str, Any]]) -> list[str]:
    lines = []
    for heading, is_used in (("Attributes that are used:", True), ("Attributes that are stored, but not used:", False)):
        if rows := [row for row in attributes if row["is_used"] == is_used]:
            lines += ["", heading]
        for row in rows:
            details = ", ".join(filter(None, [row["type"], row["format"], row["unit"]]))
            lines.append(f"  {row['source']} {row['name']} ({details})" + (f": {row['note']}" if row["note"] else ""))
    return lines


def _format_case_variants(variants: dict[str, Any]) -> list[str]:
    lines = []
    for label_type, collisions in variants.items():
        if collisions["groups"]:
            lines += [
                "",
                f"Some {label_type} differ only in letter case, and are kept apart (groups: {collisions['groups']}):",
            ]
            lines += [f"  {' | '.join(group)}" for group in collisions["examples"][:5]]
    return lines


def _format_redundant_relations(summary: dict[str, Any]) -> list[str]:
    if not summary["twins"]:
        return []
    has_predefined_splits = summary["given_splits"]["train"] < summary["facts"]
    lines = [
        "",
        "Warning: some relations are redundant. That inflates the metrics wherever a held-out fact has its duplicate",
        "in training. "
        + (
            "Given splits are not corrected for it."
            if has_predefined_splits
            else "Factpath's own split keeps duplicates together."
        ),
    ]
    for pair in summary["twins"]:
        first, second = pair["relations"]
        description = "the inverse" if pair["kind"] == "inverse" else "a copy"
        lines.append(f"  {second} is {description} of {first} in {pair['share']:.0%} of its facts")
    return lines
