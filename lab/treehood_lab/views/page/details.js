// The panel about the selected node: its rows, its gaps and the splits that lost.

const CLASSES_AT_FIRST = 6;

function detailsOf(view, node) {
  const number = (text) => html("td", { class: "number" }, text);
  const counts = [...(node.counts ?? [])].sort((a, b) => b[1] - a[1]).map(([label, weight]) =>
    html("tr", {}, html("td", {}, swatch(colorOf(label)), labelOf(label, figures.classes)),
      number(amount(weight)), number(percent(weight / node.weight))));
  const rivals = (node.rivals ?? []).map(([split, scores, fate]) =>
    html("tr", { class: fate === "chosen" && "strong" },
      html("td", {}, split), scores.map(number), html("td", { class: "fate" }, fate)));
  const heads = (node.heads ?? []).map((head) => html("th", { class: "figure" }, head));
  const isCut = node.children.length && view.isLeaf(node);
  return [
    html("h2", {}, `Node ${node.index}: ${node.test?.text ?? "all rows"}`),
    node === view.chosen ? null : html("p", { class: "note" },
      `It stands for node ${view.chosen.index}, which the slider has cut away.`),
    html("p", {}, `${counted(node.rows, "training row")}. Its answer: `, html("b", {}, answerOf(node))),
    "spread" in node ? html("p", { id: "spread" }, `There ${figures.target} has a mean of ${amount(node.mean)}, ` +
      `and a standard deviation of ${amount(node.spread, 3)}.`) : null,
    figures.tree.weighted && node.counts
      ? html("p", { class: "note" }, "Each class's weight, and its share:") : null,
    html("table", { id: "counts" }, counts.slice(0, CLASSES_AT_FIRST)),
    counts.length > CLASSES_AT_FIRST ? html("details", {},
      html("summary", {}, `${counts.length - CLASSES_AT_FIRST} more`), html("table", {}, counts.slice(CLASSES_AT_FIRST))) : null,
    html("p", { class: "note" }, isCut ? "The slider has cut its split away. " : null, node.why),
    rivals.length ? html("h3", {}, `Each column's best split, under ${figures.tree.criterion}`) : null,
    html("table", { id: "rivals" }, rivals.length ? html("tr", {}, html("td", {}), heads) : null, rivals),
    node.detour ? detourOf(view, node) : null,
  ];
}

function detourOf(view, { detour }) {
  const testOf = (child) => view.nodes[child].test.text;
  const shares = detour.shares.map(([child, share]) =>
    `${share < 1 ? percent(share) : "it"} counts as ${testOf(child)}`);
  return [
    html("h3", {}, "Where a gap goes"),
    html("ol", { id: "detour" },
      detour.standIns.map((tests) => html("li", {},
        tests.map(([child, test]) => `${test.text} counts as ${testOf(child)}`).join("; "))),
      html("li", {}, detour.standIns.length ? "otherwise " : null, shares.join("; ") || "this node answers")),
  ];
}
