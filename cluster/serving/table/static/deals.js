// The list of recorded deals. It looks again every few seconds, so that new ones appear.

import { button, make, select } from "./dom.js";
import { header, prompt } from "./frame.js";
import { ask, call, remember, remembered, state, update, updateOwn } from "./state.js";
import { dateText, isPerson, playerName, signed, word } from "./text.js";

const LOOK_AGAIN = 3000; // ms
const FILTERS = { game: ["", "guandan", "doudizhu"], result: ["", "won", "lost"], order: ["newest", "oldest", "best", "worst"] };

function load(own) {
  clearTimeout(own.timer);
  own.timer = setTimeout(() => state.own === own && load(own), LOOK_AGAIN);
  remember("filter", own.form, sessionStorage);
  ask(call(`deals?${new URLSearchParams(own.form)}`), (list) => {
    state.message = null;
    updateOwn({ list });
  });
}

export function enter() {
  load((state.own = { list: null, form: remembered("filter", { game: "", result: "", player: "", order: "newest", page: 0 }, sessionStorage) }));
}

export function onChange(key, value) {
  update({ page: 0, [key]: value }, state.own.form);
  load(state.own);
}

export const actions = { page: (page) => onChange("page", Number(page)) };

function listed({ file, row, deal, time, game, players, scores }) {
  const seat = Math.max(0, players.findIndex(isPerson));
  const names = players.map((player, each) => make(each === seat ? "b" : "span", {}, playerName(player), each < players.length - 1 && ", "));
  const about = [word(game), dateText(time), !players.some(isPerson) || row ? `${file} · ${word("dealNumber", deal)}` : null];
  const score = make(`strong.${scores[seat] > 0 ? "up" : "down"}`, {}, signed(scores[seat]));
  const link = make("a", { href: `#/deal/${encodeURIComponent(file)}/${row}/0` }, make("span", {}, names), make("small", {}, about.filter(Boolean).join(" · ")));
  return make("li", {}, link, score);
}

export function draw({ list, form }) {
  const filter = ([key, values]) =>
    select(key, values.map((value) => [value, word(`${key === "game" && value ? "" : `${key}:`}${value}`)]), form[key], { "aria-label": word(`${key}Filter`) });
  const search = make("input", { "data-key": "player", type: "search", value: form.player, placeholder: word("playerFilter"), "aria-label": word("playerFilter") });
  const count = list && word(!list.is_complete ? "stillReading" : list.games > list.deals ? "dealsAndGames" : "dealCount", list.deals, list.games);
  const turn = (step, label) => button("page", word(label), { value: form.page + step, disabled: form.page + step < 0 || form.page + step >= list.pages });
  const panel = make(
    "section.panel",
    { id: "deals" },
    make("h2", {}, word("replays")),
    make("div.filters", {}, Object.entries(FILTERS).map(filter), search),
    prompt(count),
    list?.unreadable.length > 0 && make("p.error", {}, word("skipped", list.unreadable.length, list.unreadable.slice(0, 3).join(", "))),
    make("ul.list", {}, list?.listed.map(listed)),
    list?.pages > 1 && make("div.buttons", {}, turn(-1, "earlierPage"), `${form.page + 1} / ${list.pages}`, turn(1, "laterPage")),
  );
  return [make("div.page", {}, header([], state.canPlay && make("a", { href: "#/" }, word("lobby"))), panel)];
}
