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
  if (shown) drawFinding(shown);
}

document.querySelector("#findings nav")?.addEventListener("click", (event) => {
  const number = event.target.closest("a")?.dataset.finding;
  if (!number || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState(null, "", addressWith({ show: number, at: "findings" }));
  showFinding(number);
  const article = document.getElementById(`finding-${number}`);
  const { top } = article.getBoundingClientRect();
  if (top < 0 || top > innerHeight * 0.7) article.scrollIntoView();
  // By keyboard, the next stop should be the finding and not the rest of the list.
  if (event.detail === 0) article.focus({ preventScroll: true });
});
