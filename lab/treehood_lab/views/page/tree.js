// What the reader has done to the tree: cut it back, folded it, picked a node, typed a row.

const BRANCHES_AT_ONCE = 12, MOST_UNFOLDED = 400;

class TreeView {
  constructor() {
    this.nodes = figures.tree.nodes;
    this.nodes.forEach((node, index) => {
      Object.assign(node, { index, children: [], isOpen: false, room: BRANCHES_AT_ONCE });
      node.above = this.nodes[node.parent];
      node.above?.children.push(node);
    });
    this.splits = this.nodes.filter((node) => node.children.length).sort((a, b) => a.rank - b.rank);
    this.kept = this.splits.length;
    this.selected = this.nodes[0];
    this.path = new Set();
    this.isTyped = false;

    byId("tree").hidden = false;
    byId("row").hidden = !figures.tree.columns.length;
    fill("tree-key", legend());
    fill("fields", figures.tree.columns.map((column) => fieldOf(column, () => this.type(true))));
    this.unfold(Math.max(3, byId("drawing").clientWidth / 95));
    byId("unfold").onclick = () => this.refold(MOST_UNFOLDED);
    byId("fold").onclick = () => this.refold(0);
    byId("fit").onchange = ({ target }) => {
      byId("drawing").classList.toggle("fitted", target.checked);
      this.centre(this.nodes[0]);
    };
    byId("clear").onclick = () => {
      for (const column of figures.tree.columns) column.field.value = "";
      this.type(false);
    };
  }

  isLeaf(node) {
    return !(node.rank < this.kept);
  }

  isAside(node) {
    return this.path.size > 0 && !this.path.has(node);
  }

  // The heaviest branches, and the one that the typed row takes.
  shownChildren(node) {
    if (node.children.length <= node.room + 1) return node.children;
    const heaviest = [...node.children].sort((a, b) => b.weight - a.weight);
    return heaviest.filter((child, place) => place < node.room || this.path.has(child));
  }

  // Open the splits that gain most, while the drawing has no more than that many ends.
  unfold(most) {
    let ends = 1;
    for (const node of this.splits) {
      const added = Math.min(node.children.length, node.room + 1) - 1;
      node.isOpen = node.above ? node.above.isOpen && ends + added <= most : most > 0;
      ends += node.isOpen ? added : 0;
    }
  }

  refold(most) {
    this.unfold(most);
    this.draw();
    this.centre(this.nodes[0]);
    if (most && this.splits.some((node) => !node.isOpen && !this.isLeaf(node))) {
      byId("tree-note").append(` At most ${most} ends unfold at once; open the others one by one.`);
    }
  }

  show(stage) {
    this.kept = figures.tree.splits[stage];
    for (const node of this.nodes) {
      const above = node.above?.answerer;
      node.answerer = above && this.isLeaf(above) ? above : node;
      node.leaves = this.isLeaf(node) ? 1 : 0;
    }
    for (const node of [...this.nodes].reverse()) {
      if (node.above && !this.isLeaf(node.above)) node.above.leaves += node.leaves;
    }
    this.selected = this.selected.answerer;
    const isFirst = !byId("node-0");
    this.follow();
    this.draw();
    if (isFirst) this.centre(this.nodes[0]);
  }

  // [truth, answer, weight] under the tree as it is now cut.
  pairs(set) {
    return figures.tree.ends[set].map(([truth, end, weight]) =>
      [truth, this.nodes[end].answerer.answer, weight]);
  }

  toggle(node) {
    node.isOpen = !node.isOpen;
    this.draw(node);
  }

  widen(node) {
    node.room *= 3;
    this.draw(node);
  }

  select(node) {
    this.selected = node;
    this.draw(node);
  }

  type(isTyped) {
    this.isTyped = isTyped;
    this.follow();
    this.draw();
    this.centre(this.selected);
  }

  follow() {
    const path = followRow(this, this.isTyped);
    this.path = new Set(path);
    this.selected = path.at(-1) ?? this.selected;
    for (const node of path) node.isOpen ||= !this.isLeaf(node);
  }

  // Redraw, so that the anchor stays where it is on the screen.
  draw(anchor = this.nodes[0]) {
    const place = () => byId(`node-${anchor.index}`)?.getBoundingClientRect().left;
    const before = place();
    drawTree(this);
    byId("drawing").scrollLeft += place() - before || 0;
    fill("tree-note", "Click a node for its counts and the splits that lost; − and + fold it. " +
      `A ribbon is as wide as its ${figures.tree.weighted ? "weight" : "rows"}.`,
      byId("drawing").textContent.includes("~")
      ? " ~ marks a rounded number." : null);
    fill("node", this.details(this.selected));
  }

  centre(node) {
    const frame = byId("drawing"), outer = frame.getBoundingClientRect();
    const inner = byId(`node-${node.index}`)?.getBoundingClientRect() ?? outer;
    frame.scrollLeft += (inner.left + inner.right - outer.left - outer.right) / 2;
    frame.scrollTop += (inner.top + inner.bottom - outer.top - outer.bottom) / 2;
  }

  details(node) {
    const number = (text) => html("td", { class: "number" }, text);
    const counts = [...(node.counts ?? [])].sort((a, b) => b[1] - a[1]).map(([label, weight]) =>
      html("tr", {}, html("td", {}, swatch(colorOf(label)), figures.classes[label]),
        number(amount(weight, 6)), number(errorText(weight / node.weight))));
    const rivals = (node.rivals ?? []).map(([split, score, fate]) =>
      html("tr", { class: fate === "chosen" && "strong" },
        html("td", {}, split), number(score), html("td", { class: "fate" }, fate)));
    const isCut = node.children.length && this.isLeaf(node);
    return [
      html("h2", {}, `Node ${node.index}: ${node.test?.text ?? "all rows"}`),
      html("p", {}, `${counted(node.rows, "training row")}. Its answer: `, html("b", {}, answerOf(node))),
      figures.tree.weighted && node.counts
        ? html("p", { class: "note" }, "Each class's weight, and its share:") : null,
      html("table", { id: "counts" }, counts),
      html("p", { class: "note" }, isCut ? "The slider has cut its split away. " : null, node.why),
      rivals.length ? html("h3", {}, `Each column's best split, by ${figures.tree.criterion}`) : null,
      html("table", { id: "rivals" }, rivals),
    ];
  }
}
