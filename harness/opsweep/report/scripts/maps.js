// The two overviews: where an output is wrong, and which pairs of shapes fail.
function spellRange(start, step, extent) {
  const last = Math.min(start + step, extent) - 1;
  return last > start ? `${spellNumber(start)} to ${spellNumber(last)}` : spellNumber(start);
}

function heatMap({ tile: [down, across], rows, counted_until: countedUntil }, shape) {
  const width = shape.at(-1);
  const height = shape.slice(0, -1).reduce((product, extent) => product * extent, 1);
  const tiles = rows.flatMap((digits, row) => [...digits].map((digit, column) => {
    const lastElement = (Math.min((row + 1) * down, height) - 1) * width + Math.min((column + 1) * across, width) - 1;
    const isCounted = countedUntil === null || lastElement <= countedUntil;
    const share = !isCounted ? "not counted" : { 0: "none wrong", 9: "all wrong" }[digit] ?? `up to ${digit}/8 wrong`;
    const tile = element("i", {
      className: !isCounted ? "uncounted" : digit === "0" ? "" : "hot",
      title: `rows ${spellRange(row * down, down, height)}, columns ${spellRange(column * across, across, width)}: ${share}`,
    });
    tile.style.setProperty("--share", digit / 9);
    return tile;
  }));
  const hotCount = tiles.filter((tile) => tile.className === "hot").length;
  const map = element("div", {
    className: "heat", role: "img", ariaLabel: `${hotCount} of ${tiles.length} tiles hold wrong elements`,
  }, tiles);
  map.style.setProperty("--columns", rows[0].length);
  const legend = `The whole output as ${spellNumber(height)} × ${spellNumber(width)}, its last axis across. `
    + `A tile is ${spellNumber(down)} × ${spellNumber(across)} elements: the stronger its shade, the more are wrong.`
    + (countedUntil === null ? "" : ` Hatched tiles, from ${spellIndex(countedUntil, shape)} on, were not counted.`);
  return element("div", {}, element("h4", {}, "Where the output is wrong"), map, element("p", { className: "quiet" }, legend));
}

const SHAPE_MARKS = {
  x: { className: "own", sign: "✗", meaning: "fails in this finding" },
  o: { className: "other", sign: "○", meaning: "fails otherwise" },
  ".": { className: "passes", sign: "·", meaning: "passes" },
  " ": { className: "unjudged", sign: "", meaning: "not judged" },
};

function shapeMap({ op, dtype, left, right, rows }) {
  const head = element("tr", {}, element("td", { className: "corner" }, "left ↓ right →"),
    right.map((shape) => element("th", { scope: "col" }, element("span", {}, shape))));
  const body = rows.map((marks, row) => element("tr", {}, element("th", { scope: "row" }, left[row]),
    [...marks].map((mark, column) => {
      const { className, sign, meaning } = SHAPE_MARKS[mark];
      return element("td", { className, title: `${left[row]} with ${right[column]}: ${meaning}` }, sign);
    })));
  const legend = Object.entries(SHAPE_MARKS).filter(([mark]) => rows.some((marks) => marks.includes(mark)))
    .map(([, { className, sign, meaning }]) => element("span", {}, element("i", { className }, sign), meaning));
  return element("div", { className: "shape-map" },
    element("h4", {}, "Left shape by right shape ", element("code", { className: "quiet" }, `${op}/${dtype}`)),
    element("p", { className: "legend quiet" }, legend),
    element("div", { className: "scrolls" }, element("table", {}, element("thead", {}, head), element("tbody", {}, body))));
}
