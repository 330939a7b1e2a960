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

// From 1 to `last`: a long range gets a log scale, as most happens at its small end.
function countScale(last, room) {
  if (last <= 30) {
    const ticks = roundTicks(1, last, room / 45).filter(Number.isInteger);
    return { share: (x) => (x - 1) / (last - 1), ticks };
  }
  const steps = room / Math.log10(last) > 120 ? [1, 2, 5] : [1];
  const ticks = [0, 1, 2, 3, 4, 5].flatMap((power) => steps.map((step) => step * 10 ** power));
  return { share: (x) => Math.log(x) / Math.log(last), ticks: ticks.filter((x) => x <= last) };
}

// From 0 to the highest error or, close up, around the better part of the held-out curve.
function errorRange() {
  const { errors, start } = figures.stages, floor = Math.min(0, ...errors.flat()); // a declared loss may be below 0
  const whole = [floor, floor + (largest(errors.flat()) - floor) * 1.05 || 0.1];
  if (!byId("close-up").checked) return whole;
  const sorted = [...errors.at(-1)].sort((a, b) => a - b), [least] = sorted;
  const usual = Math.max(sorted[Math.floor(0.5 * sorted.length)], errors.at(-1)[start]);
  const reach = (usual > least ? usual : sorted.find((error) => error > least)) - least;
  return reach ? [Math.max(least - 0.7 * reach, floor), Math.min(least + 1.8 * reach, whole[1])] : whole;
}

function drawChart(stage, unit) {
  const { x: values, errors } = figures.stages;
  const width = Math.max(byId("chart").clientWidth, 200), height = 200, top = 22, bottom = height - 32;
  const [lowest, highest] = errorRange(), levels = roundTicks(lowest, highest, 5);
  const name = (error) => (figures.measure === "error" ? `${amount(100 * error)}%` : amount(error, 6));
  const left = largest(levels.map((level) => widthOf(name(level)))) + 12, right = width - 16;
  const scale = countScale(Math.max(values.at(-1), 2), right - left);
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
    return svg("g", { id: "best" }, svg("circle", { cx, cy, r: 8, fill: "none", stroke: "#1f2933" }),
      svg("text", { x: centre, y: cy + (cy > bottom - 24 ? -14 : 21), class: "halo", "text-anchor": "middle" }, text));
  }

  const curves = errors.map((curve, set) => [
    svg("polyline", { points: curve.map((error, at) => `${x(values[at])},${y(error)}`).join(" "), ...lookOf(set) }),
    svg("circle", { class: "now", cx: here, cy: y(curve[stage]), r: 4.5, fill: lookOf(set).stroke }),
  ]);
  const keys = figures.sets.map((name, set) => {
    const key = right - 80 * (figures.sets.length - set);
    return [svg("path", { d: `M${key} 7h22`, ...lookOf(set) }), svg("text", { x: key + 27, y: 11 }, name)];
  });
  const middle = { "text-anchor": "middle", class: "faint" }, tall = bottom - top + 10;
  fill("chart", svg(
    "svg", { width, height, role: "img", "aria-label": `Error against ${unit}`, click: jump },
    levels.map((level) => [
      svg("path", { d: `M${left} ${y(level)}H${right}`, class: "rule" }),
      svg("text", { x: left - 7, y: y(level) + 4, "text-anchor": "end", class: "faint" }, name(level)),
    ]),
    scale.ticks.map((tick) => svg("text", { x: x(tick), y: bottom + 16, ...middle }, amount(tick))),
    svg("text", { x: (left + right) / 2, y: height - 3, ...middle }, unit),
    svg("text", { x: 0, y: 11, class: "faint" }, figures.measure),
    svg("path", { d: `M${here} ${top}V${bottom}`, stroke: "#8795a5" }),
    // An inner picture clips the curves where they leave the range.
    svg("svg", { y: top - 5, width, height: tall, viewBox: `0 ${top - 5} ${width} ${tall}` }, curves),
    keys,
    best === null ? null : bestMark(),
  ));
}
