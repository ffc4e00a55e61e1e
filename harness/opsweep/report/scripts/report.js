// Starts the page, and keeps it in line with its address.
const failuresSection = document.getElementById("failures");
const showFailures = failuresSection && startFailures(failuresSection);

function followAddress() {
  const [state, place] = [readState(), history.state];
  showFinding(state.show);
  const row = showFailures?.(state, place);
  if (place) return returnTo(place);
  if (row && state.at === "failures") {
    row.firstChild.focus({ preventScroll: true });
    return row.scrollIntoView();
  }
  const section = state.at && document.getElementById(state.at);
  if (!section) return;
  section.tabIndex = -1;
  section.focus({ preventScroll: true });
  section.scrollIntoView();
}

// A link within the page keeps the filters, and works even if it leads to the present address.
document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  goTo(link.dataset.section ? addressWith({ at: link.dataset.section }) : link.hash);
  followAddress();
});
history.scrollRestoration = "manual";
addEventListener("popstate", followAddress);
for (const type of ["scrollend", "pagehide"]) addEventListener(type, rememberPlace);
followAddress();
