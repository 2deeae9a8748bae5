// The person's cards, in columns: their own groups first, and then the rest by rank or by suit.
// A card's id is its name and which copy it is, as in "HT0".

import { card } from "./cards.js";
import { make, when } from "./dom.js";
import { isJoker, rankName, word } from "./text.js";

export const nameOf = (id) => id.slice(0, 2);
export const idsOf = (names) => names.map((name, place) => name + names.slice(0, place).filter((other) => other === name).length);

// The server sends a hand strongest first, and each order keeps that among equals.
const byRank = (ids) => [...Map.groupBy(ids, (id) => id[1]).values()];
const bySize = (ids) => byRank(ids).sort((first, second) => second.length - first.length);
const bySuit = (ids) => [...Map.groupBy(ids, (id) => (isJoker(nameOf(id)) ? "" : id[0])).values()];
export const ORDERS = [byRank, bySize, bySuit];

// Groups are kept by name, and lose the cards that have left the hand.
export function columnsOf(hand, groups, order) {
  const free = idsOf(hand);
  const take = (name) => free.splice(free.findIndex((id) => nameOf(id) === name), 1)[0];
  const grouped = groups.map((names) => names.flatMap((name) => (free.some((id) => nameOf(id) === name) ? [take(name)] : [])));
  return { grouped: grouped.filter((ids) => ids.length), rest: ORDERS[order](free) };
}

function received({ gifts = [], extra, landlord }, seat) {
  return landlord === seat ? extra : gifts.filter((gift) => gift.to === seat).map((gift) => gift.card);
}

export function drawHand(scene, seat, { groups, order, picked, cursor }) {
  const { grouped, rest } = columnsOf(scene.hands[seat], groups, order);
  const fresh = idsOf(received(scene, seat));
  const focusable = cursor ?? [...grouped, ...rest].flat()[0];
  const one = (id) => {
    const state = { "data-id": id, "aria-pressed": String(picked.includes(id)), tabindex: id === focusable ? 0 : -1 };
    return card(nameOf(id), scene, { tag: "button", isNew: fresh.includes(id), ...state });
  };
  const column = (isGroup) => (ids) => make(`div.column${when(isGroup, "group")}`, {}, ids.map(one));
  return make("div", { id: "hand" }, grouped.map(column(true)), rest.map(column(false)));
}

// 记牌器: how many of each rank the other hands hold between them.
export function counter({ unseen, level }, isOn) {
  const ranks = level ? [..."RB", level, ...[..."AKQJT98765432"].filter((rank) => rank !== level)] : [..."RB2AKQJT9876543"];
  const cell = (rank) =>
    make(`span${when(!unseen[rank], "gone")}`, {}, make("b", {}, isJoker(rank) ? word(`short${rank}`) : rankName(rank)), unseen[rank] ?? 0);
  return make("div", { id: "counter", role: "group", "aria-label": word("counter") }, isOn && ranks.map(cell));
}
