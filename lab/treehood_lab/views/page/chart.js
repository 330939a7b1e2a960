// Training and held-out error along the slider.

const SET_COLORS = ["#0072b2", "#d55e00"];

function lookOf(set) {
  const isTraining = figures.sets[set] === "training";
  const stroke = SET_COLORS[isTraining ? 0 : 1];
  return { stroke, "stroke-width": 2, "stroke-dasharray": isTraining ? "5 3" : null, fill: "none" };
}

function roundTicks(low, high, wanted) {
  const rough = (high - low) / wanted || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((multiple) => power * multiple >= rough);
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, at) => +((first + at) * step).toPrecision(12));
}

// A range of many times its start gets a log scale, as most happens at its small end.
function countScale(first, last, room) {
  if (last <= 30 || last < 8 * first) {
    const ticks = roundTicks(first, last, room / 55).filter(Number.isInteger);
    return { share: (x) => (x - first) / (last - first), ticks };
  }
  const decades = Math.log10(last / first), steps = room / decades > 120 ? [1, 2, 5] : [1];
  const ticks = [0, 1, 2, 3, 4, 5].flatMap((power) => steps.map((step) => step * 10 ** power));
  return { share: (x) => Math.log10(x / first) / decades, ticks: ticks.filter((x) => first <= x && x <= last) };
}

// What the chart shows: the stages from `first` on, and the errors from `lowest` to `highest`.
function wholeRange() {
  const errors = figures.stages.errors.flat(), lowest = Math.min(0, ...errors); // a declared loss may be below 0
  return { first: 0, lowest, highest: lowest + (largest(errors) - lowest) * 1.05 || 0.1 };
}

// Close up, the held-out curve fills the chart, without its first steep fall.
function closeRange() {
  const { errors, start } = figures.stages, curve = errors.at(-1), whole = wholeRange();
  const least = Math.min(...curve), sorted = [...curve].sort((a, b) => a - b);
  const usual = Math.max(sorted[Math.floor(sorted.length / 2)], curve[start]);
  const low = curve.findIndex((error) => error <= least + 1.8 * (usual - least));
  const first = Math.max(Math.min(low, best - 1, start, curve.length - 3), 0);
  const reach = largest(curve.slice(first)) - least;
  if (!reach) return whole;
  return { first, lowest: Math.max(least - 0.25 * reach, whole.lowest), highest: least + 1.1 * reach };
}

// The chart opens on both curves, unless the best stage could not be told from the fitted one there.
function needsCloseUp() {
  if (best === null || best === figures.stages.start) return false;
  const curve = figures.stages.errors.at(-1), { lowest, highest } = wholeRange();
  return curve[figures.stages.start] - curve[best] < 0.02 * (highest - lowest);
}

function drawChart(stage, unit) {
  const { x: values, errors } = figures.stages;
  const width = Math.max(byId("chart").clientWidth, 200), height = Math.min(Math.max(0.45 * width, 200), 280);
  const top = 22, bottom = height - 32;
  const { first, lowest, highest } = byId("close-up").checked ? closeRange() : wholeRange();
  const levels = roundTicks(lowest, highest, 5);
  const name = (error) => (figures.measure === "error" ? `${amount(100 * error)}%` : amount(error, 6));
  const left = largest(levels.map((level) => widthOf(name(level)))) + 12, right = width - 16;
  const scale = countScale(values[first], values.at(-1), right - left);
  const x = (value) => left + scale.share(value) * (right - left);
  const y = (error) => bottom - ((error - lowest) / (highest - lowest)) * (bottom - top);
  const here = x(values[stage]);

  function jump(event) {
    const at = event.clientX - event.currentTarget.getBoundingClientRect().left;
    const away = values.map((value) => Math.abs(x(value) - at));
    goTo(away.indexOf(Math.min(...away)));
  }

  function bestMark() {
    const cx = x(values[best]), cy = y(errors.at(-1)[best]), text = `best: ${stageName(best)}`;
    const half = widthOf(text, "bold 11px") / 2 + 2, centre = Math.min(Math.max(cx, left + half), width - half);
    const isBelow = cy < top + 24 || (byId("close-up").checked && cy < bottom - 24); // clear of the training curve
    return svg("g", { id: "best" }, svg("circle", { cx, cy, r: 8, fill: "none", stroke: "#1f2933" }),
      svg("text", { x: centre, y: cy + (isBelow ? 21 : -14), class: "halo", "text-anchor": "middle" }, text));
  }

  const curves = errors.map((curve, set) => [
    svg("polyline", { points: curve.map((error, at) => `${x(values[at])},${y(error)}`).join(" "), ...lookOf(set) }),
    svg("circle", { class: "now", cx: here, cy: y(curve[stage]), r: 4.5, fill: lookOf(set).stroke }),
  ]);
  const keys = figures.sets.map((name, set) => {
    if (errors[set].slice(first).every((error) => error < lowest || error > highest)) return null;
    const key = right - 80 * (figures.sets.length - set);
    return [svg("path", { d: `M${key} 7h22`, ...lookOf(set) }), svg("text", { x: key + 27, y: 11 }, name)];
  });
  const middle = { "text-anchor": "middle", class: "faint" }, tall = bottom - top + 10, wide = right - left + 10;
  fill("chart", svg(
    "svg", { width, height, role: "img", "aria-label": `Error against ${unit}`, click: jump },
    levels.map((level) => [
      svg("path", { d: `M${left} ${y(level)}H${right}`, class: "rule" }),
      svg("text", { x: left - 7, y: y(level) + 4, "text-anchor": "end", class: "faint" }, name(level)),
    ]),
    scale.ticks.map((tick) => svg("text", { x: x(tick), y: bottom + 16, ...middle }, amount(tick))),
    svg("text", { x: (left + right) / 2, y: height - 3, ...middle }, unit),
    svg("text", { x: 0, y: 11, class: "faint" }, figures.measure),
    stage < first ? null : svg("path", { d: `M${here} ${top}V${bottom}`, stroke: "#8795a5" }),
    // An inner picture clips the curves where they leave the range.
    svg("svg", { x: left - 5, y: top - 5, width: wide, height: tall, viewBox: `${left - 5} ${top - 5} ${wide} ${tall}` }, curves),
    keys,
    best === null ? null : bestMark(),
  ));
}
