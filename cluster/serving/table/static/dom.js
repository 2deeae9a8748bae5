// Building elements, and bringing the page into line with them. Strings only ever become text nodes.

const SHAPES = ["svg", "line", "polyline", "circle", "text"];

// The first argument is a tag with any classes, as in "div.plate.top". An attribute that is false or null is left out.
export function make(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".").filter(Boolean);
  const element = SHAPES.includes(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (value !== false && value !== null && value !== undefined) element.setAttribute(key, value === true ? "" : value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const when = (condition, className) => (condition ? `.${className}` : "");

// A click on it calls the page's action of that name.
export const button = (action, label, { value, kind = "", ...attributes } = {}) =>
  make(`button.${kind}`, { type: "button", "data-action": action, "data-value": value, ...attributes }, label);

// A change to it sets that key of the page's form. `options` are [value, label].
export const select = (key, options, chosen, attributes = {}) =>
  make("select", { "data-key": key, ...attributes }, options.map(([value, label]) => make("option", { value, selected: value === chosen }, label)));

// Elements that stay are kept, and with them the focus, a scroll position, and a click under way.
export function patch(parent, wanted) {
  wanted.forEach((fresh, place) => {
    const old = parent.childNodes[place];
    if (!old) return parent.append(fresh);
    if (old.isEqualNode(fresh)) return;
    if (old.nodeName !== fresh.nodeName || !old.attributes || old.nodeName === "SELECT") return old.replaceWith(fresh);
    for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    patch(old, [...fresh.childNodes]);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}
