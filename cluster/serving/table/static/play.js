// A person at a table. The server judges every move; this page knows no rules.

import { columnsOf, idsOf, nameOf, ORDERS } from "./hand.js";
import { onHandKey, pick, toggle } from "./picking.js";
import { sceneOf, stageOf } from "./play_view.js";
import { ask, call, explain, remember, remembered, say, state, update, updateOwn } from "./state.js";
import { cardNames, isDeclaration } from "./text.js";

export { onPointer } from "./picking.js";
export { draw } from "./play_view.js";

const PAUSE = Number(new URLSearchParams(location.search).get("pause") ?? 650); // ms between the agents' moves
const ARMING = Math.min(PAUSE, 350); // ms for which new buttons stay off, so that a double tap cannot reach them
const KEYS = { p: "[data-action=pass], [data-action=declare][data-value='0']", h: "hint", s: "sort", g: "group", l: "arrange", escape: "clear" };

const handOf = (own) => sceneOf(own).hands[own.view.seat];
const post = (own, what, more = {}) => call(`tables/${own.key}/${what}`, { deal: own.view.deal, step: sceneOf(own).step, ...more });

export function enter(key) {
  const own = (state.own = { key, view: null, picked: [], groups: [], order: 0, ...remembered(key, {}, sessionStorage) });
  look(own);
}

function keep(changes) {
  updateOwn(changes);
  const { key, groups, order, readDeal, groupsDeal } = state.own;
  remember(key, { groups, order, readDeal, groupsDeal }, sessionStorage);
}

function look(own, message = null) {
  ask(call(`tables/${own.key}`), (view) => {
    const isSame = own.view?.deal === view.deal && own.view.scenes.at(-1).step === view.scenes[0].step;
    if (!isSame) receive(view);
    if (message) say(message);
  });
}

// Another tab may have played on.
export const onReturn = (own) => own.view && !state.request && look(own);

function receive(view) {
  const { own } = state;
  Object.assign(own, { view, shown: 0, picked: [], cursor: null, hints: null, readings: null, taken: null });
  state.message = view.is_at_risk ? { key: "atRisk", values: [], isError: true } : null;
  if (own.groupsDeal !== view.deal) keep({ groups: [], groupsDeal: view.deal });
  show(0);
}

function show(shown) {
  const { own } = state;
  clearTimeout(own.timer);
  const isLast = shown === own.view.scenes.length - 1; // until then, the new tally would give the ending away
  const wasWatching = stageOf(own) === "watching" && own.isArmed;
  Object.assign(own, { shown, tally: isLast ? own.view.tally : own.tally });
  const isWatching = stageOf(own) === "watching";
  updateOwn({ isArmed: isWatching && (wasWatching || shown > 0) });
  const next = isWatching ? () => show(shown + 1) : () => updateOwn({ isArmed: true });
  own.timer = setTimeout(() => state.own === own && next(), isWatching ? PAUSE : ARMING);
}

function refused(refusal) {
  if (refusal.reason === "ambiguous") return updateOwn({ readings: refusal.plays });
  // With no answer the move may have been made, and the next try then finds that the table has moved on.
  return refusal.reason === "moved_on" ? look(state.own, "moved_on") : explain(refusal);
}

const send = (what, move) => ask(post(state.own, what, move), receive, refused);
const make = ({ type, rank, cards }) => send("moves", { type, rank, cards: cardNames(cards) });
const take = (move, isClicked) => pick(idsOf(move.cards), { taken: { move, isClicked } });

// The picked cards become a group, or if they are just one, go back among the rest.
function group() {
  const { groups, order, picked } = state.own;
  const hand = handOf(state.own);
  const { grouped } = columnsOf(hand, groups, order);
  const wasGroup = grouped.some((ids) => ids.length === picked.length && ids.every((id) => picked.includes(id)));
  const others = grouped.map((ids) => ids.filter((id) => !picked.includes(id)));
  const chosen = wasGroup ? [] : [idsOf(hand).filter((id) => picked.includes(id))];
  keep({ groups: [...chosen, ...others].map((ids) => ids.map(nameOf)) });
  pick([]);
}

export const actions = {
  play() {
    const { picked, taken } = state.own;
    if (taken?.move.cards.length) return make(taken.move);
    return picked.length ? send("moves", { cards: picked.map(nameOf) }) : say("pickCards", [], true);
  },
  pass: () => send("moves"),
  declare: (rank) => send("moves", { rank }),
  reading: (place) => make(state.own.readings[place]),
  deal: () => send("deals"),
  skip: () => show(state.own.view.scenes.length - 1),
  read() {
    keep({ readDeal: state.own.view.deal });
    show(state.own.shown);
  },
  hint: () =>
    ask(post(state.own, "hints"), (hints) => {
      state.own.hints = hints;
      take(hints[0], false);
    }, refused),
  take(place) {
    const { hints, taken } = state.own;
    return taken?.move === hints[place] && taken.isClicked ? make(hints[place]) : take(hints[place], true);
  },
  arrange: () =>
    ask(post(state.own, "plans"), (groups) => {
      keep({ groups });
      pick([]);
    }, refused),
  group,
  sort() {
    const { order, groups } = state.own; // suits count only where there are flushes
    keep(groups.length ? { groups: [] } : { order: (order + 1) % (sceneOf(state.own).level ? ORDERS.length : 2) });
  },
  clear: () => pick([], { hints: null }),
  counter() {
    remember("hasCounter", !state.hasCounter);
    update({ hasCounter: !state.hasCounter });
  },
  leave: () => (location.hash = "#/"),
  giveUp: () => ask(call(`tables/${state.own.key}`, undefined, "DELETE"), () => location.replace("#/")),
};

// Enter makes the suggestion that was taken, or else does what the main button does.
function controlForEnter({ taken, readings, view }) {
  if (readings) return null;
  if (taken && isDeclaration(taken.move)) return `[data-action=declare][data-value='${taken.move.rank}']`;
  const wouldPass = taken?.move.type === "Pass" || (view.can_only_pass && stageOf(state.own) === "turn");
  return wouldPass ? "[data-action=pass]" : ".moves .main:not([data-action=declare])";
}

// Whether the key was used. It presses a button, so it can do no more than a click could.
export function onKey({ key, target, repeat }, own) {
  if (!own.view || (key === "Enter" && target.matches("a, button:not(.card)"))) return false;
  if (key === " " && target.dataset.id) return toggle(target.dataset.id), true;
  const named = KEYS[key.toLowerCase()]?.replace(/^\w+$/, "[data-action=$&]");
  const amount = /^[0-3]$/.test(key) && `[data-action=declare][data-value='${key}']`;
  const control = document.querySelector((key === "Enter" ? controlForEnter(own) : named || amount) || null);
  if (control && !repeat) control.click();
  return Boolean(control) || key === "Enter" || onHandKey(key, handOf(own));
}
