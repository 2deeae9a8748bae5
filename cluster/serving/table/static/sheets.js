// What stays on the felt until it is read: how a deal opened, and how it ended.

import { fan } from "./cards.js";
import { make } from "./dom.js";
import { rankName, signed, word } from "./text.js";

const LEVELS = "23456789TJQKA";

const row = (...cells) => make("div.row", {}, cells);
const line = (text) => make("p", {}, text);

export function hasNotice(scene) {
  const isExchanged = !scene.opening && scene.gifts?.length > 0;
  return isExchanged || scene.resisted?.length > 0 || scene.extra?.length > 0;
}

function noticeOf(scene, title) {
  if (scene.extra) {
    const isForced = scene.declared.length > 0 && scene.declared.every(({ rank }) => rank === "0");
    return [make("h2", {}, word("takesExtra", title(scene.landlord))), fan(scene.extra, scene), isForced && line(word("forcedLandlord"))];
  }
  if (scene.resisted.length) {
    const shown = [...new Set(scene.resisted)].map((seat) => [title(seat), scene.resisted.filter((each) => each === seat).map(() => "HR")]);
    return [make("h2", {}, word("resisted")), make("div.rows", {}, shown.map(([name, jokers]) => row(word("shows", name), fan(jokers, scene))))];
  }
  const gifts = scene.gifts.map((gift) => row(word(`gave${gift.type}`, title(gift.from), title(gift.to)), fan([gift.card], scene)));
  return [make("h2", {}, word("Tribute")), make("div.rows", {}, gifts)];
}

export const notice = (scene, title) => make("section.sheet.notice", {}, noticeOf(scene, title));

function multipliers({ score_parts: parts, declared }, title) {
  if (!parts) return [word("nobodyBid")];
  const steps = [
    word(declared[0]?.type === "Bid" ? "partBid" : "partBase", parts.bid),
    parts.robs && word("partRobs", parts.robs, 2 ** parts.robs),
    parts.bombs && word("partBombs", parts.bombs, 2 ** parts.bombs),
    parts.spring && word("partSpring"),
    ...parts.doubled.map((seat) => word("partDoubled", title(seat))),
    parts.cap && word("partCap", parts.cap),
  ];
  return [steps.filter(Boolean).join(" · "), word("settling")];
}

function rise({ ending, seat }, { order, scores, team_levels: before }) {
  const winners = order[0] % 2;
  const side = word(winners === seat % 2 ? "ourSide" : "theirSide");
  const partnersPlace = order.indexOf((order[0] + 2) % 4);
  const finish = word(`finish${partnersPlace}`, side);
  if ("won_match" in ending) return [finish, word(ending.won_match ? "wonMatch" : "lostMatch")];
  if (!scores[seat]) return [finish, word("failedAtA", side), ...resets(before, ending.team_levels, seat)];
  if (!before) return [finish];
  const [from, to] = [before[winners], ending.team_levels[winners]];
  const gained = LEVELS.indexOf(to) - LEVELS.indexOf(from);
  const rises = gained > 0 && word(to === "A" ? "risesToA" : "rises", side, gained, rankName(from), rankName(to));
  return [finish, rises, ...resets(before, ending.team_levels, seat)];
}

const resets = (before, after, seat) =>
  [0, 1].filter((team) => before[team] === "A" && after[team] === "2").map((team) => word("backToTwo", word(team === seat % 2 ? "ourSide" : "theirSide")));

export function result(view, scene, title) {
  const score = scene.scores[view.seat];
  const heading = word(score > 0 ? "won" : score < 0 ? "lost" : "drawn", signed(score));
  const inOrder = [...new Set([...(scene.order ?? []), ...view.players.keys()])];
  const standing = (seat) => {
    const place = scene.order?.indexOf(seat) ?? -1;
    const role = place >= 0 ? word(`place${place}`) : seat === scene.landlord && word("landlord");
    return row(make("span.who", {}, title(seat), role && make("small", {}, role)), make("strong", {}, signed(scene.scores[seat])), fan(scene.hands[seat], scene));
  };
  const lines = scene.order ? rise(view, scene) : multipliers(scene, title);
  const unsaved = !view.ending.record && make("p.error", {}, word("unsaved"));
  const story = make("div.story", {}, make("h2", {}, heading), lines.filter(Boolean).map(line), unsaved);
  return make("section.sheet.result", {}, story, make("div.standings", {}, inOrder.map(standing)));
}
