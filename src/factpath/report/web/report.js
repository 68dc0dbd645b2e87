const data = JSON.parse(document.getElementById("data").textContent);
const FACT_COLUMNS = defineFactColumns();
const renderFactReasons = (fact) => renderReasons(fact, fact.reasons);
const PREDICTION_COLUMNS = [...FACT_COLUMNS, defineProbabilityColumn("Probability", "probability")];
const PREDICTION_OPTIONS = {
  facets: ["relation", "mark"],
  renderDetail: renderFactReasons,
  order: {key: "probability", sign: -1},
};
const defineNumberColumn = (title, key, formatValue) =>
  defineColumn(title, key, "number", (row) => (row[key] == null ? "" : formatValue(row[key])));
const defineBaselineColumn = (title, key, formatValue) =>
  defineColumn(
    title,
    key,
    "number",
    (row) =>
      row[key] != null && [
        createElement("b", null, formatValue(row[key])),
        createElement("small", null, `popularity ${formatValue(row[`popular_${key}`])}`),
      ],
  );
const defineEntityColumn = (title, key) =>
  defineColumn(title, `${key}_name`, "entity", (row) => [
    row[`${key}_name`],
    row[key] !== row[`${key}_name`] && createElement("small", null, row[key]),
  ]);
const STATUS_COLUMNS = data.confirmed
  ? [defineColumn("Since last run", "mark", "status", (row) => createTag(row.mark))]
  : [];

const TABLE_LAYOUTS = {
  missing: [[...PREDICTION_COLUMNS, ...STATUS_COLUMNS], PREDICTION_OPTIONS],
  mirrors: [PREDICTION_COLUMNS, {...PREDICTION_OPTIONS, pageSize: 10}],
  entailed: [FACT_COLUMNS, {facets: ["relation"], renderDetail: renderFactReasons, pageSize: 5}],
  laws: [
    [
      defineColumn("Relation", "relation", "entity"),
      defineColumn("Law", "law", "entity"),
      defineNumberColumn("Support", "support", formatCount),
      defineNumberColumn("Exceptions", "exceptions", formatCount),
      defineColumn("Status", "status", "status", (row) => [
        createTag(row.status),
        createElement("small", null, `source: ${row.source}`),
      ]),
    ],
    {facets: ["status"], pageSize: 10},
  ],
  conflicts: [[...PREDICTION_COLUMNS, ...defineViolationColumns(data.conflicts)], {...PREDICTION_OPTIONS, pageSize: 10}],
  suspects: [
    [...FACT_COLUMNS, defineProbabilityColumn("Suspicion", "suspicion"), ALTERNATIVE_COLUMN, ...defineViolationColumns(data.suspects)],
    {facets: ["relation"], renderDetail: (fact) => renderReasons(fact, fact.reasons, {against: true}), pageSize: 10},
  ],
  duplicates: [
    [
      defineEntityColumn("Entity", "entity"),
      defineEntityColumn("Duplicate", "duplicate"),
      defineProbabilityColumn("Probability", "probability"),
      defineColumn("Reason", "reason"),
    ],
    {order: {key: "probability", sign: -1}, pageSize: 10, emptyMessage: "No pair is probable."},
  ],
  confirmed: [
    [
      ...FACT_COLUMNS,
      defineProbabilityColumn("Probability then", "probability"),
      defineColumn("Since last run", "outcome", "status", (row) => createTag(row.outcome)),
    ],
    {facets: ["relation"], pageSize: 10},
  ],
  relations: [
    [
      defineColumn("Relation", "relation", "entity", (row) => [
        row.relation,
        createElement("small", null, row.example, row.notes && ` (${row.notes})`),
      ]),
      defineNumberColumn("Facts", "facts", formatCount),
      defineNumberColumn("Suggested", "listed", formatCount),
      defineNumberColumn("Tested on", "tested", formatCount),
      defineBaselineColumn("In the top ten", "hits", formatPercent),
      defineBaselineColumn("MRR", "mrr", (value) => value.toFixed(2)),
      defineColumn("Assessment", "trust", "status", (row) => [
        createTag(row.trust),
        row.rough && createElement("small", null, "probabilities are rough"),
      ]),
    ],
    {facets: ["trust"], order: {key: "facts", sign: -1}},
  ],
};

for (const container of document.querySelectorAll("[data-table]")) {
  const name = container.dataset.table;
  setChildren(container, new DataTable(data[name], ...TABLE_LAYOUTS[name]).element);
}
