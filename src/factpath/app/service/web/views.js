const UNCALIBRATED_HINT = "The run held out no facts of this relation, so its answers have an order but no probability.";
const PROBABILITY_COLUMN = defineColumn("Probability", "probability", "probability", (row) =>
  row.status === "uncalibrated"
    ? createElement("small", {title: UNCALIBRATED_HINT}, "not calibrated")
    : createGauge(row.probability),
);
const MAX_LIST_ROWS = 20000;
const PROGRESS_MESSAGES = {
  query: "Running the query…",
  ask:
    "Reading the question… The first one loads a sentence encoder, and on a new machine downloads it, " +
    "which can take minutes. The rest of the explorer works meanwhile.",
};
const createKeyLabel = (name) => createElement("kbd", null, name);
const createKeyboardHelp = () =>
  createElement(
    "span.keyboard-help",
    null,
    " Open one, then: ",
    createKeyLabel("↓"),
    " ",
    createKeyLabel("↑"),
    " move, ",
    createKeyLabel("a"),
    " accepts, ",
    createKeyLabel("r"),
    " rejects, ",
    createKeyLabel("u"),
    " undoes the last verdict.",
  );

/** Renders an entity's predicted facts, with a menu that selects one of its type-compatible relations. */
async function renderPredictions(view, entity) {
  const getSlotId = ({relation, side}) => `${side} ${relation}`;
  async function createPredictionTable(getDefaultFacts) {
    const slot = entity.relations.find((candidate) => getSlotId(candidate) === view.state.slotId);
    const facts = slot
      ? await postJson("predict", {[slot.side]: entity.id, relation: slot.relation, top: 20, reasons: false})
      : await getDefaultFacts();
    const emptyMessage = "The model predicts no further facts.";
    return createFactTable(view, facts, {stateKey: "predicted", columns: [PROBABILITY_COLUMN], emptyMessage});
  }
  const container = createElement("div", null, await createPredictionTable(() => entity.predicted).catch(createWarning));
  async function onchange({target: {value: slotId}}) {
    Object.assign(view.state, {slotId, predicted: {}});
    const fetchPredictions = async () => (await getJson("entity", {name: entity.id, top: 1})).predicted;
    const content = await createPredictionTable(fetchPredictions).catch(createWarning);
    if (slotId === view.state.slotId) setChildren(container, content);
  }
  const options = entity.relations.map((slot) =>
    createElement(
      "option",
      {value: getSlotId(slot), selected: getSlotId(slot) === view.state.slotId ? "" : null},
      slot.side === "head" ? `${entity.name} → ${slot.relation} → ?` : `? → ${slot.relation} → ${entity.name}`,
    ),
  );
  const menu = createElement(
    "select",
    {"aria-label": "What to predict", onchange},
    createElement("option", {value: ""}, "The likeliest of any relation"),
    options,
  );
  return [createElement("div.filters", null, menu), container];
}

/** Fetches a whole list, a page at a time. */
async function fetchList(path) {
  const pages = [];
  do pages.push(await getJson(path, {top: MAX_LIST_ROWS, skip: pages.length * MAX_LIST_ROWS}));
  while (pages.at(-1).length === MAX_LIST_ROWS);
  return pages.flat();
}

/** Each renderer takes the view, which has its `state` and `verdicts`, and the value in the URL fragment. */
const VIEW_RENDERERS = {
  missing: async (view) => [
    createHeading("Missing facts"),
    createNote("The likeliest facts that the graph does not have.", createKeyboardHelp()),
    createFactTable(view, await fetchList("missing"), {
      columns: [PROBABILITY_COLUMN],
      emptyMessage: "This run lists no missing facts. Pick an entity above.",
    }),
  ],

  async suspects(view) {
    const facts = await fetchList("suspects");
    const columns = [defineProbabilityColumn("Suspicion", "suspicion"), ALTERNATIVE_COLUMN];
    return [
      createHeading("Suspect facts"),
      createNote(
        "Facts of the graph that the model considers improbable. Accept those that are true, and reject those that are not.",
        createKeyboardHelp(),
      ),
      createFactTable(view, facts, {columns: [...columns, ...defineViolationColumns(facts)]}),
    ];
  },

  verdicts: async (view) => [
    createHeading("Verdicts"),
    createNote("The next run into this directory takes accepted facts as true, and rejected ones as false."),
    createFactTable(view, await fetchList("verdicts"), {
      columns: [defineProbabilityColumn("Probability", "probability")],
      emptyMessage: "No fact has been accepted or rejected yet.",
    }),
    createElement("h3", null, "Export"),
    renderExports(),
  ],

  async entity(view, name) {
    const entity = await getJson("entity", {name, top: 1000});
    const isTruncated = entity.known.length >= 1000 && entity.degree > 1000;
    return [
      createHeading(entity.name),
      createNote(formatEntityDetails(entity, entity.description)),
      createElement("h3", null, "Predicted"),
      await renderPredictions(view, entity),
      createElement("h3", null, "Known"),
      isTruncated && createNote(`The first 1,000 of ${formatCount(entity.degree)}.`),
      createFactTable(view, entity.known, {stateKey: "known"}),
    ];
  },

  ask: renderQuestionView,
  query: renderQueryView,

  async search(view, words) {
    const passages = await postJson("search", {words, top: 20});
    return [
      createHeading(words),
      passages.length ? passages.map(renderPassage) : createNote("No passage has any of these words."),
    ];
  },
};
