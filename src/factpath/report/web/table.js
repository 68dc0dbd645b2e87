"use strict";

const MOVEMENT_KEYS = {ArrowDown: 1, j: 1, ArrowUp: -1, k: -1};
const MIN_ROWS_FOR_FILTERS = 9;
const collator = new Intl.Collator(undefined, {numeric: true});
const foldText = (text) =>
  String(text ?? "")
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase();
const getFactId = ({head, relation, tail}) => JSON.stringify([head, relation, tail]);
const hasModifierKey = (event) => event.ctrlKey || event.metaKey || event.altKey;

/** Defines a column. `className` is its cells' class. By default a cell shows the row's value under `key`. */
const defineColumn = (title, key, className = "text", renderCell = (row) => row[key]) => ({
  title,
  key,
  className,
  renderCell,
});
const defineProbabilityColumn = (title, key) => defineColumn(title, key, "probability", (row) => createGauge(row[key]));
const createQualifier = (qualifier) => qualifier && [" ", createElement("span.qualifier", null, qualifier)];

/** Defines the columns of a fact. `renderName(fact, side)` renders its head or its tail. */
function defineFactColumns(renderName = (fact, side) => fact[`${side}_name`]) {
  const defineEndpointColumn = (title, side) =>
    defineColumn(title, `${side}_name`, "entity", (fact) => [
      renderName(fact, side),
      createQualifier(fact[`${side}_qualifier`]),
    ]);
  return [
    defineEndpointColumn("Head", "head"),
    defineColumn("Relation", "relation", "relation"),
    defineEndpointColumn("Tail", "tail"),
  ];
}
const ALTERNATIVE_COLUMN = defineColumn("The model prefers", "instead", "alternative");
const defineViolationColumns = (facts) =>
  facts.some((fact) => fact.violation) ? [defineColumn("Breaks the law", "violation", "alternative")] : [];

const DEFAULT_TABLE_OPTIONS = {
  facets: [], // a row key, or {key, values, getValue}, for each filter menu
  renderDetail: null, // (row) => the content of an expanded row, or a promise of it
  getRowId: getFactId,
  getRowLabel: (row) => `${row.head_name} ${row.relation} ${row.tail_name}`,
  emptyMessage: "There are none.",
  order: null,
  pageSize: 25,
};

/**
 * A sortable, filterable table. It renders one page of rows at first, so thousands of rows stay fast.
 * It keeps its filters, order and expanded row in `options.state`, a JSON object, and restores them from it.
 */
class DataTable {
  constructor(rows, columns, {state = {}, ...options} = {}) {
    Object.assign(this, DEFAULT_TABLE_OPTIONS, options, {rows, columns, rowElements: new Map()});
    const hasFilters = state.filterText || state.minPercent || Object.values(state.facetValues ?? {}).some(Boolean);
    const defaults = {filterText: "", minPercent: "", facetValues: {}, order: this.order, rowLimit: this.pageSize};
    this.state = Object.assign(state, {...defaults, ...state});
    this.facets = this.facets.map((facet) =>
      typeof facet === "string" ? {key: facet, getValue: (row) => row[facet]} : facet,
    );
    this.probabilityColumn = columns.find(({className}) => className === "probability");
    this.headings = columns.map((column) =>
      createElement(
        `th.${column.className}`,
        {scope: "col"},
        createElement("button", {type: "button", onclick: () => this.sortBy(column.key)}, column.title),
      ),
    );
    this.body = createElement("tbody", {onkeydown: (event) => this.handleKeydown(event)});
    this.status = createElement("span.note", {role: "status"});
    this.showMoreButton = createElement("button", {type: "button", onclick: () => this.showMoreRows()}, "Show more");
    const headingRow = createElement("tr", null, this.renderDetail && createElement("td.expander"), this.headings);
    this.element = createElement(
      "div.data-table",
      null,
      (rows.length >= MIN_ROWS_FOR_FILTERS || hasFilters) && this.createFilters(),
      rows.length > 0 && createElement("table", null, createElement("thead", null, headingRow), this.body),
      createElement("div.table-footer", null, this.status, this.showMoreButton),
    );
    this.restoreRows();
  }

