// The list of failures, with its search and filters. failure_list.py makes the data.
const FAILURES_AT_FIRST = 20;
const FAILURES_MORE = 200;
const FILTERS = ["backend", "op", "verdict", "status", "finding"];

function unpackFailures({ kinds, forms, rows }) {
  const unpacked = kinds.map(([backend, op, verdict, known, finding, front]) =>
    ({ backend, op, verdict, front, status: known ? "known" : "new", finding: finding === null ? "" : `${finding + 1}` }));
  return rows.map(([number, rest]) => {
    const kind = unpacked[number];
    return typeof rest === "number" ? { kind, case: kind.front + forms[rest] } : { kind, ...rest };
  });
}

function matchingFailures(failures, state) {
  const filters = FILTERS.filter((name) => state[name]);
  const query = (state.q ?? "").trim().toLowerCase();
  const words = query.split(/\s+/);
  const matches = failures.filter((failure) =>
    filters.every((name) => failure.kind[name] === state[name]) && words.every((word) => failure.case.includes(word)));
  // One id is often the front of others.
  return [...matches.filter((failure) => failure.case === query), ...matches.filter((failure) => failure.case !== query)];
}

function drawFailure(failure, commands, body) {
  const { backend, verdict, finding } = failure.kind;
  const link = (text, state) => element("a", { href: `#${new URLSearchParams(state)}` }, text);
  body.append(element("pre", { className: "log" }, failure.message ?? "This page leaves out its message; results.json has it."));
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

function failureRow(failure, commands) {
  const { backend, verdict, status } = failure.kind;
  const body = element("div", { className: "padded" });
  const row = element("details", { className: "failure" },
    element("summary", {},
      element("span", { className: `verdict ${status}` }, `${status === "known" ? "known" : "✗"} ${verdict}`),
      element("code", {}, failure.case),
      element("span", { className: "quiet backend" }, backend)),
    body);
  row.addEventListener("toggle", () => body.hasChildNodes() || drawFailure(failure, commands, body));
  return row;
}

// Gives the function that brings the list in line with a state.
function startFailures(section) {
  const data = embeddedData(section);
  const failures = unpackFailures(data);
  const [form, count, list, more] = ["form", "#matches", "#failure-list", "#more"].map((name) => section.querySelector(name));
  const fields = [...form.querySelectorAll("[name]")];
  let matches = [];

  function extend(by) {
    const shown = list.children.length;
    list.append(...matches.slice(shown, shown + by).map((failure) => failureRow(failure, data.commands)));
    more.hidden = list.children.length === matches.length;
    const scope = failures.length < data.total ? "that this page names" : "in this run";
    count.textContent = `${spellNumber(matches.length)} of the ${spellNumber(failures.length)} failures ${scope}`
      + (!matches.length ? ". Passing cases are not listed." : more.hidden ? "." : `; the first ${spellNumber(list.children.length)} are below.`);
  }

  function filter(state) {
    matches = matchingFailures(failures, state);
    list.replaceChildren();
    extend(FAILURES_AT_FIRST);
    const isAskedFor = matches.length === 1 || matches[0]?.case === state.q;
    if (matches.length && (isAskedFor || !document.getElementById("findings"))) {
      list.firstChild.open = true;
      // Now, and not on the toggle event, so that the page has its full height when it scrolls here.
      drawFailure(matches[0], data.commands, list.firstChild.lastChild);
    }
  }

  function followForm(valueOf) {
    rememberState({ ...Object.fromEntries(fields.map((field) => [field.name, valueOf(field)])), at: "failures" });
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
  return (state) => {
    for (const field of fields) field.value = state[field.name] ?? "";
    filter(state);
  };
}
