const VERDICT_KEYS = {a: "accepted", r: "rejected"};
// Keys are buffered during a save. After this long, a key is probably a retry, which would judge an unseen row.
const MAX_TYPEAHEAD_MILLISECONDS = 1000;
const UNJUDGED = "not yet judged";
const VERDICT_FACET = {
  key: "verdict",
  values: [UNJUDGED, "accepted", "rejected"],
  getValue: (fact) => fact.verdict ?? UNJUDGED,
};
const createEntityLink = (id, name) => createElement("a", {href: buildViewHash("entity", id)}, name);
const LINKED_FACT_COLUMNS = defineFactColumns((fact, side) =>
  fact.absent?.includes(side)
    ? [fact[`${side}_name`], createQualifier("no longer in the graph")]
    : createEntityLink(fact[side], fact[`${side}_name`]),
);

/** Resolves to the paths, rules and passages of a fact, or to a warning. */
async function renderExplanation(fact, top = 4) {
  if (fact.absent) {
    const labels = fact.absent.map((name) => fact[`${name}_name`] ?? fact[name]).join(" or ");
    return createNote(
      `The graph no longer has ${labels}, so there are no paths to show. ` +
        "If a rejection removed its last fact, undo that verdict, and the next run restores it.",
    );
  }
  const against = "suspicion" in fact;
  try {
    const explanation = await postJson("explain", {...getTriple(fact), top, against});
    const element = renderReasons(explanation, explanation.reasons, {against, renderName: createEntityLink});
    const onclick = async () => {
      element.closest("tr.detail")?.previousElementSibling.querySelector("button").focus({preventScroll: true});
      element.replaceWith(await renderExplanation(fact, 3 * top));
    };
    const mayHaveMorePaths = element.querySelectorAll(".lane.path").length >= top;
    if (mayHaveMorePaths)
      element.querySelector(".paths").after(createElement("button.more", {type: "button", onclick}, "More paths"));
    return element;
  } catch (error) {
    return createWarning(error);
  }
}

/** A table of facts that can be expanded and given verdicts, by mouse or keyboard. */
class FactTable {
  undoStack = []; // the judged facts with their previous verdicts, and where the focus then moved
  keyBuffer = [];
  saveStartTime = null;

  /** `options` are those of DataTable. `stateKey` names its state within `view`. */
  constructor(view, facts, {stateKey = "facts", columns = [], ...options} = {}) {
    this.verdicts = view.verdicts;
    this.verdicts.trackFacts(facts);
    const verdictColumn = defineColumn("Verdict", "verdict", "verdict", (fact) =>
      this.verdicts.createCell(fact, (verdict) => this.judgeFact(fact, verdict)),
    );
    this.table = new DataTable(facts, [...LINKED_FACT_COLUMNS, ...columns, verdictColumn], {
      facets: ["relation", VERDICT_FACET],
      renderDetail: async (fact) => [renderViolations(fact), await renderExplanation(fact)],
      state: (view.state[stateKey] ??= {}),
      ...options,
    });
    this.element = this.table.element;
    this.element.addEventListener("keydown", (event) => this.handleKeydown(event), true);
    this.element.addEventListener("pointerdown", () => (this.keyBuffer = []));
  }

  /** Resolves to whether the verdict was stored and broke no law. */
  async judgeFact(fact, verdict) {
    const previousVerdict = fact.covered_by ? null : fact.verdict;
    if (!(await this.verdicts.saveVerdict(fact, verdict))) return false;
    if (verdict) this.undoStack.push({fact, previousVerdict, nextFact: fact});
    else this.undoStack = this.undoStack.filter((entry) => entry.fact !== fact);
    const hasViolations = fact.violations?.length > 0;
    if (hasViolations) this.revealFact(fact);
    else if (this.table.expanded?.row === fact)
      for (const warning of this.table.expanded.detail.querySelectorAll(".violation")) warning.remove();
    return !hasViolations;
  }

  revealFact(fact) {
    if (this.table.rowElements.has(fact)) this.table.expandRow(fact);
  }

  /** Undoes the last verdict, unless the user has since moved to another judged fact. */
  async undoVerdict(focusedFact) {
    const entry = this.undoStack.at(-1);
    if (focusedFact.verdict && entry?.nextFact !== focusedFact) return this.judgeFact(focusedFact, null);
    if (!entry) return true;
    if (!(await this.verdicts.saveVerdict(entry.fact, entry.previousVerdict))) return false;
    this.undoStack.pop();
    this.revealFact(entry.fact);
    return true;
  }

  /** Resolves to whether the next buffered key may run. */
  async runKey(key) {
    const fact = this.table.getFocusedRow();
    if (!fact) return false;
    if (key === "u") return this.undoVerdict(fact);
    if (!(await this.judgeFact(fact, VERDICT_KEYS[key]))) return false;
    if (this.table.getFocusedRow() === fact) this.table.moveFocus(1);
    this.undoStack.at(-1).nextFact = this.table.getFocusedRow();
    return true;
  }

  async drainKeyBuffer() {
    while (this.keyBuffer.length) {
      const key = this.keyBuffer.shift();
      this.saveStartTime = performance.now();
      if (Object.hasOwn(MOVEMENT_KEYS, key)) {
        this.table.moveFocus(MOVEMENT_KEYS[key]);
        if (this.undoStack.length) this.undoStack.at(-1).nextFact = null;
      } else if (!(await this.runKey(key))) this.keyBuffer = [];
    }
    this.saveStartTime = null;
  }

  handleKeydown(event) {
    const isMovement = Object.hasOwn(MOVEMENT_KEYS, event.key);
    const isVerdict = (Object.hasOwn(VERDICT_KEYS, event.key) || event.key === "u") && !event.repeat;
    if (!(isMovement || isVerdict) || hasModifierKey(event) || !this.table.body.contains(event.target)) return;
    event.preventDefault();
    event.stopPropagation();
    if (this.saveStartTime !== null && performance.now() - this.saveStartTime > MAX_TYPEAHEAD_MILLISECONDS)
      return showError(new Error("The last verdict is still being saved, so this key was ignored."));
    this.keyBuffer.push(event.key);
    if (this.saveStartTime === null) this.drainKeyBuffer();
  }
}

const createFactTable = (...parameters) => new FactTable(...parameters).element;
