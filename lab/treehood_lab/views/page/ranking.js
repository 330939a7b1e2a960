// ROC, lift and calibration, for one class against the rest.

// A square plot from 0 to `right` across, and from 0 to `top` up. `marks(x, y)` draws in it.
function plotOf(id, { across, up, right = 1, top = 1, name = (level) => `${amount(100 * level)}%` }, marks) {
  const left = 50, side = Math.min(Math.max(byId(id).clientWidth - left - 18, 80), 280), bottom = side + 10;
  const x = (value) => left + (value / right) * side, y = (value) => bottom - (value / top) * side;
  const middle = { "text-anchor": "middle", class: "faint" };
  return svg("svg", { width: left + side + 18, height: bottom + 36, role: "img", "aria-label": `${up} against ${across}` },
    roundTicks(0, right, 5).map((tick) => [
      svg("path", { d: `M${x(tick)} 10v${side}`, class: "rule" }),
      svg("text", { x: x(tick), y: bottom + 16, ...middle }, `${amount(100 * tick)}%`),
    ]),
    roundTicks(0, top, 5).map((tick) => [
      svg("path", { d: `M${left} ${y(tick)}h${side}`, class: "rule" }),
      svg("text", { x: left - 6, y: y(tick) + 4, ...middle, "text-anchor": "end" }, name(tick)),
    ]),
    svg("text", { x: left + side / 2, y: bottom + 32, ...middle }, across),
    svg("text", { transform: `translate(10 ${10 + side / 2}) rotate(-90)`, ...middle }, up),
    marks(x, y));
}

function drawRanking(positive) {
  const sets = figures.ranking[positive], last = sets.at(-1), set = figures.sets.at(-1);
  const lines = (pointsOf) => (x, y) => sets.map((curves, at) => curves && svg("polyline", {
    points: pointsOf(curves).map(([a, b]) => `${x(a)},${y(b)}`).join(" "), ...lookOf(at),
  }));
  const guide = (d) => svg("path", { d, stroke: "#8795a5", "stroke-dasharray": "2 3" });
  const each = (textOf) => sets.map((curves, at) => curves &&
    html("span", { class: figures.sets[at] }, ` ${figures.sets[at]} `, html("b", {}, textOf(curves))));
  byId("plots").hidden = !last;
  fill("ranking-note", last
    ? `Of the model as fitted. ${percent(last.whole.seen)} of the ${set} rows are ${labelOf(positive)}, ` +
      `and their mean probability of that is ${percent(last.whole.said)}. Dotted lines show a ` +
      "guess at random or, for calibration, true probabilities. Bars are 95% intervals."
    : `There are no curves, as the ${set} rows are all, or none, ${labelOf(positive)}.`);
  if (!last) return;

  fill("roc", html("h3", {}, "ROC"), html("p", {}, "AUC:", each((curves) => curves.auc.toFixed(3))),
    plotOf("roc", { across: "other rows flagged", up: "rows of the class found" }, (x, y) =>
      [guide(`M${x(0)} ${y(0)}L${x(1)} ${y(1)}`), lines((curves) => curves.roc)(x, y)]));

  const top = 1.05 * largest(sets.flatMap((curves) => curves?.lift ?? []));
  const lifts = (curves) => curves.lift.map((lift, at) => [(at + 1) / 100, lift]);
  fill("lift", html("h3", {}, "Lift"),
    html("p", {}, "Top tenth:", each((curves) => `${curves.lift[9].toFixed(2)}×`)),
    plotOf("lift", { across: "rows taken, likeliest first", up: "times the overall rate", top, name: (tick) => `${tick}×` },
      (x, y) => [guide(`M${x(0)} ${y(1)}H${x(1)}`), lines(lifts)(x, y)]));

  const reach = Math.min(1, 1.05 * largest(last.bins.flatMap((bin) => [bin.said, bin.interval[1]])));
  const color = lookOf(sets.length - 1).stroke;
  fill("calibration", html("h3", {}, "Calibration"),
    html("p", {}, `The ${set} rows, in ${counted(last.bins.length, "group")} by probability`),
    plotOf("calibration", { across: "probability given", up: "rate seen", right: reach, top: reach }, (x, y) => [
      guide(`M${x(0)} ${y(0)}L${x(reach)} ${y(reach)}`),
      last.bins.map(({ rows, said, seen, interval }) => svg("g", { class: "bin" },
        svg("title", {}, `${counted(rows, "row")}: given ${percent(said)}, seen ${percent(seen)}`),
        svg("path", { d: `M${x(said)} ${y(interval[0])}V${y(interval[1])}`, stroke: color }),
        svg("circle", { cx: x(said), cy: y(seen), r: 4, fill: color }))),
    ]));
}
