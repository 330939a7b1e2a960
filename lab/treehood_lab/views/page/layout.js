// Reingold and Tilford's layout, which a fold has to redo in the browser.

// Sets each card's `x`, and returns the width of the whole. A card comes after its parent.
function tidy(cards, gap) {
  for (const card of [...cards].reverse()) {
    const left = [], right = []; // the subtree's edges at each depth
    for (const child of card.below) {
      const shared = right.slice(0, child.left.length);
      child.x = shared.length ? largest(shared.map((edge, at) => edge - child.left[at])) + gap : 0;
      child.left.forEach((edge, at) => {
        left[at] ??= edge + child.x;
        right[at] = child.right[at] + child.x;
      });
      child.left = child.right = null;
    }
    const middle = card.below.length ? card.below.at(-1).x / 2 : 0;
    for (const child of card.below) child.x -= middle;
    card.left = [-card.span / 2, ...left.map((edge) => edge - middle)];
    card.right = [card.span / 2, ...right.map((edge) => edge - middle)];
  }
  const [root] = cards;
  root.x = gap + largest(root.left.map((edge) => -edge));
  for (const card of cards) for (const child of card.below) child.x += card.x;
  return root.x + largest(root.right) + gap;
}

// Up to three lines, broken after spaces and hyphens.
function wrapped(text, width) {
  const lines = [""];
  for (const word of text.split(/(?<=[ -])(?!\d)/)) {
    if (lines.at(-1) && (lines.at(-1) + word).trimEnd().length > width) lines.push("");
    lines[lines.length - 1] += word;
  }
  if (lines.length > 3) lines.splice(2, Infinity, lines[2].trimEnd() + "…");
  return lines.map((line) => clipped(line.trim(), width + 10));
}
