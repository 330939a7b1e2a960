// The whole tree in one strip: a band for each level, and an equal width for each leaf.
// Every step of the slider shows here, even where the drawing is folded.

function drawOverview(view) {
  const { nodes } = view, [root] = nodes, width = byId("overview").clientWidth, height = 72;
  const band = height / (nodes.at(-1).depth + 1), unit = width / root.span, areas = new Map();
  const boxOf = (node) => {
    const tall = node.children.length && !view.isLeaf(node) ? band : height - node.depth * band;
    const wide = node.span * unit;
    return `M${node.start * unit} ${node.depth * band}h${wide}v${tall}h${-wide}z`;
  };
  for (const node of nodes.filter((one) => one.answerer === one)) {
    const color = view.isLeaf(node) ? colorOf(node.answer) : "#d9dee3";
    areas.set(color, (areas.get(color) ?? "") + boxOf(node));
  }

  function pick(event) {
    const frame = event.currentTarget.getBoundingClientRect(), at = (event.clientX - frame.left) / unit;
    let node = root;
    while (!view.isLeaf(node) && (node.depth + 1) * band <= event.clientY - frame.top) {
      node = node.children.findLast((child) => child.start <= at) ?? node.children[0];
    }
    view.reveal(node);
  }

  fill("overview", svg("svg", { width, height, role: "img", "aria-label": "The whole tree", click: pick },
    [...areas].map(([fill, d]) => svg("path", { d, fill, stroke: "#fff", "stroke-width": Math.min(unit / 5, 0.8) })),
    svg("path", { d: boxOf(view.selected), fill: "none", stroke: "#1f2933", "stroke-width": 2 })));
}
