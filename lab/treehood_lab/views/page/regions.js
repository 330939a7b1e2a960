// Decision regions over two columns, with the training rows on top.

const MARKS = [
  "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0 -6 0", "m-2.7 -2.7h5.4v5.4h-5.4z", "m0 -3.8l3.8 3.8l-3.8 3.8l-3.8 -3.8z",
  "m0 -3.8l3.6 6.4h-7.2z", "m0 3.8l3.6 -6.4h-7.2z",
];

class RegionView {
  constructor() {
    byId("regions").hidden = !figures.maps.length;
    fill("view", figures.maps.map((map, value) => html("option", { value }, map.name)));
    fill("map-key", legend());
    byId("view").disabled = figures.maps.length < 2;
    byId("view").onchange = () => this.show(this.stage);
  }

  pairs(set) {
    return figures.stages.pairs[set][this.stage];
  }

  show(stage) {
    this.stage = stage;
    const map = figures.maps[byId("view").value];
    if (!map) return;
    const [across, up = { name: "", ticks: [] }] = map.axes, width = Math.min(Math.max(byId("map").clientWidth, 240), 760);
    const longest = (axis) => Math.max(0, ...axis.ticks.map(([, name]) => widthOf(name)));
    const left = longest(up) + 28, wide = width - left - 8;
    const tall = map.axes.length > 1 ? Math.max(Math.min(wide * 0.72, 420), 13 * up.ticks.length) : 90;
    const isTight = (longest(across) + 8) * across.ticks.length > wide;
    const height = tall + 38 + (isTight ? longest(across) : 0);
    const colorAt = (shade) => figures.colors[shade] ?? rampColor(shade / map.shades);
    const end = { "text-anchor": "end", class: "faint" }, middle = { "text-anchor": "middle" };
    const [lines, cells] = map.shape;

    fill("map-note", map.note);
    fill("map", svg("svg", { width, height, role: "img", "aria-label": "Decision regions" },
      svg("g", {
        id: "areas", "shape-rendering": "crispEdges", opacity: figures.classes ? 0.32 : 0.75,
        transform: `translate(${left} ${tall}) scale(${wide / cells} ${-tall / lines})`,
      }, [...areasOf(map.runs[stage], cells)].map(([shade, d]) =>
        svg("path", { d, fill: colorAt(shade) },
          figures.classes ? svg("title", {}, figures.classes[shade]) : null))),
      map.points.map(([x, y], row) => svg("path", {
        d: `M${left + x * wide} ${tall - y * tall}` + MARKS[figures.classes ? map.truth[row] % 5 : 0],
        fill: colorAt(map.truth[row]), stroke: "#1f2933", "stroke-width": 0.4,
      }, figures.classes ? svg("title", {}, figures.classes[map.truth[row]]) : null)),
      across.ticks.map(([share, name]) => svg("text", {
        ...end, ...(isTight ? {} : middle),
        transform: `translate(${left + share * wide + 4 * isTight} ${tall + (isTight ? 6 : 15)})` +
          (isTight ? " rotate(-90)" : ""),
      }, name)),
      up.ticks.map(([share, name]) => svg("text", { x: left - 6, y: tall * (1 - share) + 4, ...end }, name)),
      svg("text", { x: left + wide / 2, y: height - 4, ...middle }, clipped(across.name, 40)),
      svg("text", { transform: `translate(11 ${tall / 2}) rotate(-90)`, ...middle }, clipped(up.name, 40)),
    ));
  }
}

// For each shade, a path over its cells. The runs go line by line, from the bottom left.
function areasOf(runs, cells) {
  const paths = new Map();
  let at = 0;
  for (const [shade, length] of runs) {
    for (const end = at + length; at < end; ) {
      const x = at % cells, step = Math.min(end - at, cells - x);
      paths.set(shade, `${paths.get(shade) ?? ""}M${x} ${(at - x) / cells}h${step}v1h${-step}z`);
      at += step;
    }
  }
  return paths;
}
