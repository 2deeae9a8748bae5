// Stepping through a recorded deal, with every hand face up. The step is in the address.

import { fan, verdict } from "./cards.js";
import { button, make, when } from "./dom.js";
import { factsOf, lastDeed, plate } from "./felt.js";
import { header, prompt } from "./frame.js";
import { plot } from "./plot.js";
import { ask, call, state, updateOwn } from "./state.js";
import { isPerson, percent, playerName, playName, signed, word } from "./text.js";

const MOST_MISTAKES = 6;
const SLIGHT = 0.1; // of what counts as a mistake; anything less is not listed

export function enter(file, row, step) {
  state.own = { file, row, deal: null };
  ask(call(`deal?${new URLSearchParams({ file, row })}`), (deal) => {
    Object.assign(state.own, { deal, viewer: Math.max(0, deal.players.findIndex(isPerson)) });
    goTo(Number(step) || 0);
  });
}

function goTo(move) {
  const { deal, file, row } = state.own;
  const step = Math.max(0, Math.min(Math.round(move), deal.opinions.length));
  history.replaceState(null, "", `#/deal/${encodeURIComponent(file)}/${row}/${step}`);
  updateOwn({ step });
}

// The viewer's own, the costliest first.
function mistakesOf({ deal: { opinions }, viewer }) {
  const own = [...opinions.keys()].filter((move) => opinions[move].seat === viewer && opinions[move].gravity >= SLIGHT);
  return own.sort((first, second) => opinions[second].gravity - opinions[first].gravity).slice(0, MOST_MISTAKES);
}

function nextMistake(own, direction) {
  const ahead = mistakesOf(own).filter((move) => Math.sign(move - own.step) === direction);
  return ahead.sort((first, second) => direction * (first - second))[0];
}

export const actions = {
  go: (step) => goTo(Number(step)),
  point(_, { clientX }) {
    const { left, width } = document.getElementById("plot").getBoundingClientRect();
    goTo(((clientX - left) / width) * (state.own.deal.opinions.length + 1) - 0.5);
  },
  view: (seat) => updateOwn({ viewer: Number(seat) }),
};

export function onKey({ key }) {
  const id = { ArrowLeft: "earlier", ArrowRight: "later", ArrowUp: "earlier-mistake", ArrowDown: "later-mistake" }[key];
  document.getElementById(id)?.click();
  return Boolean(id);
}

const costText = ({ cost }) => ("chance" in cost ? word("costInChance", percent(cost.chance)) : word("costInScore", cost.score.toFixed(2)));

function opinionOf({ judge }, scene, opinion) {
  const panel = (label, move, kind = "") => make(`div.verdict${kind}`, {}, make("em", {}, label), verdict(move, scene));
  if (!opinion) return null;
  const { played, best, gravity } = opinion;
  const differs = playName(played) !== playName(best) || gravity > 0;
  const label = gravity >= SLIGHT ? `${word("better")} · ${costText(opinion)}` : word("preferred", playerName(judge));
  return [panel(word("played"), played), differs && panel(label, best, when(gravity >= 1, "marked"))];
}

export function draw(own) {
  const back = make("a", { href: "#/deals" }, word("replays"));
  if (!own.deal) return [header([], back), prompt()];
  const { deal, step, viewer } = own;
  const [scene, opinion, mistakes] = [deal.scenes[step], deal.opinions[step], mistakesOf(own)];
  const title = (seat) => (isPerson(deal.players[seat]) ? word("you") : word("seat", seat));
  const seatRow = (_, seat) =>
    make(
      `section.hand-row.seat${seat}${when(seat === viewer, "viewer")}`,
      {},
      button("view", plate(deal, scene, seat, title), { value: seat, "aria-pressed": String(seat === viewer) }),
      make("div.open", {}, fan(scene.hands[seat], scene)),
      lastDeed(scene, seat, title),
    );
  const mistake = (move) => {
    const label = [make("strong", {}, costText(deal.opinions[move])), make("small", {}, `${move + 1}. ${playName(deal.opinions[move].played)}`)];
    return button("go", label, { value: move, kind: when(deal.opinions[move].gravity >= 1, "marked") + when(move === step, "taken") });
  };
  const stepper = (id, to) => button("go", word(id), { id, value: to, disabled: !(to >= 0 && to <= deal.opinions.length) });
  const scores = scene.scores?.map((score, seat) => `${title(seat)} ${signed(score)}`).join(", ");
  return [
    make(
      "div.frame.replay",
      {},
      header([word(deal.game), ...factsOf(scene, viewer)], back, state.canPlay && make("a", { href: "#/" }, word("lobby"))),
      make("div", { id: "hands" }, deal.players.map(seatRow)),
      make("div", { id: "mistakes", role: "group", "aria-label": word("mistakes") }, mistakes.length ? mistakes.map(mistake) : word("noMistakes", title(viewer))),
      prompt(opinion ? word("toMove", step + 1, deal.opinions.length, title(opinion.seat)) : word("finalScores", scores)),
      make("div", { id: "opinion" }, opinionOf(deal, scene, opinion)),
      plot(deal, step, viewer, mistakes),
      make("div.steps", {}, stepper("earlier-mistake", nextMistake(own, -1)), stepper("earlier", step - 1), stepper("later", step + 1), stepper("later-mistake", nextMistake(own, 1))),
    ),
  ];
}
