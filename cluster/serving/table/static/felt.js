// Drawing a scene: the seats, what each last did, and the facts of the deal. A `deal` has its players and its plays.

import { fan } from "./cards.js";
import { make, when } from "./dom.js";
import { cardText, placeOf, playerName, playName, rankName, typeName, word } from "./text.js";

export function lastDeed(scene, seat, title) {
  if (scene.plays_made) {
    const move = scene.trick.findLast((made) => made.seat === seat);
    if (!move || (seat === scene.turn && !scene.must_lead)) return null;
    const isTop = !scene.must_lead && move === scene.trick.findLast((made) => made.cards.length);
    return make(`div.deed.${isTop ? "top" : "spent"}`, {}, fan(move.cards, scene), make("span.name", {}, typeName(move)));
  }
  const gift = scene.gifts?.findLast((given) => given.from === seat);
  if (gift) return make("div.deed", {}, fan([gift.card], scene), make("span.name", {}, `${word(gift.type)} → ${title(gift.to)}`));
  const said = scene.declared?.findLast((made) => made.seat === seat);
  return said && make("div.deed", {}, make("span.name", {}, typeName(said)));
}

function badges(scene, seat) {
  if (scene.order) return scene.order.includes(seat) && make("span.badge", {}, word(`place${scene.order.indexOf(seat)}`));
  if (scene.landlord === null) return null;
  const raises = scene.declared.filter((made) => made.seat === seat && made.rank !== "0").map(typeName);
  const role = word(seat === scene.landlord ? "landlord" : "peasant");
  return [make(`span.badge${when(seat === scene.landlord, "gold")}`, {}, role), raises.length > 0 && make("small", {}, raises.slice(-2).join(", "))];
}

export function plate({ players }, scene, seat, title) {
  return make(
    `div.plate${when(seat === scene.turn, "on-turn")}`,
    {},
    make("strong", {}, title(seat), scene.left[seat] > 0 && make("span.left", { "aria-label": word("cardsLeft", scene.left[seat]) }, scene.left[seat])),
    make("span.player", { title: playerName(players[seat]) }, playerName(players[seat])),
    make("span.badges", {}, badges(scene, seat)),
  );
}

export const seats = (deal, scene, viewer, title) =>
  deal.players.map((_, seat) =>
    make(`section.seat.${placeOf(seat, viewer, deal.players.length)}`, {}, plate(deal, scene, seat, title), lastDeed(scene, seat, title)),
  );

export function factsOf(scene, viewer, levels = scene.team_levels) {
  return [
    scene.level && word("level", rankName(scene.level)),
    levels && word("teamLevels", rankName(levels[viewer % 2]), rankName(levels[1 - (viewer % 2)])),
    scene.extra?.length && word("extra", scene.extra.map(cardText).join(" ")),
    scene.score_parts && !scene.scores && word("atStake", scene.score_parts.at_stake[viewer]),
  ];
}

export function logOf({ plays }, scene, title) {
  const gifts = (scene.gifts ?? []).map((gift) => word("gave", title(gift.from), title(gift.to), cardText(gift.card)));
  const moves = [...(scene.declared ?? []), ...plays.slice(0, scene.plays_made)];
  return make("ol.log", {}, [...gifts, ...moves.map((move) => `${title(move.seat)}: ${playName(move)}`)].map((line) => make("li", {}, line)));
}
