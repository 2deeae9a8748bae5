// The address picks a page, one function draws it, and all input goes to that page's actions.

import * as deals from "./deals.js";
import { patch } from "./dom.js";
import * as lobby from "./lobby.js";
import * as table from "./play.js";
import * as deal from "./replay.js";
import { drawWith, remember, state, update } from "./state.js";

const PAGES = { table, deals, deal };
const EVERYWHERE = {
  language() {
    remember("isChinese", !state.isChinese);
    update({ isChinese: !state.isChinese });
  },
  open: (dialog) => update({ dialog }),
  close: () => update({ dialog: null }),
};

function draw() {
  document.documentElement.lang = state.isChinese ? "zh" : "en";
  patch(document.body, state.page.draw(state.own).filter(Boolean));
}

function follow() {
  const [name, ...parts] = location.hash.slice(2).split("/");
  Object.assign(state, { page: PAGES[name] ?? lobby, message: null, dialog: null, request: null });
  state.page.enter(...parts.map((part) => new URLSearchParams(`part=${part}`).get("part")));
}

// A control acts only if the press began on that very control, in that scene. One of a scene also ignores the second
// click of a double click.
let pressed = null;
const controlAt = ({ target }) => target.closest?.("[data-action]:not(:disabled)");
const identityOf = (control) => control && JSON.stringify({ ...control.dataset });

function onClick(event) {
  const control = controlAt(event);
  const isByPointer = event.detail > 0;
  if (!control || (isByPointer && (identityOf(control) !== pressed || (event.detail > 1 && control.dataset.scene)))) return;
  if (isByPointer) control.blur(); // or Enter would press it again
  (state.page.actions[control.dataset.action] ?? EVERYWHERE[control.dataset.action])(control.dataset.value, event);
}

function onPointer(event) {
  if (event.type === "pointerdown") pressed = identityOf(controlAt(event));
  state.page.onPointer?.(event);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (state.dialog) return event.key === "Escape" && EVERYWHERE.close();
  if (state.page.onKey?.(event, state.own)) event.preventDefault();
}

drawWith(draw);
addEventListener("hashchange", follow);
addEventListener("click", onClick);
addEventListener("keydown", onKey);
addEventListener("input", ({ target }) => state.page.onChange(target.dataset.key, target.value));
document.addEventListener("visibilitychange", () => document.hidden || state.page.onReturn?.(state.own));
for (const type of ["pointerdown", "pointermove", "pointerup", "pointercancel"]) addEventListener(type, onPointer);
follow();
