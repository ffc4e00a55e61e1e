// One tensor as a table. Its last axis runs across and the others down, so every rank reads alike.
function coordinates(flatIndex, shape) {
  const index = [];
  for (const extent of [...shape].reverse()) {
    index.unshift(flatIndex % extent);
    flatIndex = Math.floor(flatIndex / extent);
  }
  return index;
}

function spellIndex(flatIndex, shape) {
  return `[${coordinates(flatIndex, shape).join(",")}]`;
}

function spellShape(shape) {
  return `(${shape.join(", ")}${shape.length === 1 ? "," : ""})`;
}

function sortedSet(numbers) {
  return [...new Set(numbers)].sort((a, b) => a - b);
}

// `at` has the flat index of each text, or is null for a whole tensor. `cells` is keyed by flat index.
function tensorGrid({ name, note, shape, at, texts, className }) {
  const width = shape.at(-1) ?? 1;
  const indices = at ?? texts.map((_, index) => index);
  const cells = new Map(indices.map((index, n) => [index, element("td", {}, texts[n])]));
  const columns = sortedSet(indices.map((index) => index % width));
  const rows = sortedSet(indices.map((index) => Math.floor(index / width)));

  const head = shape.length > 0 && element("thead", {}, element("tr", {},
    shape.length > 1 && element("th"),
    columns.map((column) => element("th", { scope: "col" }, column))));
  const body = element("tbody", {}, rows.map((row, n) => {
    const outer = coordinates(row, shape.slice(0, -1));
    const startsBlock = n > 0 && outer.at(-1) === 0 && shape.at(-2) > 1;
    return element("tr", { className: startsBlock ? "block" : "" },
      shape.length > 1 && element("th", { scope: "row" }, `[${outer.join(",")},:]`),
      columns.map((column) => cells.get(row * width + column) ?? element("td")));
  }));
  const table = element("table", { className: `grid ${className}`, ariaLabel: name }, head, body);
  const caption = element("figcaption", {}, element("b", {}, name), " ", element("span", { className: "quiet" }, note));
  return { figure: element("figure", {}, caption, table), table, cells, columnCount: columns.length };
}
