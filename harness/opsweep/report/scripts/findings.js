// The list of findings, and the one that is open beside it.
function drawFinding(article) {
  const data = embeddedData(article);
  if (!data) return;
  const pictures = element("div");
  article.querySelector("script").replaceWith(pictures);
  if (data.detail) showElements(data.detail, pictures);
  if (data.shapeMap) pictures.append(shapeMap(data.shapeMap));
}

function showFinding(number) {
  const articles = [...document.querySelectorAll("#findings article")];
  const shown = articles[number - 1] ?? articles[0];
  const entries = document.querySelectorAll("#findings nav a");
  articles.forEach((article, n) => {
    article.hidden = article !== shown;
    entries[n].ariaCurrent = article === shown ? "true" : null;
  });
  const missing = document.getElementById("no-finding");
  missing.hidden = !number || Boolean(articles[number - 1]);
  missing.textContent = `This report has no finding ${number}.`;
  if (!shown) return;
  drawFinding(shown);
  // The list alone scrolls, and never the page.
  const entry = entries[articles.indexOf(shown)];
  const [inner, outer] = [entry, entry.parentNode].map((node) => node.getBoundingClientRect());
  if (inner.top < outer.top || inner.bottom > outer.bottom) entry.parentNode.scrollTop += inner.top - outer.top - outer.height / 3;
}

document.querySelector("#findings nav")?.addEventListener("click", (event) => {
  const number = event.target.closest("a")?.dataset.finding;
  if (!number || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  goTo(addressWith({ show: number, at: "findings" }));
  showFinding(number);
  const article = document.getElementById(`finding-${number}`);
  const { top } = article.getBoundingClientRect();
  if (top < 0 || top > innerHeight * 0.7) article.scrollIntoView();
  // By keyboard, the next stop should be the finding and not the rest of the list.
  if (event.detail === 0) article.focus({ preventScroll: true });
});

// The list stands before every finding, so Shift+Tab would come to its last entry.
document.querySelector("#findings nav")?.addEventListener("focusin", (event) => {
  const isFromBelow = event.relatedTarget?.closest("#findings article") && event.target.matches(":focus-visible:last-child");
  if (isFromBelow) document.querySelector("#findings nav [aria-current]").focus();
});