  restoreRows() {
    const {expandedRowId} = this.state;
    this.renderRows();
    const index = expandedRowId ? this.matchingRows.findIndex((row) => this.getRowId(row) === expandedRowId) : -1;
    if (index < 0) return;
    this.appendRows(Math.max(this.state.rowLimit, index + 1));
    this.expandRow(this.matchingRows[index], {shouldReveal: false});
  }

  createFilters() {
    const createInput = (stateKey, attributes) =>
      createElement("input", {
        ...attributes,
        value: this.state[stateKey],
        oninput: ({target}) => this.updateView({[stateKey]: target.value}),
      });
    return createElement(
      "div.filters",
      null,
      createInput("filterText", {type: "search", placeholder: "Filter", "aria-label": "Filter"}),
      this.facets.map((facet) => this.createFacetMenu(facet)),
      this.probabilityColumn &&
        createElement(
          "label",
          null,
          `${this.probabilityColumn.title} at least `,
          createInput("minPercent", {type: "number", min: 0, max: 100, step: "any", placeholder: "0"}),
          " %",
        ),
    );
  }

  createFacetMenu({key, getValue, values}) {
    const selectedValue = this.state.facetValues[key];
    values ??= [...new Set([...this.rows.map(getValue), selectedValue])].filter(Boolean).sort(collator.compare);
    const title = this.columns.find((column) => column.key === key)?.title ?? key;
    const onchange = ({target}) => this.updateView({facetValues: {...this.state.facetValues, [key]: target.value}});
    return (
      values.length > 1 &&
      createElement(
        "select",
        {"aria-label": title, onchange},
        createElement("option", {value: ""}, `${title}: all`),
        values.map((value) => createElement("option", {value, selected: value === selectedValue ? "" : null}, value)),
      )
    );
  }

  updateView(change) {
    Object.assign(this.state, change, {rowLimit: this.pageSize});
    this.renderRows();
  }

  sortBy(key) {
    const {order} = this.state;
    const isNumeric = this.rows.some((row) => typeof row[key] === "number");
    this.updateView({order: {key, sign: order?.key === key ? -order.sign : isNumeric ? -1 : 1}});
  }

  matchesTerms(row, terms) {
    const labels = [row.head, row.tail, row.entity, row.duplicate, row.head_qualifier, row.tail_qualifier];
    const values = [...labels, ...this.columns.map((column) => row[column.key])];
    const text = foldText(values.filter((value) => typeof value === "string").join(" "));
    return terms.every((term) => text.includes(term));
  }

