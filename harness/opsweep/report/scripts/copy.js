// The Copy buttons.
function copyable(text, what) {
  return element("div", { className: "copyable" },
    element("pre", { tabIndex: 0 }, text),
    element("button", { type: "button", ariaLabel: `Copy ${what}` }, "Copy"));
}

document.addEventListener("click", async ({ target: button }) => {
  if (!button.matches(".copyable > button")) return;
  const source = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = "Copied";
  } catch {
    // A page served over plain HTTP has no clipboard.
    getSelection().selectAllChildren(source);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
  setTimeout(() => { button.textContent = "Copy"; }, 2000);
});
