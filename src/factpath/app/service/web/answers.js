const MAX_PREDICTED_ROWS = 50;
const ORIGIN_LABELS = {graph: "known", predicted: "predicted"};
const ORIGIN_COLUMN = defineColumn("Origin", "source", "status", (row) => createTag(row.source));

const createDisclosure = (summary, content) =>
  createElement("details", null, createElement("summary", null, summary), content);

const renderValue = (value) =>
  value && [value.is_entity ? createEntityLink(value.value, value.name) : value.name, createQualifier(value.qualifier)];

const renderHeadline = (text, ...details) =>
  createElement("p.headline", null, createElement("b", null, text), " ", createElement("span.note", null, details));

function renderCount({rows: [{values}], expected_count}) {
  const expectedText = expected_count?.toLocaleString("en", {maximumFractionDigits: expected_count < 100 ? 1 : 0});
  return createElement(
    "div.count",
    null,
    renderHeadline(formatCount(Number(values[0].value)), "in the graph"),
    expectedText && renderHeadline(expectedText, "expected, with the facts that the graph is probably missing"),
  );
}

async function renderBoolean(view, {rows: [row]}) {
  const isYes = row.values[0].value === "yes";
  const source = !isYes ? "The graph has no such facts" : row.origin === "graph" ? "Known" : "Predicted, not known";
  const proof = row.proof.length > 0 && (await renderProof(view, row));
  const hasEstimate = row.probability != null && row.probability < 1;
  return [
    renderHeadline(isYes ? "Yes" : "No", source, hasEstimate && `: ${formatPercent(row.probability)} likely to be right`),
    isYes ? proof : proof && createDisclosure("What would make it true", proof),
  ];
}

/** Defines a column that tells rows apart whose proofs pass through different entities of one name, if any do. */
function defineNamesakeColumns(rows) {
  const listNamesakes = ({proof, values}) => {
    const endpoints = proof.flatMap((fact) =>
      ["head", "tail"].map((side) => ({value: fact[side], name: fact[`${side}_name`], qualifier: fact[`${side}_qualifier`]})),
    );
    return endpoints.filter(({value, qualifier}) => qualifier && !values.some((other) => other?.value === value));
  };
  const namesakesByName = Map.groupBy(rows.flatMap(listNamesakes), ({name}) => name);
  const isAmbiguous = (name) => namesakesByName.get(name).some(({value}, _, [first]) => value !== first.value);
  const ambiguousNames = new Set([...namesakesByName.keys()].filter(isAmbiguous));
  const renderCell = (row) => {
    const namesake = listNamesakes(row).find(({name}) => ambiguousNames.has(name));
    return namesake && renderValue({...namesake, is_entity: true});
  };
  return ambiguousNames.size ? [defineColumn("For", "namesake", "entity", renderCell)] : [];
}

function renderRows(view, {variables, rows, known_row_count}) {
  if (!rows.length) return createElement("p", null, "The graph has no answer.");
  const valueColumns = variables.map((variable, index) =>
    defineColumn(variable, `value_${index}`, "entity", (row) => renderValue(row.values[index])),
  );
  const getSortValue = (value) => (typeof value?.value === "number" ? value.value : value?.name);
  const tableRows = rows.map((row) => ({
    ...row,
    ...Object.fromEntries(row.values.map((value, index) => [`value_${index}`, getSortValue(value)])),
    source: ORIGIN_LABELS[row.origin],
  }));
  const predictedCount = rows.filter(({origin}) => origin === "predicted").length;
  const displayedKnownCount = rows.length - predictedCount;
  const shouldHideImprobableRows =
    rows[0].probability >= 0.01 && rows.at(-1).probability < 0.01 && rows.every((row) => row.probability != null);
  const table = new DataTable(
    tableRows,
    [...valueColumns, ...defineNamesakeColumns(rows), PROBABILITY_COLUMN, ORIGIN_COLUMN],
    {
      facets: ["source"],
      renderDetail: (row) => renderProof(view, row),
      getRowId: (row) => JSON.stringify(row.values.map((value) => value?.value)),
      getRowLabel: (row) => row.values.map((value) => value?.name).join(" "),
      state: (view.state.answers ??= {minPercent: shouldHideImprobableRows ? "1" : ""}),
    },
  );
  return [
    createNote(
      `${formatCount(known_row_count)} known`,
      displayedKnownCount < known_row_count && `, of which the first ${formatCount(displayedKnownCount)} are shown`,
      predictedCount > 0 && `, and ${formatCount(predictedCount)} predicted`,
      ". Open a row for its proof.",
    ),
    table.element,
  ];
}

/** Renders a response of /query as yes or no, as a count, or as a table of rows with proofs. */
async function renderQueryResult(view, result, {isCount = result.expected_count != null} = {}) {
  view.verdicts.trackFacts(result.rows.flatMap(({proof}) => proof));
  return [
    result.notes.map((note) => createElement("p.notice", null, note)),
    result.is_ask ? await renderBoolean(view, result) : isCount ? renderCount(result) : renderRows(view, result),
  ];
}

const runQuery = (view, sparql, {predicted = true, isCount} = {}) =>
  postJson("query", {sparql, predicted, top: MAX_PREDICTED_ROWS})
    .then((result) => renderQueryResult(view, result, {isCount}))
    .catch(createWarning);

function createQueryEditor(sparql, predicted = true) {
  const rowCount = Math.min(Math.max(sparql.split("\n").length + 1, 4), 20);
  const textarea = createElement("textarea", {"aria-label": "SPARQL", rows: rowCount, spellcheck: false}, sparql);
  const checkbox = createElement("input", {type: "checkbox", checked: predicted ? "" : null});
  const submitQuery = () => openView(buildViewHash("query", textarea.value) + (checkbox.checked ? "" : "&predicted=no"));
  textarea.addEventListener("keydown", (event) => event.key === "Enter" && hasModifierKey(event) && submitQuery());
  return createElement(
    "div.query-editor",
    null,
    textarea,
    createElement(
      "div.filters",
      null,
      createElement("button.primary", {type: "button", title: "Ctrl+Enter", onclick: submitQuery}, "Run"),
      createElement("label", null, checkbox, " Include predicted rows"),
    ),
  );
}

/** Resolves to a query that the most probable missing fact answers. */
async function fetchExampleQuery() {
  const [fact] = await getJson("missing", {top: 1});
  const isQuotable = fact && !/[<>"\\\n]/.test(fact.head + fact.relation);
  const pattern = isQuotable ? `<${fact.head}> <${fact.relation}> ?answer .` : "?head ?relation ?answer .";
  return `SELECT ?answer WHERE {\n  ${pattern}\n}${isQuotable ? "" : " LIMIT 10"}`;
}

async function renderQueryView(view, sparql) {
  const predicted = view.parameters.get("predicted") !== "no";
  return [
    createHeading("Query"),
    createNote("SPARQL over the graph as if it were complete. Write an identifier or a name in angle brackets."),
    createQueryEditor(sparql || (await fetchExampleQuery()), predicted),
    sparql && (await runQuery(view, sparql, {predicted})),
  ];
}
