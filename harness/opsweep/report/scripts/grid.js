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
  const viewport = element("div", { className: "viewport" }, table);
  return { figure: element("figure", {}, caption, viewport), viewport, table, cells, columnCount: columns.length };
}

// Scrolls the cell's own grid, and never the page. The grid's headers stay over its top and left edges.
function bringIntoViewport(cell) {
  const viewport = cell.closest(".viewport");
  const [inner, outer] = [cell, viewport].map((node) => node.getBoundingClientRect());
  const left = outer.left + (cell.parentNode.querySelector("th")?.offsetWidth ?? 0);
  const top = outer.top + (viewport.querySelector("thead")?.offsetHeight ?? 0);
  if (inner.left < left || inner.right > outer.left + viewport.clientWidth) viewport.scrollLeft += inner.left - (left + outer.right) / 2;
  if (inner.top < top || inner.bottom > outer.top + viewport.clientHeight) viewport.scrollTop += inner.top - (top + outer.bottom) / 2;
}

function scrollTogether(viewports) {
  let shared = "";
  for (const viewport of viewports) {
    viewport.addEventListener("scroll", () => {
      // A follower's own scroll event must not drag the leader back.
      const position = `${viewport.scrollLeft},${viewport.scrollTop}`;
      if (position === shared) return;
      shared = position;
      for (const other of viewports) if (other !== viewport) other.scrollTo(viewport.scrollLeft, viewport.scrollTop);
    });
  }
}
