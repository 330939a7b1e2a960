// The table of leaves: does what a leaf learned hold on rows that it never saw?

const LEAVES_AT_FIRST = 25;
let leavesShown = LEAVES_AT_FIRST;

// Wilson's 95% interval for a share of n rows.
function wilson(share, n) {
  const spread = 1.959964 ** 2 / n, centre = (share + spread / 2) / (1 + spread);
  const half = Math.sqrt(spread * (share * (1 - share) + spread / 4)) / (1 + spread);
  return [Math.max(centre - half, 0), Math.min(centre + half, 1)];
}

// What one set's rows show in a leaf: the positive class's rate, or the target's mean.
function estimateOf(found, positive) {
  if (!found.shares) return { value: found.mean, interval: found.interval };
  const value = found.shares[positive] ?? 0;
  return { value, interval: wilson(value, found.n) };
}

function intervalsOf(estimates) {
  const width = 130, x = (value) => 4 + (width - 8) * (figures.classes ? value : shareOfRange(value));
  return svg("svg", { width, height: 18, "aria-hidden": "true" },
    svg("path", { d: `M4 0v18M${width - 4} 0v18`, class: "rule" }),
    estimates.map(({ value, interval }, at) => {
      const y = 5 + 8 * at, color = SET_COLORS[at];
      return value === undefined ? null : [
        interval ? svg("path", { d: `M${x(interval[0])} ${y}H${x(interval[1])}`, stroke: color }) : null,
        svg("circle", { cx: x(value), cy: y, r: 2.8, fill: color }),
      ];
    }));
}

const writeEstimate = (value) => (figures.classes ? percent(value) : amount(value));

// One set's rows in a leaf, their rate or mean, and its interval.
function estimateCells(rows, { value, interval }) {
  return [
    html("td", { class: "number" }, amount(rows)),
    html("td", { class: "number" }, value === undefined ? "" : writeEstimate(value)),
    html("td", { class: "note interval" }, interval ? interval.map(writeEstimate).join(" to ") : ""),
  ];
}

function estimateHeads() {
  const numbers = ["rows", figures.classes ? "rate" : "mean"].map((head) => html("th", { class: "number" }, head));
  return [numbers, html("th", {}, "95% interval")];
}

// A line for each leaf.
function wideLeaves(leaves) {
  const { sets } = figures.leaves;
  const heads = ["node", "rule", figures.areBare ? `answer for ${clipped(figures.target, 16)}` : "answer"];
  return [
    html("thead", {},
      html("tr", {}, html("td", { colspan: 3 }), sets.map((set) => html("th", { colspan: 3, class: set }, set))),
      html("tr", {}, heads.map((head) => html("th", {}, head)), sets.map(estimateHeads))),
    leaves.map(({ node, link, rule, sets: found, estimates }) => html("tbody", { id: `leaf-${node.index}` },
      html("tr", {},
        html("th", { scope: "row" }, link),
        html("td", { class: "rule-text" }, rule),
        html("td", { class: "answer-text" }, figures.shortClasses[node.answer] ?? answerOf(node)),
        estimates.map((estimate, at) => estimateCells(found[at].rows, estimate)),
        html("td", {}, intervalsOf(estimates))))),
  ];
}

// Where that is too wide, each leaf has its rule on top, and under that a line for each set.
function stackedLeaves(leaves) {
  const { sets } = figures.leaves;
  return [
    html("thead", {}, html("tr", {}, html("td"), estimateHeads())),
    leaves.map(({ node, link, rule, sets: found, estimates }) => html("tbody", { id: `leaf-${node.index}` },
      html("tr", {}, html("td", { colspan: 4, class: "rule-text" }, link, " ", rule, " → ", html("b", {}, answerOf(node)))),
      estimates.map((estimate, at) => html("tr", {},
        html("th", { scope: "row", class: sets[at] }, sets[at]), estimateCells(found[at].rows, estimate))))),
  ];
}

// With `positive` null, each leaf's rate is that of its own answer.
function listLeaves(view, positive) {
  const { listed, more, fromCounts } = figures.leaves;
  const leaves = listed.slice(0, leavesShown).map((leaf) => {
    const node = view.nodes[leaf.node];
    const click = (event) => {
      event.preventDefault(); // following the link would drop the focus
      view.visit(node);
    };
    return {
      node, sets: leaf.sets,
      link: html("a", { id: `to-${node.index}`, href: "#tree", click }, `${node.index}`),
      rule: node.children.length ? `${leaf.rule}, and no branch fits` : leaf.rule,
      estimates: leaf.sets.map((found) => estimateOf(found, positive ?? node.answer)),
    };
  });
  const trainingValue = (leaf) => leaf.estimates[0].value ?? -Number.MAX_VALUE;
  leaves.sort((a, b) => trainingValue(b) - trainingValue(a));

  const frame = byId("leaf-frame"), focused = frame.contains(document.activeElement) && document.activeElement.id;
  fill("leaf-table", wideLeaves(leaves)).classList.remove("stacked");
  if (frame.scrollWidth > frame.clientWidth) fill("leaf-table", stackedLeaves(leaves)).classList.add("stacked");
  if (focused) byId(focused)?.focus({ preventScroll: true });

  const all = listed.length + more;
  fill("leaves-note", "Of the model as fitted. A leaf was chosen for its training rows, so trust the others more.",
    leaves.length < all ? ` These are the largest ${leaves.length} of ${amount(all)}.` : null,
    fromCounts && figures.tree.weighted ? " The training figures go by the weights of the fit." : null,
    view.nodes.some((node) => node.detour && node.metGaps) ? " A row with a gap counts where it is sent." : null,
    figures.tree.costs ? " Each answer is the label of least expected cost." : null,
    ` ${figures.tree.countsNote}`);
  Object.assign(byId("more-leaves"), { hidden: leaves.length === listed.length, onclick: () => {
    const added = new Set(listed.slice(leavesShown).map((leaf) => `to-${leaf.node}`));
    leavesShown = listed.length;
    listLeaves(view, positive);
    // The button is gone now, so the focus goes on to the first leaf that it brought.
    [...frame.querySelectorAll("a")].find((link) => added.has(link.id)).focus();
  } });
}
