// Putting things into words, in the page's language.

import { state } from "./state.js";
import { WORDS } from "./words.js";

const PERSON = "person:";
const PIPS = { S: "♠\ufe0e", H: "♥\ufe0e", C: "♣\ufe0e", D: "♦\ufe0e" };
const IN_A_ROW = "A23456789TJQKA";
const RUNS = { Straight: 5, StraightFlush: 5, ThreePair: 3, TwoTrips: 2 }; // Guandan's, in ranks
const PLACES = { 3: ["you", "next", "previous"], 4: ["you", "next", "partner", "previous"] }; // anticlockwise

export const word = (key, ...values) =>
  (WORDS[key]?.[Number(state.isChinese)] ?? key)
    .replace("(s)", String(values[0]) === "1" ? "" : "s")
    .replace(/\{(\d)\}/g, (_, place) => values[place]);

export const isJoker = (name) => "BR".includes(name.at(-1));
export const pip = (name) => PIPS[name[0]];
export const rankName = (rank) => ({ T: "10", B: word("smallJoker"), R: word("bigJoker") })[rank] ?? rank;
export const cardText = (name) => (isJoker(name) ? "" : (name.length > 1 && pip(name)) || "") + rankName(name.at(-1));
export const percent = (share) => `${Math.round(100 * share)}%`;
export const signed = (number, digits = 0) => `${number < 0 ? "−" : number > 0 ? "+" : ""}${Math.abs(number).toFixed(digits)}`;
export const placeOf = (seat, viewer, seats) => PLACES[seats][(seat - viewer + seats) % seats];
export const dateText = (seconds) =>
  new Date(1000 * seconds).toLocaleString(state.isChinese ? "zh" : "en", { dateStyle: "medium", timeStyle: "short" });

export const cardNames = (cards) => (Array.isArray(cards) ? cards : (cards.match(/[SHCD]?[2-9TJQKABR]/g) ?? []));
export const isDeclaration = ({ type }) => ["Bid", "Call", "Rob", "Double"].includes(type);
export const typeName = (play) => (isDeclaration(play) ? word(play.type + Math.min(play.rank, 1), play.rank) : word(play.type));

// By its cards, as in "Straight 3 4 5 6 7".
export const playName = (play) => [typeName(play), ...cardNames(play.cards).map((name) => rankName(name.at(-1)))].join(" ");

// What cards with a wild among them would stand for.
export function readingName({ type, rank }) {
  const first = IN_A_ROW.indexOf(rank);
  if (type in RUNS) return `${word(type)} ${rankName(rank)}–${rankName(IN_A_ROW[first + RUNS[type] - 1])}`;
  return word(type === "ThreeWithTwo" ? "fullHouseOf" : "alikeOf", rankName(rank), word(type));
}

export const isPerson = (player) => player.startsWith(PERSON);

export function playerName(player) {
  if (isPerson(player)) return player.slice(PERSON.length) || word("person");
  return `agent:${player}` in WORDS ? word(`agent:${player}`) : player;
}

export const agentNote = (agent) => word(`about:${agent}` in WORDS ? `about:${agent}` : "aboutOwnAgent");
export const rulesName = (game, rules) => (`rules:${game}:${rules}` in WORDS ? word(`rules:${game}:${rules}`) : rules);

export function messageText({ key, values }) {
  if (key === "wrong_gift") return word(key, values.map((gift) => cardText(gift.cards)).join(" "));
  return word(key, ...values.map(playName));
}
