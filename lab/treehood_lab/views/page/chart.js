// Training and held-out error along the slider.

const SET_COLORS = ["#0072b2", "#d55e00"];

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

function drawChart(stage, unit, choose) {
  const { x: values, errors } = figures.stages;
  const width = byId("chart").clientWidth, height = 170, top = 20, bottom = height - 32;
  const highest = largest(errors.flat()) * 1.05 || 0.1;
  const name = (error) => (figures.classes ? `${amount(100 * error)}%` : amount(error));
  const levels = roundTicks(0, highest, 4);
  const left = largest(levels.map((level) => widthOf(name(level)))) + 12, right = width - 16;
  const scale = countScale(Math.max(values.at(-1), 2), right - left);
  const x = (value) => left + scale.share(value) * (right - left);
  const y = (error) => bottom - (error / highest) * (bottom - top);
  const here = x(values[stage]);

  function jump(event) {
    const at = event.clientX - event.currentTarget.getBoundingClientRect().left;
    const away = values.map((value) => Math.abs(x(value) - at));
    choose(away.indexOf(Math.min(...away)));
  }

  const curves = errors.map((curve, set) => {
    const look = { stroke: SET_COLORS[set], "stroke-dasharray": set ? null : "5 3", fill: "none" };
    const points = curve.map((error, at) => `${x(values[at])},${y(error)}`).join(" ");
    const key = right - 180 + 90 * set;
    return [
      svg("polyline", { points, "stroke-width": 2, ...look }),
      svg("circle", { class: "now", cx: here, cy: y(curve[stage]), r: 4.5, fill: look.stroke }),
      svg("path", { d: `M${key} 7h22`, "stroke-width": 2, ...look }),
      svg("text", { x: key + 27, y: 11 }, figures.sets[set]),
    ];
  });
  const middle = { "text-anchor": "middle", class: "faint" };
  fill("chart", svg(
    "svg", { width, height, role: "img", "aria-label": `Error against ${unit}`, click: jump },
    levels.map((level) => [
      svg("path", { d: `M${left} ${y(level)}H${right}`, class: "rule" }),
      svg("text", { x: left - 7, y: y(level) + 4, "text-anchor": "end", class: "faint" }, name(level)),
    ]),
    scale.ticks.map((tick) => svg("text", { x: x(tick), y: bottom + 16, ...middle }, amount(tick))),
    svg("text", { x: (left + right) / 2, y: height - 3, ...middle }, unit),
    svg("text", { x: 0, y: 11, class: "faint" }, figures.classes ? "error" : "RMSE"),
    svg("path", { d: `M${here} ${top}V${bottom}`, stroke: "#8795a5" }),
    curves,
  ));
}
