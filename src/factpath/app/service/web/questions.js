const MAX_ANSWERS = 1000; // the limit of /ask
const buildReadingHash = (question, index) => `${buildViewHash("ask", question)}&reading=${index}`;

/** Converts a response of /ask to the form of a response of /query. */
function convertAnswers({answers, kind, notes}) {
  const rows = answers.map(({answer, answer_name, answer_qualifier, is_entity, probability, origin, proof}) => ({
    values: [{value: answer, name: answer_name, qualifier: answer_qualifier, is_entity}],
    probability,
    origin,
    proof,
  }));
  const known_row_count = rows.filter(({origin}) => origin === "graph").length;
  return {variables: ["Answer"], is_ask: kind === "boolean" && rows.length > 0, rows, known_row_count, notes};
}

function markWords(text, words) {
  const patterns = words.map((word) => {
    const pattern = RegExp.escape(word);
    return /^\p{sc=Latin}+$/u.test(word) ? `(?<!\\p{sc=Latin})${pattern}(?!\\p{sc=Latin})` : pattern;
  });
  const segments = words.length ? text.split(new RegExp(`(${patterns.join("|")})`, "u")) : [text];
  return segments.map((segment, index) => (index % 2 ? createElement("mark", null, segment) : segment));
}

/** Renders the links to `readings`, each of which has a `reading` and a `hash`. */
const renderReadingLinks = (title, readings) =>
  readings.length > 0 && [
    createElement("h3", null, title),
    createElement(
      "ul.readings",
      null,
      readings.map(({reading, hash}) => createElement("li", null, createElement("a", {href: hash}, reading))),
    ),
  ];

const renderDeclinedQuestion = (question, {reading, unknown_words}, alternatives) => [
  createHeading(markWords(question, unknown_words)),
  createElement("p.warning", {role: "alert"}, reading.split(" Nearest readings:")[0]),
  renderReadingLinks("Did you mean one of these?", alternatives),
  createNote("Use the graph's own names and relations, or ", createElement("a", {href: "#query"}, "write a query"), "."),
];

async function renderAnswers(view, response) {
  // /ask gives only the known count, and /query the expected one too.
  if (response.kind === "count") return runQuery(view, response.sparql, {isCount: true});
  if (response.answers.length === MAX_ANSWERS) return runQuery(view, response.sparql, {predicted: false}); // has the total
  const result = convertAnswers(response);
  const mayHavePredictions =
    response.kind === "entities" && result.rows.length > 0 && result.known_row_count === result.rows.length;
  const href = buildViewHash("query", response.sparql);
  return [
    await renderQueryResult(view, result),
    mayHavePredictions && createElement("p", null, createElement("a", {href}, "Look for predicted answers too")),
  ];
}

async function renderQuestionView(view, question) {
  const response = await postJson("ask", {question});
  const alternatives = response.alternatives.map((other, index) => ({...other, hash: buildReadingHash(question, index)}));
  const selected = alternatives.find((_, index) => String(index) === view.parameters.get("reading"));
  if (!selected && response.is_declined) return renderDeclinedQuestion(question, response, alternatives);
  const otherReadings = alternatives.filter((other) => other !== selected);
  if (selected && !response.is_declined)
    otherReadings.unshift({reading: response.reading, hash: buildViewHash("ask", question)});
  const sparql = (selected ?? response).sparql;
  return [
    createHeading(question),
    createElement("p.reading", null, selected ? `You chose the reading: ${selected.reading}` : response.reading),
    createDisclosure("Show or edit the SPARQL", createQueryEditor(sparql)),
    await (selected ? runQuery(view, sparql) : renderAnswers(view, response)),
    renderReadingLinks("Other readings", otherReadings),
  ];
}
