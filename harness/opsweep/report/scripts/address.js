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
  history.replaceState(null, "", addressWith(changes));
}
