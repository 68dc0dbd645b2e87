"use strict";

/**
 * Renders a fact's paths as a graph, then its rules and passages. With `against`, its objections come first.
 * `renderName(id, name)` renders an entity's label.
 */
function renderReasons(fact, reasons, {against = false, renderName = (id, name) => name} = {}) {
  const [objections, paths, rules, passages] = ["against", "path", "rule", "passage"].map((kind) =>
    reasons.filter((reason) => reason.kind === kind),
  );
  return createElement(
    "div.reasons",
    null,
    against && [
      createElement("h4", null, "Against it"),
      objections.length > 0
        ? renderReasonList("objections", objections)
        : createElement("p.note", null, "No rule, rival value or type contradicts it."),
      createElement("h4", null, "For it"),
    ],
    renderPaths(fact, paths, renderName),
    !paths.length && createElement("p.note", null, "No short path joins the two."),
    rules.length > 0 && [createElement("h4", null, "Supporting rules"), renderReasonList("rules", rules)],
    passages.length > 0 && [createElement("h4", null, "Passages"), passages.map(renderPassage)],
  );
}

const renderReasonList = (className, reasons) =>
  createElement(
    `ul.${className}`,
    null,
    reasons.map((reason) => createElement("li", null, renderArrows(reason.text))),
  );

const createEdge = (relation, isForward) =>
  createElement(
    `span.edge.${isForward ? "forward" : "backward"}`,
    {title: relation},
    createElement(
      "span",
      null,
      shortenRelation(relation),
      !isForward && createElement("span.visually-hidden", null, " (reversed)"),
    ),
  );

/** Renders the head on the left, the tail on the right, and between them one lane for the fact and one for each path. */
function renderPaths(fact, paths, renderName) {
  const createNode = (className, id, name) =>
    createElement(`span.node.${className}`, {title: id}, renderName(id, name));
  const createEndNodes = () => [
    createNode("end", fact.head, fact.head_name),
    createNode("end", fact.tail, fact.tail_name),
  ];

  function createLane(className, facts, names, title) {
    const steps = [];
    let currentEntity = fact.head;
    for (const [head, relation, tail] of facts) {
      if (steps.length) steps.push(createNode("intermediate", currentEntity, names[currentEntity]));
      steps.push(createEdge(relation, head === currentEntity));
      currentEntity = head === currentEntity ? tail : head;
    }
    const [headNode, tailNode] = createEndNodes(); // shown only where the lanes are stacked
    return createElement(
      `div.lane.${className}`,
      {role: "group", "aria-label": title, title},
      headNode,
      steps,
      tailNode,
    );
  }

  const [head, tail] = createEndNodes();
  return createElement(
    "div.paths",
    null,
    head,
    createElement(
      "div.lanes",
      null,
      createLane("target", [[fact.head, fact.relation, fact.tail]], {}, "The target fact"),
      paths.map((path, index) =>
        createLane("path", path.facts, path.names, `Path ${index + 1}, weight ${path.weight?.toPrecision(2)}`),
      ),
    ),
    tail,
  );
}

/** Shortens a long path or IRI to its last segment, which distinguishes relations. */
const shortenRelation = (relation) => (relation.length > 24 ? relation.replace(/^\S+(?=[/#][^/#]+$)/, "…") : relation);

/** Renders a rule's `-[relation]->` and `<-[relation]-` as arrows. */
function renderArrows(text) {
  return text
    .split(/( <?-\[.*?\]->? )/)
    .map((segment, index) =>
      index % 2 === 0
        ? segment
        : createElement(
            "span.note",
            null,
            segment.replace(/^ <-\[(.*)\]- $/, " ←$1— ").replace(/^ -\[(.*)\]-> $/, " —$1→ "),
          ),
    );
}

function renderPassage(passage) {
  const codePoints = Array.from(passage.text); // `marks` count code points, and string indices count UTF-16 units
  const segments = [];
  let offset = 0;
  for (const [start, end] of [...(passage.marks ?? [])].sort((a, b) => a[0] - b[0])) {
    if (end <= offset) continue;
    segments.push(
      codePoints.slice(offset, start).join(""),
      createElement("mark", null, codePoints.slice(Math.max(start, offset), end).join("")),
    );
    offset = end;
  }
  return createElement(
    "blockquote",
    null,
    createElement("p", {dir: "auto"}, segments, codePoints.slice(offset).join("")),
    createElement("cite", null, passage.title && `${passage.title} · `, passage.document),
  );
}
