// Picking cards: by clicking, sweeping over them, or typing. It changes only the table's `picked`, `cursor` and `sweep`.

import { columnsOf } from "./hand.js";
import { state, update, updateOwn } from "./state.js";

const TEN_TYPED_WITHIN = 1000; // ms between the 1 and the 0

const under = ({ clientX, clientY }) => document.elementFromPoint(clientX, clientY)?.closest("#hand [data-id]")?.dataset.id;

// A question about the wild, or a suggestion that was taken, was about the cards picked before.
export function pick(picked, more = {}) {
  state.message = null;
  updateOwn({ picked, readings: null, taken: null, ...more });
}

function set(ids, isOn) {
  const others = state.own.picked.filter((id) => !ids.includes(id));
  const picked = isOn ? [...others, ...ids] : others;
  if (picked.length !== state.own.picked.length) pick(picked);
}

export const toggle = (id) => set([id], !state.own.picked.includes(id));

// A sweep that ends above the hand was not meant as one, and is undone.
export function onPointer(event) {
  const { sweep, picked } = state.own;
  const id = under(event);
  if (event.type === "pointerdown" && id && event.button === 0) {
    state.own.sweep = { isOn: !picked.includes(id), before: picked };
    toggle(id);
  } else if (sweep && event.type === "pointermove") {
    if (id) set([id], sweep.isOn);
  } else if (sweep && event.type !== "pointerdown") {
    const isAbove = event.clientY < document.getElementById("hand").getBoundingClientRect().top;
    update({ sweep: null, ...((event.type === "pointercancel" || isAbove) && { picked: sweep.before }) }, state.own);
  }
}

// Whether the key was one of the hand's.
export function onHandKey(key, hand) {
  const { own } = state;
  const ids = Object.values(columnsOf(hand, own.groups, own.order)).flat(2);
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (step) {
    const place = ids.indexOf(own.cursor);
    updateOwn({ cursor: ids.at(place < 0 ? Math.min(step, 0) : (place + step) % ids.length) });
    document.querySelector("#hand [tabindex='0']")?.focus();
    return true;
  }
  const endsTen = key === "0" && performance.now() - own.typedOneAt < TEN_TYPED_WITHIN;
  own.typedOneAt = key === "1" ? performance.now() : NaN;
  if (endsTen) return true;
  const alike = ids.filter((id) => id[1] === ({ 0: "T", 1: "T" }[key] ?? key.toUpperCase()));
  const free = alike.findLast((id) => !own.picked.includes(id));
  set(free ? [free] : alike, Boolean(free));
  return alike.length > 0;
}
