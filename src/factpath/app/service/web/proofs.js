const PROOF_STATUS_LABELS = {known: "known", entailed: "entailed by a law", predicted: "predicted", absent: "not known"};

/** Splits a proof into paths. Each starts at a leaf that is no answer, if there is one, and so leads to the answer. */
function splitIntoPaths(proof, answerIds) {
  const remainingFacts = new Set(proof);
  const listFacts = (id) => [...remainingFacts].filter(({head, tail}) => head === id || tail === id);
  const paths = [];
  while (remainingFacts.size) {
    const ids = [...remainingFacts].flatMap(({head, tail}) => [head, tail]);
    let currentId = ids.find((id) => !answerIds.has(id) && listFacts(id).length === 1) ?? ids[0];
    const path = [];
    for (let fact; (fact = listFacts(currentId)[0]); remainingFacts.delete(fact)) {
      const isForward = fact.head === currentId;
      path.push({fact, isForward});
      currentId = isForward ? fact.tail : fact.head;
    }
    paths.push(path);
  }
  return paths;
}

function renderProofPath(path, answerIds) {
  const createNode = (fact, side) =>
    createElement(
      answerIds.has(fact[side]) ? "span.node.end" : "span.node",
      {title: fact[side]},
      createEntityLink(fact[side], fact[`${side}_name`]),
      createQualifier(fact[`${side}_qualifier`]),
    );
  const createStep = ({fact, isForward}) => {
    const edge = createEdge(fact.relation, isForward);
    const percent = fact.probability == null ? "" : formatPercent(fact.probability);
    const suffix = {
      known: fact.verdict === "rejected" && ", but rejected",
      predicted: `, ${percent}`,
      absent: fact.probability >= 0.01 && `, ${percent} likely`,
    }[fact.status];
    edge.dataset.status = fact.status;
    edge.append(createElement("small", null, PROOF_STATUS_LABELS[fact.status], suffix));
    return [edge, createNode(fact, isForward ? "tail" : "head")];
  };
  const [{fact, isForward}] = path;
  return createElement("div.proof-path", null, createNode(fact, isForward ? "head" : "tail"), path.map(createStep));
}

/** Renders a predicted fact of a proof with its verdict buttons, and resolves once its own reasons have loaded. */
async function renderPredictedStep(view, fact) {
  const warnings = createElement("div");
  const onSelect = async (verdict) => {
    await view.verdicts.saveVerdict(fact, verdict);
    setChildren(warnings, renderViolations(fact));
  };
  return createElement(
    "section.predicted-step",
    null,
    createElement(
      "div.filters",
      null,
      createElement("b", null, `Not in the graph: ${formatFact(fact)}`),
      createGauge(fact.probability),
      view.verdicts.createCell(fact, onSelect),
    ),
    warnings,
    await renderExplanation(fact),
  );
}

/** Resolves to the drawing of a row's proof, followed by each fact in it that was predicted. */
async function renderProof(view, {proof, values}) {
  if (!proof.length) return createNote("The graph gives this row. Its query has no path of facts to draw.");
  const answerIds = new Set(values.filter((value) => value?.is_entity).map(({value}) => value));
  const paths = splitIntoPaths(proof, answerIds).map((path) => renderProofPath(path, answerIds));
  const predictedFacts = proof.filter(({status}) => status === "predicted");
  return [
    createElement("div.reasons", null, createElement("div.proof", {role: "group", "aria-label": "Proof"}, paths)),
    await Promise.all(predictedFacts.map((fact) => renderPredictedStep(view, fact))),
  ];
}
