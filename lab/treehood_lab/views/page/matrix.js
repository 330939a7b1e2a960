// True against answered: a confusion matrix or, in regression, a scatter.
// `pairs` holds [truth, answer, weight], and a pair may come more than once.

const MOST_IN_GRID = 30;

function drawMatrix(pairs) {
  if (!figures.classes) return fill("matrix", scatterOf(pairs));
  const n = figures.classes.length, cells = new Map();
  for (const [truth, answer, weight] of pairs) {
    cells.set(truth * n + answer, (cells.get(truth * n + answer) ?? 0) + weight);
  }
  const weighted = figures.weighted ? html("p", { class: "note" }, "Rows count by weight.") : null;
  fill("matrix", n <= MOST_IN_GRID ? gridOf(cells, n) : worstOf(cells, n), weighted);
}

function gridOf(cells, n) {
  const names = figures.shortClasses;
  const isDense = sum(names.map((name) => widthOf(name, "14px") + 20)) > 420;
  const rows = names.map((name, truth) => {
    const counts = names.map((_, answer) => cells.get(truth * n + answer) ?? 0);
    const line = counts.map((count, answer) => {
      const tint = answer === truth ? "0 114 178" : "213 94 0";
      const background = `rgb(${tint} / ${count && 0.12 + (0.4 * count) / sum(counts)})`;
      const title = `${figures.classes[truth]}, answered as ${figures.classes[answer]}`;
      return html("td", { title, style: { background } }, count || !isDense ? amount(count) : "");
    });
    return html("tr", {}, html("th", { scope: "row", title: figures.classes[truth] }, html("span", {}, name)), line);
  });
  const heads = names.map((name) => html("th", { scope: "col" }, html("span", {}, name)));
  return html("table", { class: isDense ? "grid dense" : "grid" },
    html("thead", {}, html("tr", {}, html("th", { class: "corner" }, `true ${clipped(figures.target, 20)} ↓`, html("br"), "answered →"), heads)),
    html("tbody", {}, rows));
}

function worstOf(cells, n) {
  const wrong = [...cells].filter(([cell]) => Math.floor(cell / n) !== cell % n);
  const rows = wrong.sort((a, b) => b[1] - a[1]).slice(0, 20).map(([cell, count]) =>
    html("tr", {},
      [Math.floor(cell / n), cell % n].map((label) => html("td", {}, figures.classes[label])),
      html("td", { class: "number" }, amount(count))));
  const header = ["true", "answered", figures.weighted ? "weight" : "rows"];
  return [
    html("p", {}, `${counted(n, "class", "classes")} are too many for a grid. The commonest mistakes:`),
    html("table", {}, html("tr", {}, header.map((t) => html("th", {}, t))), rows),
  ];
}

function scatterOf(pairs) {
  const numbers = [...figures.range, ...pairs.flatMap(([truth, answer]) => [truth, answer])];
  const low = Math.min(...numbers), high = Math.max(...numbers);
  const ticks = roundTicks(low, high, 4);
  const left = largest(ticks.map((tick) => widthOf(amount(tick, 8)))) + 30;
  const side = Math.min(Math.max(byId("matrix").clientWidth - left - 24, 80), 320), bottom = side + 10;
  const along = (number) => ((number - low) / (high - low || 1)) * side;
  const middle = { "text-anchor": "middle", class: "faint" };
  const size = { width: left + side + 24, height: bottom + 36 };
  return [
    svg("svg", { ...size, role: "img", "aria-label": "Answers against true values" },
      ticks.map((tick) => {
        const x = left + along(tick), y = bottom - along(tick), name = amount(tick, 8);
        return [
          svg("path", { d: `M${x} 10v${side}M${left} ${y}h${side}`, class: "rule" }),
          svg("text", { x, y: bottom + 16, ...middle }, name),
          svg("text", { x: left - 8, y: y + 4, ...middle, "text-anchor": "end" }, name),
        ];
      }),
      svg("path", { d: `M${left} ${bottom}l${side} ${-side}`, stroke: "#566370" }),
      pairs.map(([truth, answer]) => svg("circle", {
        cx: left + along(truth), cy: bottom - along(answer), r: 3, fill: "#0072b2", opacity: 0.45,
      })),
      svg("text", { x: left + side / 2, y: bottom + 32, ...middle }, `true ${clipped(figures.target, 30)}`),
      svg("text", { transform: `translate(11 ${side / 2}) rotate(-90)`, ...middle },
        figures.tree?.outputs[0] ?? "answered")),
    html("p", { class: "note" }, `${counted(pairs.length, "row")} drawn. A right answer is on the line.`),
  ];
}