  getMatchingRows() {
    const {filterText, minPercent, facetValues, order} = this.state;
    const terms = foldText(filterText).split(/\s+/).filter(Boolean);
    const rows = this.rows.filter(
      (row) =>
        (!this.probabilityColumn || (row[this.probabilityColumn.key] ?? 0) >= minPercent / 100) &&
        this.facets.every(({key, getValue}) => !facetValues[key] || getValue(row) === facetValues[key]) &&
        (!terms.length || this.matchesTerms(row, terms)),
    );
    if (!order) return rows;
    const {key, sign} = order;
    return rows.sort(({[key]: a}, {[key]: b}) =>
      a == null || b == null
        ? (a == null) - (b == null)
        : sign * (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b)),
    );
  }

  renderRows() {
    const {order, rowLimit} = this.state;
    this.matchingRows = this.getMatchingRows();
    this.collapseRow();
    this.rowElements.clear();
    this.body.replaceChildren();
    this.appendRows(rowLimit);
    this.headings.forEach((heading, index) =>
      heading.setAttribute(
        "aria-sort",
        this.columns[index].key !== order?.key ? "none" : order.sign > 0 ? "ascending" : "descending",
      ),
    );
  }

  /** Does not filter again, so a row that was judged under the filter "not yet judged" stays available for undo. */
  appendRows(rowLimit) {
    this.state.rowLimit = rowLimit;
    for (const row of this.matchingRows.slice(this.rowElements.size, rowLimit))
      this.rowElements.set(row, this.body.appendChild(this.createRowElement(row)));
    this.showMoreButton.hidden = this.rowElements.size === this.matchingRows.length;
    this.status.textContent = this.formatStatus();
  }

  formatStatus() {
    if (!this.rows.length) return this.emptyMessage;
    if (!this.matchingRows.length) return "No row matches.";
    if (this.rowElements.size === this.rows.length) return "";
    const total = this.showMoreButton.hidden ? this.rows.length : this.matchingRows.length;
    return `${formatCount(this.rowElements.size)} of ${formatCount(total)}`;
  }

  showMoreRows() {
    const nextRow = this.matchingRows[this.rowElements.size];
    this.appendRows(2 * this.state.rowLimit);
    this.rowElements.get(nextRow).querySelector("button")?.focus({preventScroll: true});
  }

  createRowElement(row) {
    const cells = this.columns.map((column) =>
      createElement(`td.${column.className}`, {"data-title": column.title}, column.renderCell(row)),
    );
    if (!this.renderDetail) return createElement("tr", null, cells);
    const label = `Reasons for ${this.getRowLabel(row)}`;
    const onclick = (event) => {
      if (event.target.closest("a, td.verdict, button:not([aria-expanded])") || String(getSelection())) return;
      if (this.expanded?.row === row) this.collapseRow();
      else this.expandRow(row);
    };
    const button = createElement("button", {type: "button", "aria-expanded": false, "aria-label": label});
    return createElement("tr.fact", {onclick}, createElement("td.expander", null, button), cells);
  }

  collapseRow() {
    this.expanded?.detail.remove();
    this.expanded?.button.setAttribute("aria-expanded", false);
    this.expanded = null;
    delete this.state.expandedRowId;
  }

  /** With `shouldReveal`, the row takes the focus and scrolls into view, again once its detail has loaded. */
  expandRow(row, {shouldReveal = true} = {}) {
    this.collapseRow();
    const rowElement = this.rowElements.get(row);
    const button = rowElement.querySelector("button");
    const cell = createElement("td", {colspan: rowElement.cells.length});
    const detail = createElement("tr.detail", null, cell);
    const showContent = (content) => {
      setChildren(cell, content);
      if (!shouldReveal || !detail.isConnected) return;
      detail.scrollIntoView({block: "nearest"});
      rowElement.scrollIntoView({block: "nearest"});
    };
    rowElement.after(detail);
    button.setAttribute("aria-expanded", true);
    if (shouldReveal) button.focus({preventScroll: true});
    const content = this.renderDetail(row);
    if (content instanceof Promise) {
      showContent(createElement("p.note.pending", null, "Looking for reasons…"));
      cell.firstChild.loaded = content.then(showContent);
    } else showContent(content);
    this.expanded = {row, detail, button};
    this.state.expandedRowId = this.getRowId(row);
  }

  /** Returns the row that has the keyboard focus, or else the expanded row. */
  getFocusedRow() {
    return (
      [...this.rowElements].find(([, rowElement]) => rowElement.contains(document.activeElement))?.[0] ??
      this.expanded?.row
    );
  }

  moveFocus(offset) {
    const nextRow = this.matchingRows[this.matchingRows.indexOf(this.getFocusedRow()) + offset];
    if (nextRow && !this.rowElements.has(nextRow)) this.showMoreRows();
    if (nextRow) this.expandRow(nextRow);
  }

  handleKeydown(event) {
    if (!Object.hasOwn(MOVEMENT_KEYS, event.key) || !this.renderDetail || hasModifierKey(event)) return;
    event.preventDefault();
    this.moveFocus(MOVEMENT_KEYS[event.key]);
  }
}
