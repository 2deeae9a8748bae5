// Choosing a game and the agents, or going back to a game under way. The choices are remembered.

import { button, make, select } from "./dom.js";
import { dialog, header, prompt } from "./frame.js";
import { ask, call, explain, remember, remembered, state, update, updateOwn } from "./state.js";
import { agentNote, dateText, placeOf, playerName, rulesName, word } from "./text.js";

function load() {
  const onlyReplays = () => {
    state.canPlay = false;
    location.replace("#/deals");
  };
  ask(call("lobby"), (lobby) => updateOwn({ lobby }), (refusal) => (refusal.status === 404 ? onlyReplays() : explain(refusal)));
}

// Everyone gets a name, so that no two share a tally.
const guestName = () => `${word("guest")} ${1000 + Math.floor(9000 * Math.random())}`;

export function enter() {
  state.own = { lobby: null, form: remembered("lobby", { name: guestName() }) };
  load();
}

export const onReturn = load;

// What is remembered may no longer be on offer.
function chosen({ lobby, form }) {
  const among = (options, key) => (options.includes(form[key]) ? form[key] : options[0]);
  const game = among(Object.keys(lobby.games), "game");
  const { seats, agents, rules } = lobby.games[game];
  const others = Array.from({ length: seats - 1 }, (_, step) => among(agents, `${game} ${step}`));
  return { game, rules: among(rules, `${game} rules`), agents: others, name: form.name };
}

export function onChange(key, value) {
  update({ [key]: value }, state.own.form);
  remember("lobby", state.own.form);
}

export const actions = {
  start() {
    if (!state.own.form.name.trim()) onChange("name", guestName());
    remember("lobby", state.own.form);
    ask(call("tables", chosen(state.own)), ({ table }) => (location.hash = `#/table/${table}`));
  },
  giveUp(table) {
    state.dialog = null;
    ask(call(`tables/${table}`, undefined, "DELETE"), load);
  },
};

export const onKey = ({ key, target }) => key === "Enter" && target.matches("input") && !state.request && (actions.start(), true);

function newTable(own) {
  const { game, rules, agents, name } = chosen(own);
  const offer = own.lobby.games[game];
  const field = (label, control, note) => make("label", {}, make("span", {}, word(label)), control, note && make("small", {}, note));
  const named = offer.agents.map((agent) => [agent, playerName(agent)]);
  return make(
    "section.panel",
    { id: "lobby" },
    make("h2", {}, word("sitDown")),
    field("game", select("game", Object.keys(own.lobby.games).map((each) => [each, word(each)]), game)),
    field("rules", select(`${game} rules`, offer.rules.map((each) => [each, rulesName(game, each)]), rules)),
    agents.map((agent, step) => field(placeOf(step + 1, 0, offer.seats), select(`${game} ${step}`, named, agent), agentNote(agent))),
    field("yourName", make("input", { "data-key": "name", value: name, maxlength: 24, autocomplete: "nickname" })),
    button("start", word("start"), { kind: "main", disabled: Boolean(state.request) }),
  );
}

function underWay({ table, game, rules, lineup, deal, touched }) {
  const title = `${word(game)} · ${rulesName(game, rules)} · ${word("dealNumber", deal)}`;
  const link = make("a", { href: `#/table/${table}` }, make("strong", {}, title), make("small", {}, `${lineup.map(playerName).join(", ")} · ${dateText(touched)}`));
  return make("li", {}, link, button("open", word("giveUp"), { value: table }));
}

export function draw(own) {
  const tables = own.lobby?.tables ?? [];
  const listed = tables.length > 0 && make("section.panel", { id: "tables" }, make("h2", {}, word("underWay")), make("ul.list", {}, tables.map(underWay)));
  const page = make("div.page", {}, header([], make("a", { href: "#/deals" }, word("replays"))), prompt(), make("div.panels", {}, own.lobby && newTable(own), listed));
  const stay = button("close", word("keepIt"), { kind: "main" });
  return [page, state.dialog && dialog(word("giveUpTitle"), make("p", {}, word("giveUpText")), button("giveUp", word("giveUp"), { value: state.dialog }), stay)];
}
