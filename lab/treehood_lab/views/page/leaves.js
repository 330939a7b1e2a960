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

// With `positive` null, each leaf's rate is that of its own answer.
function listLeaves(view, positive) {
  const { sets, listed, more, fromCounts } = figures.leaves, write = figures.classes ? percent : amount;
  const number = (...parts) => html("td", { class: "number" }, parts);
  const isNarrow = innerWidth < 700; // then the figures come first, and the rule last
  const classOf = (leaf) => positive ?? view.nodes[leaf.node].answer;
  const rows = listed.slice(0, leavesShown)
    .map((leaf) => ({ ...leaf, estimates: leaf.sets.map((found) => estimateOf(found, classOf(leaf))) }))
    .sort((a, b) => (b.estimates[0].value ?? -Number.MAX_VALUE) - (a.estimates[0].value ?? -Number.MAX_VALUE))
    .map(({ node: index, rule, sets: found, estimates }) => {
      const node = view.nodes[index];
      const words = html("td", { class: "rule-text" }, rule, node.children.length ? ", and no branch fits" : null);
      return html("tr", { id: `leaf-${index}` },
        html("th", { scope: "row" }, html("a", { href: "#tree", click: () => view.reveal(node) }, `${index}`)),
        isNarrow ? null : words,
        html("td", { class: "answer-text" }, figures.shortClasses[node.answer] ?? answerOf(node)),
        estimates.map(({ value, interval }, at) => [
          number(amount(found[at].rows)),
          number(value === undefined ? "" : write(value)),
          html("td", { class: "note interval" }, interval ? interval.map((end) => write(end)).join(" to ") : ""),
        ]),
        html("td", {}, intervalsOf(estimates)), isNarrow ? words : null);
    });
  const what = figures.classes ? "rate" : "mean";
  fill("leaf-table",
    html("thead", {},
      html("tr", {}, html("th", {}), html("td", { colspan: isNarrow ? 1 : 2 }),
        sets.map((set) => html("th", { colspan: 3, class: set }, set))),
      html("tr", {}, ["node", ...(isNarrow ? [] : ["rule"]), `answer${figures.areBare ? ` for ${clipped(figures.target, 16)}` : ""}`].map((head) => html("th", {}, head)),
        sets.map(() => [["rows", what].map((head) => html("th", { class: "number" }, head)), html("th", {}, "95% interval")]),
        isNarrow ? [html("td", {}), html("th", {}, "rule")] : null)),
    html("tbody", {}, rows));
  const all = listed.length + more;
  fill("leaves-note", "Of the model as fitted. A leaf was chosen for its training rows, so trust the others more.",
    rows.length < all ? ` These are the largest ${rows.length} of ${amount(all)}.` : null,
    fromCounts && figures.tree.weighted ? " The training figures go by the weights of the fit." : null,
    view.nodes.some((node) => node.detour) ? " A row with a gap counts where it is sent." : null);
  Object.assign(byId("more-leaves"), { hidden: rows.length === listed.length, onclick: () => {
    leavesShown = listed.length;
    listLeaves(view, positive);
  } });
}
