// The panel about the selected node: its rows, its gaps and the splits that lost.

function detailsOf(view, node) {
  const isCut = node.children.length && view.isLeaf(node);
  const { rowLeaf } = figures.tree;
  return [
    html("h2", {}, `Node ${node.index}: ${node.test?.text ?? "all rows"}`),
    node === view.chosen ? null : html("p", { class: "note" },
      `It stands for node ${view.chosen.index}, which the slider has cut away.`),
    html("p", {}, `${counted(node.rows, "training row")}. ${rowLeaf ? "As a whole" : "Its answer"}: `,
      html("b", {}, answerOf(node)), node.limitsNote ? `, ${node.limitsNote}` : null,
      rowLeaf ? `. Each row's own answer comes from the leaf ${rowLeaf}.` : null),
    "spread" in node ? html("p", { id: "spread" }, `There ${figures.target} has a mean of ${amount(node.mean)}, ` +
      `and a standard deviation of ${amount(node.spread, 3)}.`) : null,
    node.counts ? reasonsOf("counts", meansOf([{ node, share: 1 }]), node.answer, node.counts) : null,
    html("p", { class: "note" }, isCut ? "The slider has cut its split away. " : null, node.why),
    node.rivals?.length ? rivalsOf(node) : null,
    node.detour && node.metGaps ? detourOf(view, node) : null,
  ];
}

// With several figures there is no room beside them, so each split gets a line of its own.
function rivalsOf({ rivals, heads }) {
  const isStacked = heads.length > 1;
  const lines = rivals.map(([split, scores, fate]) => {
    const words = html("td", { colspan: isStacked ? heads.length : null },
      split, fate ? [" ", html("span", { class: "fate" }, fate)] : null);
    const numbers = scores.map((score) => html("td", { class: "number" }, score));
    return html("tbody", { class: fate === "chosen" && "strong" },
      isStacked ? [html("tr", {}, words), html("tr", {}, numbers)] : html("tr", {}, words, numbers));
  });
  const headings = heads.map((head) => html("th", { class: "figure" }, head));
  return [
    html("h3", {}, `Each column's best split, under ${figures.tree.criterion}`),
    html("table", { id: "rivals", class: isStacked && "stacked" },
      html("thead", {}, html("tr", {}, isStacked ? null : html("td"), headings)), lines),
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
