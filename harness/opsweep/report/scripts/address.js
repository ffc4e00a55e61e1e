// The page's state lives after the # of its address, so that a link keeps it.
function readState() {
  const fragment = location.hash.slice(1);
  if (fragment.includes("=")) return Object.fromEntries(new URLSearchParams(fragment));
  const finding = /^finding-(\d+)$/.exec(fragment);
  return finding ? { show: finding[1], at: "findings" } : { at: fragment };
}

function addressWith(changes) {
  const entries = Object.entries({ ...readState(), ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(entries)}`;
}

// For a change that is already on screen, and is not worth a step of the Back button.
function rememberState(changes) {
  history.replaceState(history.state, "", addressWith(changes));
}

// Where the reader is. Each step of the history keeps its own, and Back returns there.
function rememberPlace() {
  const rows = [...document.querySelectorAll("#failure-list > *")];
  const focus = [];
  for (let node = document.activeElement; node && node !== document.body; node = node.parentElement) {
    focus.unshift([...node.parentElement.children].indexOf(node));
  }
  history.replaceState({
    scroll: scrollY,
    findingsScroll: document.querySelector("#findings nav")?.scrollTop,
    rows: rows.length,
    open: rows.flatMap((row, at) => (row.open ? [at] : [])),
    focus,
  }, "");
}

function returnTo({ scroll, findingsScroll, focus }) {
  document.querySelector("#findings nav")?.scrollTo(0, findingsScroll);
  focus.reduce((node, at) => node?.children[at], document.body)?.focus({ preventScroll: true });
  scrollTo(0, scroll);
}

function goTo(address) {
  rememberPlace();
  history.pushState(null, "", address);
}
