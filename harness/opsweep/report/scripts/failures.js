// The list of failures, with its search and filters. failure_list.py makes the data.
const FAILURES_AT_FIRST = 20;
const FAILURES_MORE = 200;
const FILTERS = ["backend", "op", "verdict", "status", "finding"];

function unpackFailures({ kinds, forms, rows }) {
  const unpacked = kinds.map(([backend, op, verdict, known, finding, rule, front]) =>
    ({ backend, op, verdict, front, rule, status: known ? "known" : "new", finding: finding === null ? "" : `${finding + 1}` }));
  return rows.map(([number, rest]) => {
    const kind = unpacked[number];
    return typeof rest === "number" ? { kind, case: kind.front + forms[rest] } : { kind, ...rest };
  });
}

function matchingFailures(failures, state) {
  const filters = FILTERS.filter((name) => state[name]);
  const query = (state.q ?? "").trim().toLowerCase();
  const words = query.split(/\s+/);
  const passes = (failure) => filters.every((name) => failure.kind[name] === state[name]);
  const exact = failures.filter((failure) => failure.case === query || failure.node === query);
  const others = failures.filter((failure) =>
    passes(failure) && !exact.includes(failure) && words.every((word) => failure.case.includes(word)));
  // One id is often the front of others, and it counts for more than a filter that was left on.
  return { exact: exact.some(passes) ? exact.filter(passes) : exact, others };
}

function mentionLine([id, backend, text, finding]) {
  return element("p", { className: "mention" }, element("code", {}, id), ` on ${backend} ${text}`,
    finding && [" ", element("a", { href: addressWith({ show: finding, at: "findings" }) }, `finding ${finding}`)], ".");
}

function rowKey(failure) {
  return `${failure.kind.backend} ${failure.case}`;
}

function drawFailure(failure, { commands, reasons }, body) {
  const { backend, verdict, finding, rule } = failure.kind;
  const link = (text, state) => element("a", { href: `#${new URLSearchParams(state)}` }, text);
  body.append(element("pre", { className: "log" }, failure.message ?? "This page leaves out its message; results.json has it."));
  if (rule) body.append(element("p", { className: "reason" }, element("b", {}, "Known: "), reasons[rule] ?? rule));
  if (failure.detail) showElements(failure.detail, body);
  else if (verdict === "wrong-value") {
    body.append(element("p", { className: "quiet" }, "Elements are kept for the smallest failures only. This command's report has them."));
  }
  body.append(
    copyable(`${commands[backend]} ${failure.rerun_options ?? `--case=${failure.case}`}`, "the command"),
    element("p", { className: "links" },
      document.getElementById(`finding-${finding}`) && element("a", { href: addressWith({ show: finding, at: "findings" }) }, `Finding ${finding}`),
      link("Link to this failure", { q: failure.case, backend, at: "failures" })));
}

function failureRow(failure, data) {
  const { backend, verdict, status } = failure.kind;
  const body = element("div", { className: "padded" });
  const row = element("details", { className: "failure" },
    element("summary", {},
      element("span", { className: `verdict ${status}` }, `${status === "known" ? "known" : "✗"} ${verdict}`),
      element("code", {}, failure.case),
      element("span", { className: "quiet backend" }, backend)),
    body);
  // Now, and not on the toggle event, so that the page has its full height when it scrolls here.
  row.draw = () => body.hasChildNodes() || drawFailure(failure, data, body);
  row.addEventListener("toggle", row.draw);
  row.firstChild.addEventListener("click", () => {
    if (!row.open || readState().open === rowKey(failure)) rememberState({ open: row.open ? "" : rowKey(failure) });
  });
  return row;
}

// Gives the function that brings the list in line with a state, and gives the row that this names.
function startFailures(section) {
  const data = embeddedData(section);
  const failures = unpackFailures(data);
  const [form, count, mentions, list, more] = ["form", "#matches", "#mentions", "#failure-list", "#more"]
    .map((name) => section.querySelector(name));
  const fields = [...form.querySelectorAll("[name]")];
  let matches = [];

  function extend(by) {
    const shown = list.children.length;
    list.append(...matches.slice(shown, shown + by).map((failure) => failureRow(failure, data)));
    more.hidden = list.children.length === matches.length;
    const scope = failures.length < data.total ? "that this page names" : "in this run";
    count.textContent = `${spellNumber(matches.length)} of the ${spellNumber(failures.length)} failures ${scope}`
      + (!matches.length && !mentions.hasChildNodes() ? ". Passing cases are not listed." : more.hidden ? "." : `; the first ${spellNumber(list.children.length)} are below.`);
  }

  function filter(state, place) {
    const { exact, others } = matchingFailures(failures, state);
    const mentioned = data.mentions.filter(([id]) => id === state.q?.trim().toLowerCase());
    const strangers = fields.filter((field) => field.options && state[field.name] && field.value !== state[field.name]);
    matches = [...exact, ...others];
    mentions.replaceChildren(...mentioned.map(mentionLine), ...strangers.map(({ name }) =>
      element("p", { className: "banner" }, `This report has no ${name === "op" ? "operator" : name} ${state[name]}.`)));
    list.replaceChildren();
    const named = state.open ? matches.findIndex((failure) => rowKey(failure) === state.open) : -1;
    extend(Math.max(FAILURES_AT_FIRST, named + 1, place?.rows ?? 0));
    const opensFirst = exact.length || (!mentioned.length && (matches.length === 1 || !document.getElementById("findings")));
    for (const row of (place?.open ?? [named >= 0 ? named : opensFirst ? 0 : -1]).map((at) => list.children[at])) {
      if (!row) continue;
      row.open = true;
      row.draw();
    }
    return list.children[named];
  }

  function followForm(valueOf) {
    rememberState({ ...Object.fromEntries(fields.map((field) => [field.name, valueOf(field)])), open: "", at: "failures" });
    // A form that is reset changes its fields only afterwards.
    for (const field of fields) field.value = valueOf(field);
    filter(readState());
  }

  form.addEventListener("input", () => followForm((field) => field.value));
  form.addEventListener("reset", () => followForm(() => ""));
  form.addEventListener("submit", (event) => event.preventDefault());
  more.addEventListener("click", () => {
    const shown = list.children.length;
    extend(FAILURES_MORE);
    list.children[shown].firstChild.focus();
  });
  return (state, place) => {
    for (const field of fields) field.value = state[field.name] ?? "";
    return filter(state, place);
  };
}
