// A wrong output beside its inputs. Choosing an output element lights up what it should have read.
function spellError(text, { short = false } = {}) {
  if (text === "NaN" || text === "0") return text;
  const error = BigInt(text);
  const isLong = short && text.replace("-", "").length > 6;
  return (error > 0n ? "+" : "") + (isLong ? Number(error).toExponential(1).replace("e+", "e") : spellNumber(error));
}

function outputGrids(detail) {
  const { shape, at, dtype } = detail;
  const grids = [
    { name: "Expected", className: "expected", note: `${dtype}, shape ${spellShape(shape)}`, texts: detail.expected },
    { name: "Actual", className: "actual", note: "✗ marks a wrong element", texts: detail.actual },
    {
      name: "Error", className: "error", note: detail.error_in_ulp ? "in ULP" : "actual − expected",
      texts: detail.error.map((text) => spellError(text, { short: true })),
    },
  ].map((grid) => tensorGrid({ ...grid, shape, at }));
  for (const { table, cells } of grids) {
    table.role = "grid";
    const inOrder = [...cells.values()];
    for (const place of detail.wrong) inOrder[place].classList.add("wrong");
  }
  return grids;
}

const MAX_READS_SPELT = 6;

function readsAt(input, place) {
  return [input.reads[place]].flat();
}

function spellReads(input, place, grid) {
  const { name, shape } = input;
  const reads = readsAt(input, place);
  const count = input.read_counts?.[place] ?? reads.length;
  const spell = (index) => `${name}${shape.length ? spellIndex(index, shape) : ""} = ${grid.cells.get(index).textContent}`;
  if (count === 0) return `nothing of ${name}`;
  if (count <= MAX_READS_SPELT && count === reads.length) return reads.map(spell).join(", ");
  const shown = count > reads.length ? ` (the first and last ${reads.length / 2} are lit)` : "";
  return `${spellNumber(count)} elements, from ${spell(reads[0])} to ${spell(reads.at(-1))}${shown}`;
}

function readout(detail, place, inputGrids) {
  const operands = detail.inputs.map((input, n) => spellReads(input, place, inputGrids[n]));
  const index = detail.shape.length ? spellIndex(detail.at?.[place] ?? place, detail.shape) : "";
  const error = detail.error[place];
  const distance = error === "0" || error === "NaN" ? "" : ` (${spellError(error)}${detail.error_in_ulp ? " ULP" : ""})`;
  return [
    element("b", {}, `output${index}`), " should read ", element("span", { className: "operands" }, operands.join(", ")),
    `: expected ${detail.expected[place]}, got ${detail.actual[place]}${distance}. `,
    detail.wrong.includes(place) ? element("b", { className: "failed" }, "✗ wrong") : element("b", { className: "pass" }, "✓ accepted"),
  ];
}

function placeAfterKey(key, place, columnCount, wrong) {
  return {
    ArrowLeft: place - 1,
    ArrowRight: place + 1,
    ArrowUp: place - columnCount,
    ArrowDown: place + columnCount,
    Enter: wrong.find((other) => other > place) ?? wrong[0],
  }[key];
}

// The wrong elements that lie outside the grids.
function furtherTable({ further, wrong, wrong_count: count, shape }) {
  const rest = count - wrong.length - further.length;
  const rows = further.map(([index, expected, actual]) => element("tr", { tabIndex: -1 },
    element("th", { scope: "row" }, spellIndex(index, shape)), element("td", {}, expected), element("td", {}, actual)));
  const head = element("tr", {}, ["Index", "Expected", "Actual"].map((name) => element("th", { scope: "col" }, name)));
  return element("figure", { className: "further" },
    element("figcaption", {}, element("b", {}, "Other wrong elements"), rest > 0 && ` (${spellNumber(rest)} more are left out)`),
    element("div", { className: "viewport" }, element("table", { className: "grid" }, element("thead", {}, head), element("tbody", {}, rows))));
}

function showElements(detail, parent) {
  const inputs = detail.inputs.map(({ name, dtype, shape, at, values }) => tensorGrid({
    name, shape, at, texts: values, className: "input", note: `${dtype}, shape ${spellShape(shape)}${at ? ", only what is read" : ""}`,
  }));
  const outputs = outputGrids(detail);
  const outputCells = outputs.map(({ cells }) => [...cells.values()]);
  const line = element("p", { className: "readout", role: "status" });
  const [inputBox, outputBox] = [inputs, outputs].map((grids) =>
    element("div", { className: "tensors" }, grids.map(({ figure }) => figure)));
  // The three grids have one width, so that they line up whether they stand in a row or wrap.
  const longest = Math.max(...outputCells.flat().map((cell) => cell.textContent.length));
  outputBox.style.setProperty("--characters", longest);
  const hint = (detail.at ? "The grids show the part around the first wrong element. " : "")
    + "Choose an output element, by click or arrow keys, to light up what it should read. Enter goes to the next wrong one.";
  const further = detail.further && furtherTable(detail);
  const view = element("div", { className: "elements" },
    detail.listing && element("pre", { className: "log graph", tabIndex: 0 }, detail.listing.join("\n")),
    detail.heat && heatMap(detail.heat, detail.shape), inputBox, outputBox, line, further, element("p", { className: "quiet hint" }, hint));
  scrollTogether(outputs.map(({ viewport }) => viewport));
  parent.append(view);

  function choose(place, side) {
    for (const cell of view.querySelectorAll(".chosen, .read")) {
      cell.classList.remove("chosen", "read");
      cell.removeAttribute("tabindex");
    }
    for (const cells of outputCells) cells[place].classList.add("chosen");
    outputCells[side][place].tabIndex = 0;
    const read = inputs.map(({ cells }, n) => readsAt(detail.inputs[n], place).map((index) => cells.get(index)));
    for (const cell of read.flat()) cell.classList.add("read");
    [...read.flatMap((own) => own.slice(0, 1)), ...outputCells.map((cells) => cells[place])].forEach(bringIntoViewport);
    line.replaceChildren(...readout(detail, place, inputs));
  }

  outputs.forEach(({ table, columnCount }, side) => {
    const cells = outputCells[side];
    const move = (event, place) => {
      // Alt+Left is the browser's Back.
      if (!cells[place] || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      choose(place, side);
      cells[place].focus();
    };
    table.addEventListener("click", (event) => move(event, cells.indexOf(event.target)));
    table.addEventListener("keydown", (event) => {
      const place = cells.indexOf(event.target);
      if (further && event.key === "Enter" && place >= detail.wrong.at(-1)) further.querySelector("tbody tr").focus();
      else move(event, placeAfterKey(event.key, place, columnCount, detail.wrong));
    });
  });
  further?.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    if (!event.target.nextSibling) choose(detail.wrong[0], 1);
    (event.target.nextSibling ?? outputCells[1][detail.wrong[0]]).focus();
  });
  choose(detail.wrong[0] ?? 0, 1);
}
