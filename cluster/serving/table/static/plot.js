// The chance to win along a deal, with a line for each seat. It is drawn in shares of its box, so it needs no size.

import { make, when } from "./dom.js";
import { word } from "./text.js";

export function plot({ opinions, players }, step, viewer, mistakes) {
  const x = (move) => (100 * (move + 0.5)) / (opinions.length + 1);
  const y = (move) => 94 - 88 * opinions[move].played.chance_to_win;
  const known = [...opinions.keys()].filter((move) => opinions[move].played.chance_to_win !== null);
  const lines = players.map((_, seat) => {
    const points = known.filter((move) => opinions[move].seat === seat).map((move) => `${x(move)},${y(move)}`);
    return make(`polyline.seat${seat}${when(seat === viewer, "viewer")}`, { points: points.join(" ") });
  });
  const mark = (move) => make("circle.mark", { cx: `${x(move)}%`, cy: `${y(move)}%`, r: 3 + 2 * Math.min(opinions[move].gravity, 2) });
  return make(
    "svg",
    { id: "plot", role: "img", "aria-label": word("plotTitle"), "data-action": "point" },
    make("line.grid", { x1: 0, x2: "100%", y1: "50%", y2: "50%" }),
    make("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, lines),
    make("line.cursor", { x1: `${x(step)}%`, x2: `${x(step)}%`, y1: 0, y2: "100%" }),
    mistakes.filter((move) => known.includes(move)).map(mark),
    make("text", { x: 4, y: 11 }, word("plotTitle")),
  );
}
