const getTriple = ({head, relation, tail}) => ({head, relation, tail});
const formatFact = (fact) => `${fact.head_name} → ${fact.relation} → ${fact.tail_name}`;

/** The verdicts of the facts in one view. A verdict is shown only once it is stored, wherever its fact appears. */
class VerdictTracker {
  factsById = new Map();
  cells = new WeakMap();
  pendingRequest = Promise.resolve();

  trackFacts(facts) {
    for (const fact of facts) {
      const id = getFactId(fact);
      this.factsById.set(id, (this.factsById.get(id) ?? new Set()).add(fact));
    }
  }

  /** Creates the buttons of a tracked fact. They call `onSelect(verdict)`, with null for Undo. */
  createCell(fact, onSelect) {
    this.cells.set(fact, {element: createElement("span.verdict-controls"), onSelect});
    return this.renderCell(fact);
  }

  renderCell(fact) {
    const {element, onSelect} = this.cells.get(fact);
    const hadFocus = element.contains(document.activeElement);
    const createButton = (className, label, verdict) =>
      createElement(
        `button.${className}`,
        {
          type: "button",
          // The second click of a double click, or a held key, would hit the button that replaces this one.
          onclick: (event) => event.detail > 1 || element.ariaBusy === "true" || onSelect(verdict),
          onkeydown: (event) => event.repeat && event.key === "Enter" && event.preventDefault(),
        },
        label,
      );
    setChildren(
      element,
      fact.verdict
        ? [createTag(fact.verdict), createButton("undo", "Undo", null)]
        : [createButton("accept", "Accept", "accepted"), createButton("reject", "Reject", "rejected")],
      fact.covered_by && createElement("small", null, "with its mirror or copy"),
      fact.violations?.length > 0 && createElement("small.violation", null, "breaks a law"),
    );
    if (hadFocus) element.querySelector("button").focus({preventScroll: true});
    return element;
  }

  /** Sends a verdict after the earlier ones, and resolves to whether it was stored. */
  saveVerdict(fact, verdict) {
    const element = this.cells.get(fact)?.element;
    element?.setAttribute("aria-busy", true);
    const sendVerdict = async () => {
      const target = (!verdict && fact.covered_by) || getTriple(fact);
      const result = await postJson("verdicts", {...target, verdict});
      for (const record of [result, ...result.covered]) this.applyRecord(record);
      hideError();
      getById("live-status").textContent = `${formatFact(fact)}: ${fact.verdict ?? "no verdict"}`;
      return true;
    };
    const reportFailure = (error) => {
      showError(new Error(`The verdict on ${formatFact(fact)} was not saved. ${error.message}`));
      return false;
    };
    return (this.pendingRequest = this.pendingRequest
      .then(sendVerdict)
      .catch(reportFailure)
      .finally(() => element?.removeAttribute("aria-busy")));
  }

  applyRecord(record) {
    const {verdict, covered_by, violations} = record;
    for (const fact of this.factsById.get(getFactId(record)) ?? []) {
      Object.assign(fact, {verdict, covered_by, violations});
      if (this.cells.has(fact)) this.renderCell(fact);
    }
  }
}

function renderViolations(fact) {
  const formatViolation = ({relation, law, is_certain, conflicts_with}) => [
    `Accepted, but it breaks a${is_certain ? "" : " likely"} law of “${relation}”: ${law}. `,
    conflicts_with.length > 0 &&
      `It conflicts with ${conflicts_with.map(formatFact).join("; ")}. Undo it, or reject what it conflicts with.`,
  ];
  return (fact.violations ?? []).map((violation) =>
    createElement("p.warning.violation", {role: "alert"}, formatViolation(violation)),
  );
}
