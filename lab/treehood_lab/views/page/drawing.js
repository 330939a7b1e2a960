// The tree as cards and ribbons. `view` is the state that tree.js keeps.

const LEADING = 15, DROP = 62, WIDEST_EDGE = 20, EDGE = "#8795a5";

const idOf = (card) => (card.node ? `node-${card.node.index}` : `more-${card.owner.index}`);

// A leaf's answer, in lines that fit a card.
function titleOf({ says, answer }) {
  if (says) return (says.length > 6 ? [...says.slice(0, 5), `and ${says.length - 5} more`] : says).map((line) => clipped(line, 26));
  const name = figures.shortClasses[answer];
  if (!figures.areBare) return wrapped(name, 16);
  return labelOf(answer).length > 16 ? [clipped(figures.target, 18), `= ${name}`] : [labelOf(answer)];
}

function cardOf(view, node) {
  const isLeaf = view.isLeaf(node), test = node.test?.brief ?? "";
  const plain = node.test?.mentionsGaps ? test.replace(/ or missing$/, "") : test;
  const card = {
    node, isLeaf, weight: node.weight, note: counted(node.rows, "row"),
    test: node.test ? [...wrapped(plain, 18), ...(plain === test ? [] : ["or missing"])] : [],
    title: isLeaf ? titleOf(node) : wrapped(node.children[0].test.subject, 16),
  };
  if (node.gapNote) card.test.push(`and ${node.gapNote}`);
  if ("spread" in node && node.rows > 1) card.note += ` · SD ${amount(node.spread, 3)}`;
  if (isLeaf && node.counts?.length > 1) {
    const right = node.counts.find(([label]) => label === node.answer)?.[1] ?? 0;
    card.note += ` · ${Math.min(Math.round((100 * right) / node.weight), 99)}%`;
    if (figures.tree.weighted) card.note += " by weight";
    if (node.counts.some(([, weight]) => weight > right) && figures.tree.costs) card.note += " · cheapest";
  }
  return card;
}

function cardsOf(view) {
  const cards = [{ ...cardOf(view, view.nodes[0]), level: 0 }];
  for (const card of cards) { // which grows as it is read
    card.below = [];
    if (card.node && !card.isLeaf && card.node.isOpen) {
      const shown = new Set(view.shownChildren(card.node));
      const rest = card.node.children.filter((child) => !shown.has(child));
      card.below = card.node.children.filter((c) => shown.has(c)).map((c) => cardOf(view, c));
      if (rest.length) {
        card.below.push({
          owner: card.node, test: [], title: [`${rest.length} more`, "branches"],
          weight: sum(rest.map((c) => c.weight)), note: counted(sum(rest.map((c) => c.rows)), "row"),
        });
      }
    }
    for (const child of card.below) cards.push(Object.assign(child, { level: card.level + 1 }));
    const title = largest(card.title.map((line) => widthOf(line, "bold 13px")));
    card.width = Math.max(60, title, widthOf(card.note)) + 16;
    card.span = Math.max(card.width, ...card.test.map((line) => widthOf(line, "13px") + 8));
    card.height = 39 + LEADING * card.title.length + (card.node && !card.isLeaf ? 8 : 0);
  }
  return cards;
}

// Sets each card's `y` and the `floor` of its level, and returns the height of the whole.
function stack(cards) {
  const levels = [];
  for (const card of cards) (levels[card.level] ??= []).push(card);
  let y = 14 - DROP;
  for (const level of levels) {
    y += DROP + LEADING * largest(level.map((card) => card.test.length));
    const floor = y + largest(level.map((card) => card.height));
    for (const card of level) Object.assign(card, { y, floor });
    y = floor;
  }
  return y + 22;
}

function ribbonsOf(view, card) {
  const scale = WIDEST_EDGE / view.nodes[0].weight;
  let used = (-card.weight * scale) / 2;
  return card.below.map((child) => {
    const width = child.weight * scale, x = card.x + used + width / 2;
    const end = child.y - 8 - LEADING * child.test.length, middle = (card.floor + end) / 2;
    used += width;
    return svg("path", {
      d: `M${x} ${card.y + card.height}V${card.floor}C${x} ${middle} ${child.x} ${middle} ${child.x} ${end}`,
      fill: "none", stroke: child.isLeaf ? colorOf(child.node.answer) : EDGE,
      "stroke-width": Math.max(width, view.path.has(child.node) ? 2.5 : 1), "stroke-opacity": 0.6,
      class: view.isAside(child.node) && "aside",
    });
  });
}

