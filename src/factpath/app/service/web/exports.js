const FORMAT_LABELS = {
  csv: "CSV",
  tsv: "TSV",
  parquet: "Parquet",
  ttl: "Turtle",
  nt: "N-Triples",
  sparql: "SPARQL Update",
  cypher: "Cypher",
  kgx: "KGX",
};

async function downloadExport(what, format, base) {
  const response = await sendRequest(`export?${new URLSearchParams({what, format, ...(base && {base})})}`);
  const href = URL.createObjectURL(await response.blob());
  const [, filename] = response.headers.get("Content-Disposition").match(/filename="(.*)"/);
  createElement("a", {href, download: filename}).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
  const skippedCount = Number(response.headers.get("Factpath-Skipped-Count"));
  if (skippedCount) throw new Error(`${filename} omits ${formatCount(skippedCount)} facts that have a blank node.`);
}

function renderExports() {
  const baseIriInput = createElement("input", {
    type: "url",
    placeholder: "Base IRI for other identifiers",
    "aria-label": "Base IRI for identifiers that are not IRIs",
  });
  const createRow = (title, what, formats, ...controls) => {
    const buttons = formats.map((format) =>
      createElement(
        "button",
        {
          type: "button",
          "aria-label": `${title} as ${FORMAT_LABELS[format]}`,
          onclick: () => downloadExport(what, format, baseIriInput.value).catch(showError),
        },
        FORMAT_LABELS[format],
      ),
    );
    return createElement("div.filters.export", null, createElement("span", null, title), buttons, controls);
  };
  return [
    createRow("Accepted facts", "accepted", ["csv", "tsv", "parquet", "cypher", "kgx"]),
    createRow("Accepted facts in RDF", "accepted", ["ttl", "nt", "sparql"], baseIriInput),
    createRow("All verdicts", "verdicts", ["csv", "parquet"]),
    createRow("Missing facts", "missing", ["csv", "parquet"]),
  ];
}
