// What every page has: the header, the line for messages, and dialogs.

import { button, make, when } from "./dom.js";
import { state } from "./state.js";
import { messageText, word } from "./text.js";

export const header = (facts, ...controls) =>
  make(
    "header",
    {},
    make("h1", {}, "Shangyou ", make("span", { lang: "zh" }, "上游")),
    make("div.facts", {}, facts.filter(Boolean).map((fact) => make("span", {}, fact))),
    make("nav", {}, controls, button("language", word("otherLanguage"))),
  );

// A message, or the wait for the server, takes the place of the usual text.
export function prompt(usual = "") {
  const { message, request } = state;
  const text = request === "slow" ? word("waiting") : message ? messageText(message) : usual;
  return make(`p${when(message?.isError && request !== "slow", "error")}`, { id: "prompt", role: "status" }, text);
}

export const dialog = (title, content, ...buttons) =>
  make("div.veil", {}, make("section.dialog", { role: "dialog", "aria-label": title }, make("h2", {}, title), content, make("div.buttons", {}, buttons)));
