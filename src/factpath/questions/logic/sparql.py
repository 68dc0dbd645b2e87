"""Translation of a logical form to SPARQL over the RDF view of its graph."""

from itertools import count

from factpath.query import terms
from factpath.questions.logic import forms
from factpath.questions.logic.forms import Form, Measure, Query
from factpath.questions.logic.graph_index import GraphIndex

ANSWER_VARIABLE = "?answer"

type Lines = list[str]


def compile_query(query: Query, index: GraphIndex) -> str:
    """Return a query that selects `?answer`, or an ASK."""
    compiler = _Compiler(index)
    match query:
        case forms.Exists(base):
            lines = _format_group("ASK", compiler.compile_form(base, "?x"))
        case forms.Count(base):
            header = f"SELECT (COUNT(DISTINCT ?x) AS {ANSWER_VARIABLE}) WHERE"
            lines = _format_group(header, compiler.compile_form(base, "?x"))
        case forms.Aggregate(function, base, step):
            members = _format_subquery("DISTINCT ?x", compiler.compile_form(base, "?x"))
            pattern, number = compiler.compile_measure(members, "?x", Measure((step,)))
            lines = _format_group(f"SELECT ({function}({number}) AS {ANSWER_VARIABLE}) WHERE", pattern)
        case _:
            header = f"SELECT DISTINCT {ANSWER_VARIABLE} WHERE"
            lines = _format_group(header, compiler.compile_form(query, ANSWER_VARIABLE))
    return "\n".join(lines)


def format_node(node: int, index: GraphIndex) -> str:
    text = index.get_identifier(node)
    if node < index.entity_count:
        return terms.format_entity(text)
    return terms.format_value({"true": True, "false": False}.get(text.lower(), text))


class _Compiler:
    def __init__(self, index: GraphIndex) -> None:
        self.index = index
        self._variable_numbers = count(1)

    def compile_form(self, form: Form, variable: str) -> Lines:
        """Return a pattern that binds `variable` to the nodes of `form`."""
        match form:
            case forms.Nodes(ids):
                return [f"VALUES {variable} {{ {' '.join(format_node(node, self.index) for node in ids)} }}"]
            case forms.Members(type_id):
                node_type = self.index.types[type_id]
                if node_type.label:
                    return [f"{variable} a {terms.format_iri(node_type.label)} ."]
                path = "|".join("^" * (step & 1) + self._format_property(step) for step in node_type.steps)
                return [f"{variable} {path} {self._create_variable('x')} ."]
            case forms.Having(step):
                return [self._format_triple(variable, step, self._create_variable("x"))]
            case forms.Join(step, forms.Nodes((node,))):
                return [self._format_triple(format_node(node, self.index), step, variable)]
            case forms.Join(step, source):
                source_variable = self._create_variable("x")
                return [
                    *self.compile_form(source, source_variable),
                    self._format_triple(source_variable, step, variable),
                ]
            case forms.And(left, right):
                return [*self.compile_form(left, variable), *self.compile_form(right, variable)]
            case forms.Or(left, right):
                first, second = (_format_group("", self.compile_form(branch, variable)) for branch in (left, right))
                return [*first[:-1], "} UNION {", *second[1:]]
            case forms.Minus(base, forms.Nodes(ids)):
                excluded = ", ".join(format_node(node, self.index) for node in ids)
                return [*self.compile_form(base, variable), f"FILTER({variable} NOT IN ({excluded}))"]
            case forms.Minus(base, excluded_form):
                base_pattern = self.compile_form(base, variable)
                return [*base_pattern, *_format_group("MINUS", self.compile_form(excluded_form, variable))]
            case forms.Compare():
                return self._compile_comparison(form, variable)
            case forms.Extreme():
                return self._compile_extreme(form, variable)

    def compile_measure(self, pattern: Lines, variable: str, measure: Measure) -> tuple[Lines, str]:
        """Extend `pattern`, which binds `variable`. Return it with the expression of the measure."""
        path = []
        end = variable
        for step in measure.steps:
            start, end = end, self._create_variable("x" if measure.counted else "n")
            path.append(self._format_triple(start, step, end))
        if measure.counted:
            number = self._create_variable("n")
            is_implied = measure.counted == forms.Having(measure.steps[-1] ^ 1)
            optional = _format_group("OPTIONAL", path + ([] if is_implied else self.compile_form(measure.counted, end)))
            selection = f"{variable} (COUNT(DISTINCT {end}) AS {number})"
            return _format_subquery(selection, pattern + optional, f" GROUP BY {variable}"), number
        property_ids = [measure.steps[-1] // 2] if measure.steps else range(len(self.index.properties))
        if any(self.index.properties[property_id].has_iri_values for property_id in property_ids):
            number = f'xsd:integer(STRAFTER(STR({end}), "{terms.BASE_IRI}"))'
            return pattern + path, number if measure.steps else f"IF(isIRI({end}), {number}, {end})"
        return pattern + path, end

    def _compile_comparison(self, form: forms.Compare, variable: str) -> Lines:
        pattern, number = self.compile_measure(self.compile_form(form.base, variable), variable, form.measure)
        if not isinstance(form.reference, tuple):
            subquery, bound = self._compile_bound(form.reference, form.measure, is_maximum=">" in form.operator)
            return [*subquery, *pattern, f"FILTER({number} {form.operator} {bound})"]
        if not form.measure.counted and self.index.properties[form.measure.steps[-1] // 2].is_date:
            number = f"YEAR({number})"
        constants = [f"{value:.15g}" for value in sorted(form.reference)]
        if form.operator == "between":
            condition = f"{number} >= {constants[0]} && {number} <= {constants[-1]}"
        else:
            condition = " || ".join(f"{number} {form.operator} {constant}" for constant in constants)
        return [*pattern, f"FILTER({condition})"]

    def _compile_extreme(self, form: forms.Extreme, variable: str) -> Lines:
        pattern, number = self.compile_measure(self.compile_form(form.base, variable), variable, form.measure)
        if form.limit > 1:
            order = f"DESC(MAX({number}))" if form.is_maximum else f"ASC(MIN({number}))"
            return _format_subquery(variable, pattern, f" GROUP BY {variable} ORDER BY {order} LIMIT {form.limit}")
        subquery, bound = self._compile_bound(form.base, form.measure, is_maximum=form.is_maximum)
        return [*subquery, *pattern, f"FILTER({number} = {bound})"]

    def _compile_bound(self, form: Form, measure: Measure, *, is_maximum: bool) -> tuple[Lines, str]:
        variable = self._create_variable("x")
        pattern, number = self.compile_measure(self.compile_form(form, variable), variable, measure)
        bound = self._create_variable("max" if is_maximum else "min")
        return _format_subquery(f"({'MAX' if is_maximum else 'MIN'}({number}) AS {bound})", pattern), bound

    def _create_variable(self, prefix: str) -> str:
        return f"?{prefix}{next(self._variable_numbers)}"

    def _format_property(self, step: int) -> str:
        return terms.format_iri(self.index.properties[step // 2].label)

    def _format_triple(self, start: str, step: int, end: str) -> str:
        head, tail = (end, start) if step & 1 else (start, end)
        return f"{head} {self._format_property(step)} {tail} ."


def _format_group(header: str, lines: Lines) -> Lines:
    return [f"{header} {{".lstrip(), *(f"  {line}" for line in lines), "}"]


def _format_subquery(selection: str, lines: Lines, modifiers: str = "") -> Lines:
    return [*_format_group(f"{{ SELECT {selection} WHERE", lines)[:-1], f"}}{modifiers} }}"]
