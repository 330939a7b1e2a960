// What the reader has done to the tree: cut it back, folded it, zoomed, picked a node, typed a row.

const BRANCHES_AT_ONCE = 12, MOST_UNFOLDED = 400;

class TreeView {
  constructor() {
    this.nodes = figures.tree.nodes;
    this.linkNodes();
    this.splits = this.nodes.filter((node) => node.children.length).sort((a, b) => a.rank - b.rank);
    this.kept = this.splits.length;
    this.chosen = this.nodes[0];
    this.path = new Set();
    this.isTyped = false;
    this.zoom = 1;

    byId("tree").hidden = byId("whole").hidden = false;
    fill("counts-note", figures.tree.countsNote);
    byId("row").hidden = !figures.tree.columns.length;
    fill("tree-key", legend());
    fill("fields", figures.tree.columns.map((column) => fieldOf(column, () => this.type(true))));
    this.unfold(Math.max(3, byId("drawing").clientWidth / 95));
    byId("unfold").onclick = () => this.refold(MOST_UNFOLDED);
    byId("fold").onclick = () => this.refold(0);
    byId("zoom").oninput = ({ target }) => this.zoomTo(target.value / 100);
    byId("fit").onclick = () => this.fit();
    byId("drawing").onkeydown = (event) => this.press(event);
    byId("clear").onclick = () => {
      for (const input of byId("fields").querySelectorAll("input, select")) input.value = "";
      this.type(false);
    };
  }

  // `span` counts the leaves under a node in the whole tree, and `start` those to its left.
  linkNodes() {
    this.nodes.forEach((node, index) => {
      Object.assign(node, { index, children: [], isOpen: false, room: BRANCHES_AT_ONCE, start: 0 });
      node.above = this.nodes[node.parent];
      node.depth = index && node.above.depth + 1;
      node.above?.children.push(node);
    });
    for (const node of [...this.nodes].reverse()) node.span = sum(node.children.map((c) => c.span)) || 1;
    for (const node of this.nodes) {
      node.children.reduce((start, child) => (child.start = start) + child.span, node.start);
    }
  }

  // The node that was picked or, while the slider has cut that away, the leaf in its place.
  get selected() {
    return this.chosen.answerer;
  }

  // The selected node's element.
  get card() {
    return byId(`node-${this.selected.index}`);
  }

  isLeaf(node) {
    return !(node.rank < this.kept);
  }

  isAside(node) {
    return this.path.size > 0 && !this.path.has(node);
  }

  // The heaviest branches, and those that lead to the selected node or that the typed row takes.
  shownChildren(node) {
    if (node.children.length <= node.room + 1) return node.children;
    const { start } = this.chosen, heaviest = [...node.children].sort((a, b) => b.weight - a.weight);
    const leadsThere = (child) =>
      this.chosen.depth >= child.depth && child.start <= start && start < child.start + child.span;
    return heaviest.filter((child, place) => place < node.room || this.path.has(child) || leadsThere(child));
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
    if (most) this.openAbove(this.chosen);
    else this.chosen = this.nodes[0];
    this.draw();
    this.centre(this.selected);
    if (most && this.splits.some((node) => !node.isOpen && !this.isLeaf(node))) {
      byId("tree-note").append(` At most ${most} ends unfold at once; open the others one by one.`);
    }
  }

  openAbove(node) {
    for (let above = node.above; above; above = above.above) above.isOpen = true;
  }

  show(stage) {
    this.stage = stage;
    this.kept = figures.tree.splits[stage];
    for (const node of this.nodes) {
      const above = node.above?.answerer;
      node.answerer = above && this.isLeaf(above) ? above : node;
      node.leaves = this.isLeaf(node) ? 1 : 0;
    }
    for (const node of [...this.nodes].reverse()) {
      if (node.above && !this.isLeaf(node.above)) node.above.leaves += node.leaves;
    }
    const isFirst = !this.cards;
    this.follow();
    this.draw();
    if (isFirst || !this.isInView(this.selected)) this.centre(this.selected);
  }

  // [truth, answer, weight] under the tree as it is now cut.
  pairs(set) {
    const whole = figures.tree.ends[set].map(([truth, end, weight]) =>
      [truth, this.nodes[end].answerer.answer, weight]);
    return [...whole, ...figures.stages.pairs[set][this.stage]];
  }

  toggle(node) {
    node.isOpen = !node.isOpen;
    this.select(node);
  }

