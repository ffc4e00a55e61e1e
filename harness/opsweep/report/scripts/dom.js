// Every node is made here. A string child becomes a text node, so no text can become markup.
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

function spellNumber(number) {
  return number.toLocaleString("en-US");
}

function embeddedData(parent) {
  const script = parent.querySelector('script[type="application/json"]');
  return script && JSON.parse(script.textContent);
}