function barOf(node, x, y, width) {
  const filledShare = node.formula ? 0 : 0.04 + 0.96 * shareOfRange(node.answer);
  const pieces = node.counts?.map(([label, weight]) => [weight / node.weight, colorOf(label)])
    ?? [[filledShare, colorOf(node.answer)], [1 - filledShare, "#e4e7eb"]];
  const [from, to] = [-1, 1].map((side) =>
    x + width * (0.04 + 0.96 * shareOfRange(node.mean + side * node.spread)));
  const bar = pieces.map(([share, fill]) => {
    x += share * width;
    return svg("rect", { x: x - share * width, y, width: share * width, height: 9, fill });
  });
  return [bar, node.spread ? svg("path", { d: `M${from} ${y + 4.5}H${to}`, class: "spread" }) : null];
}

function toggleOf(view, { node, x, y, height }) {
  const text = node.isOpen ? "−" : `+ ${counted(node.leaves, "leaf", "leaves")}`;
  const width = Math.max(widthOf(text) + 14, 26), click = () => view.toggle(node);
  // The keyboard folds a node from its card, so this is for the mouse alone.
  return svg("g", { id: `toggle-${node.index}`, class: "toggle", "aria-hidden": "true", click },
    svg("rect", { x: x - width / 2, y: y + height - 9, width, height: 20, rx: 10 }),
    svg("text", { x, y: y + height + 5 }, text));
}

function drawCard(view, card) {
  const { node, x, y, width, height } = card, left = x - width / 2;
  const box = { x: left, y, width, height, rx: 6, class: "box" };
  const color = card.isLeaf ? colorOf(node.answer) : null, base = y + LEADING * card.title.length;
  const look = color
    ? { fill: color, "fill-opacity": 0.16, stroke: color, "stroke-width": 1.5 }
    : { fill: "#fff", stroke: "#aab4be", "stroke-dasharray": node ? null : "4 3" };
  const face = [
    svg("rect", { ...box, ...look }),
    card.title.map((line, at) => svg("text", { x, y: y + 18 + LEADING * at, class: "title" }, line)),
    node ? barOf(node, left + 8, base + 10, width - 16) : null,
    svg("text", { x, y: base + 32, class: "faint" }, card.note),
  ];
  const isSelected = node === view.selected;
  const item = {
    id: idOf(card), role: "treeitem", tabindex: isSelected ? 0 : -1,
    class: node ? `card${isSelected ? " selected" : ""}` : "more",
    click: () => (node ? view.tap(node) : view.widen(card.owner)),
    "aria-level": card.level + 1, "aria-selected": `${isSelected}`,
    "aria-expanded": node && !card.isLeaf ? `${node.isOpen}` : null,
    "aria-label": node
      ? `${node.test?.text ?? "all rows"}: ${card.title.join(" ")}, ${card.note}` : "Show more branches",
  };
  return svg("g", { class: view.isAside(node) && "aside" },
    card.test.map((line, at) =>
      svg("text", { x, y: y - 7 - LEADING * (card.test.length - 1 - at), class: "big" }, line)),
    svg("g", item, face),
    node && !card.isLeaf ? toggleOf(view, card) : null);
}

function drawTree(view) {
  const cards = cardsOf(view), width = tidy(cards, 14), height = stack(cards);
  const hadFocus = byId("drawing").contains(document.activeElement);
  const size = { width: width * view.zoom, height: height * view.zoom, viewBox: `0 0 ${width} ${height}` };
  Object.assign(view, { cards, width, height });
  byId("drawing").replaceChildren(svg("svg", { ...size, role: "tree", "aria-label": "The tree" },
    cards.map((card) => ribbonsOf(view, card)), cards.map((card) => drawCard(view, card))));
  if (hadFocus) byId(`node-${view.selected.index}`)?.focus({ preventScroll: true });
}
