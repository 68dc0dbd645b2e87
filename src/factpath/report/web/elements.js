"use strict";

/** Creates an element, as in createElement("p.note", {id: "x"}, "text"). Strings become text nodes, never markup. */
function createElement(selector, attributes, ...children) {
  const [tagName, ...classes] = selector.split(".");
  const node = document.createElement(tagName);
  if (classes.length) node.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null) node.setAttribute(name, value);
  }
  return setChildren(node, ...children);
}

/** Replaces a node's children. Arrays are flattened, and false, null and "" are omitted. */
function setChildren(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

const formatCount = (count) => count.toLocaleString("en");

/** Never rounds to 0% or 100%: only a fact of the graph is shown as certain. */
function formatPercent(fraction) {
  if (fraction > 0 && fraction < 0.01) return "<1%";
  return fraction > 0.99 && fraction < 1 ? ">99%" : `${Math.round(100 * fraction)}%`;
}

function createGauge(fraction) {
  if (fraction == null) return "";
  const bar = createElement("i");
  bar.style.width = `${100 * fraction}%`;
  return createElement(
    "span.gauge",
    {title: fraction.toFixed(4)},
    createElement("b", null, formatPercent(fraction)),
    createElement("span", null, bar),
  );
}

const createTag = (label) => label && createElement("span.tag", {"data-label": label}, label);
