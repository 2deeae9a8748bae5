// The table, as its state has it. Every part has a place of its own in the frame, whatever it holds.

import { verdict } from "./cards.js";
import { button, make, when } from "./dom.js";
import { factsOf, logOf, seats } from "./felt.js";
import { dialog, header, prompt } from "./frame.js";
import { counter, drawHand } from "./hand.js";
import { hasNotice, notice, result } from "./sheets.js";
import { state } from "./state.js";
import { placeOf, readingName, signed, typeName, word } from "./text.js";

export const sceneOf = ({ view, shown }) => view.scenes[shown];

// What the page is doing. The agents' moves are shown one by one, and only the last scene is the person's to act in.
export function stageOf(own) {
  const isRead = own.readDeal === own.view.deal || own.view.plays.some(({ seat }) => seat === own.view.seat);
  if (hasNotice(sceneOf(own)) && !isRead) return "notice";
  if (own.shown < own.view.scenes.length - 1) return "watching";
  return sceneOf(own).scores ? "result" : "turn";
}

function usualPrompt({ view, readings }, scene, stage) {
  if (stage !== "turn") return "";
  if (readings) return word("ambiguous");
  const follow = view.can_only_pass ? "pass" : scene.is_over_partner ? "partner" : "follow";
  return word(`to_${scene.opening ?? (scene.must_lead ? "lead" : follow)}`);
}

// The two or four places at the right. Each button names its scene, and is off until that has been seen for a moment.
function moves(own, scene, stage, control) {
  const main = (action, label, more) => control(action, label, { kind: "main", ...more });
  const { ending, seat, can_only_pass: canOnlyPass } = own.view;
  if (stage === "notice") return main("read", word("carryOn"));
  if (stage === "result") {
    const review = ending.record && make("a.other", { href: `#/deal/${encodeURIComponent(ending.record)}/0/0` }, word("review"));
    return [review, main("deal", word("won_match" in ending ? "newMatch" : "nextDeal"))];
  }
  if (stage === "watching" && !scene.left[seat]) return main("skip", word("skip"));
  const isOff = stage === "watching";
  if (!isOff && scene.opening === "bid") {
    const isAllowed = (rank) => scene.declarations.some((move) => move.rank === rank);
    return [..."0123"].map((rank) => control("declare", typeName({ type: "Bid", rank }), { value: rank, kind: "bid", isOff: !isAllowed(rank) }));
  }
  if (!isOff && scene.declarations?.length) {
    return scene.declarations.map((move) => control("declare", typeName(move), { value: move.rank, kind: move.rank === "1" ? "main" : "other" }));
  }
  return [
    control("pass", word("Pass"), { kind: `other${when(!isOff && canOnlyPass, "urged")}`, isOff: isOff || Boolean(scene.opening) || scene.must_lead }),
    main("play", word(scene.opening && !isOff ? "give" : "play"), { isOff: isOff || canOnlyPass }),
  ];
}

function options({ hints, readings, taken }, scene, control) {
  if (readings) return make("div.options", {}, readings.map((play, value) => control("reading", readingName(play), { value })));
  if (!hints) return null;
  const hint = (move, value) => control("take", verdict(move, scene), { value, kind: `verdict${when(taken?.move === move, "taken")}` });
  return make("div.options", {}, hints.map(hint), make("small", {}, word("hintOrder")));
}

function dialogOf(own, scene, title) {
  const close = button("close", word(state.dialog === "leave" ? "stay" : "close"), { kind: "main" });
  if (state.dialog === "log") return dialog(word("playsSoFar"), [logOf(own.view, scene, title), make("p.keys", {}, word("playKeys"))], close);
  if (state.dialog !== "leave") return null;
  return dialog(word("leaveTitle"), make("p", {}, word("leaveText")), button("giveUp", word("giveUp")), button("leave", word("keepForLater")), close);
}

export function draw(own) {
  if (!own.view) return [header([], make("a", { href: "#/" }, word("lobby"))), prompt()];
  const [{ view, tally }, scene, stage] = [own, sceneOf(own), stageOf(own)];
  const title = (seat) => word(placeOf(seat, view.seat, view.players.length));
  const control = (action, label, { isOff, ...more } = {}) =>
    button(action, label, { "data-scene": `${view.deal} ${scene.step} ${stage}`, disabled: Boolean(isOff || !own.isArmed || state.request), ...more });
  const tool = (action, isOff, more) => button(action, word(action), { disabled: stage === "result" || Boolean(isOff), ...more });
  const facts = factsOf(scene, view.seat, (stage === "result" && view.ending.team_levels) || scene.team_levels);
  const frame = make(
    "div.frame.play",
    { "data-stage": stage },
    header([...facts, tally && word("tally", tally.won, tally.lost, signed(tally.score))], button("open", word("log"), { value: "log" }), button("open", word("leave"), { value: "leave" })),
    make("div", { id: "felt" }, seats(view, scene, view.seat, title), stage === "notice" && notice(scene, title), options(own, scene, control)),
    counter(scene, state.hasCounter),
    prompt(usualPrompt(own, scene, stage)),
    drawHand(scene, view.seat, own),
    make(
      "div.tools",
      {},
      tool("counter", false, { "aria-pressed": String(state.hasCounter) }),
      tool("sort"),
      tool("arrange", stage !== "turn" || state.request),
      tool("group", !own.picked.length),
      tool("clear", !own.picked.length && !own.hints),
      control("hint", word("hint"), { isOff: stage !== "turn" }),
    ),
    make("div.moves", {}, moves(own, scene, stage, control)),
    stage === "result" && result(view, scene, title),
  );
  return [frame, dialogOf(own, scene, title)];
}
