// Drawing cards. A card's name is its suit and its rank, as in "HT"; the jokers are "SB" and "HR".

import { make, when } from "./dom.js";
import { cardText, isJoker, percent, pip, rankName, signed, typeName, word } from "./text.js";

// It lies in a slot, which shrinks when room is short, so that cards overlap more.
export function card(name, scene, { tag = "span", isNew = false, ...attributes } = {}) {
  const isWild = name === scene.wild;
  const classes = when("HD".includes(name[0]), "red") + when(name[1] === scene.level, "level") + when(isWild, "wild") + when(isNew, "new");
  const label = [cardText(name), isWild && word("wild"), isNew && word("newCard")].filter(Boolean).join(", ");
  const face = make(
    `${tag}.card${classes}`,
    { "data-card": name, "aria-label": label, role: tag === "span" && "img", ...attributes },
    make("b", {}, isJoker(name) ? word("joker") : rankName(name[1])),
    make("i", {}, isJoker(name) ? "" : pip(name)),
    make("u", {}, isWild ? word("wild") : isJoker(name) ? "★" : pip(name)),
  );
  return make("span.slot", {}, face);
}

export const fan = (names, scene) => names.length > 0 && make("span.fan", {}, names.map((name) => card(name, scene)));

// A move with what an agent thinks of it.
export function verdict(move, scene) {
  const figures = move.chance_to_win !== null && [
    make("strong", {}, move.sure ? word("sure") : word("chance", percent(move.chance_to_win))),
    make("small", {}, word("expected", signed(move.expected_score, 2))),
  ];
  return [fan(move.cards, scene) || make("span.name", {}, typeName(move)), make("span.figures", {}, figures)];
}