  widen(node) {
    node.room *= 3;
    this.select(node);
  }

  select(node) {
    this.chosen = node;
    this.draw();
  }

  tap(node) {
    this.select(node);
    showCard(this.card);
    showPanel();
  }

  // Go to a node from elsewhere on the page, and take the keyboard along.
  visit(node) {
    this.reveal(node);
    byId("tree").scrollIntoView();
    this.card.focus({ preventScroll: true });
    showCard(this.card);
    showPanel();
  }

  // Select a node that may be folded away, or out of view.
  reveal(node) {
    this.openAbove(node);
    this.select(node);
    this.centre(this.selected);
  }

  // The drawing is one Tab stop. Arrows move among its cards, and Enter or Space folds one.
  press(event) {
    const here = this.cards.find((card) => idOf(card) === event.target.id);
    if (!here || event.altKey || event.ctrlKey || event.metaKey) return;
    const { node, owner } = here, level = this.cards.filter((card) => card.level === here.level);
    const go = (card) => {
      if (card?.node) this.select(card.node);
      if (card) byId(idOf(card)).focus({ preventScroll: true });
    };
    const fold = () => (node ? !here.isLeaf && this.toggle(node) : this.widen(owner));
    const act = {
      ArrowLeft: () => go(level[level.indexOf(here) - 1]),
      ArrowRight: () => go(level[level.indexOf(here) + 1]),
      ArrowUp: () => go(this.cards.find((card) => card.below.includes(here))),
      ArrowDown: () => {
        if (!node || here.isLeaf) return;
        if (!node.isOpen) this.toggle(node);
        go(this.cards.find((card) => card.node?.above === node));
      },
      Home: () => go(this.cards[0]),
      Enter: fold,
      " ": fold,
    }[event.key];
    if (!act) return;
    event.preventDefault();
    act();
    showCard(document.activeElement);
  }

  // Zoom out until all that is unfolded shows, across and down.
  fit() {
    const frame = byId("drawing"), room = parseFloat(getComputedStyle(frame).maxHeight);
    const border = 2 * frame.clientLeft + 1;
    this.zoomTo(Math.min((frame.offsetWidth - border) / this.width, (room - border) / this.height, 1));
    const { top, bottom } = frame.getBoundingClientRect();
    showInWindow(top, bottom);
  }

  zoomTo(zoom) {
    this.zoom = zoom;
    byId("zoom").value = 100 * zoom;
    fill("zoom-value", `${Math.round(100 * zoom)}%`);
    this.draw();
    this.centre(this.selected);
  }

  type(isTyped) {
    this.isTyped = isTyped;
    this.chosen = this.follow() ?? this.chosen;
    this.draw();
    this.centre(this.selected);
  }

  // Open the typed row's paths, and return the node that gets most of it.
  follow() {
    const { visited, heaviest } = followRow(this, this.isTyped);
    this.path = new Set(visited);
    for (const node of visited) node.isOpen ||= !this.isLeaf(node);
    return heaviest;
  }

  // Redraw, so that the selected node stays where it is on the screen.
  draw() {
    const place = () => this.card?.getBoundingClientRect().left;
    const before = place();
    drawTree(this);
    drawOverview(this);
    byId("drawing").scrollLeft += place() - before || 0;
    fill("tree-note", "Click a node for its counts and the splits that lost; − and + fold it. " +
      `Or move with the arrow keys, and fold with Enter. A ribbon is as wide as its ${figures.tree.weighted ? "weight" : "rows"}.`,
      "spread" in this.nodes[0] ? " A dark line spans a standard deviation (SD) on each side of the mean." : null,
      byId("drawing").textContent.includes("~") ? " ~ marks a rounded number." : null);
    fill("node", detailsOf(this, this.selected));
  }

  isInView(node) {
    const outer = byId("drawing").getBoundingClientRect();
    const inner = byId(`node-${node.index}`)?.getBoundingClientRect() ?? outer;
    return outer.left <= inner.left && inner.right <= outer.right &&
      outer.top <= inner.top && inner.bottom <= outer.bottom;
  }

  centre(node) {
    const frame = byId("drawing"), outer = frame.getBoundingClientRect();
    const inner = byId(`node-${node.index}`)?.getBoundingClientRect() ?? outer;
    frame.scrollLeft += (inner.left + inner.right - outer.left - outer.right) / 2;
    frame.scrollTop += (inner.top + inner.bottom - outer.top - outer.bottom) / 2;
  }
}
