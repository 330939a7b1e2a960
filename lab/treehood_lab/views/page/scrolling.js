// Keeping things in sight: inside the drawing's frame, and in the window under the sticky controls.

const MARGIN = 12;

// How far to scroll so that `start` to `end` lies between `low` and `high`. If it cannot, its start does.
function shortfall(start, end, low, high) {
  const past = Math.max(end + MARGIN - high, 0);
  return Math.min(past, start - MARGIN - low);
}

// The part of the window that the controls do not cover starts here.
function windowTop() {
  const controls = byId("controls");
  return getComputedStyle(controls).position === "sticky" ? controls.offsetHeight : 0;
}

// The frame's inside, without its border and scroll bars.
function frameBox() {
  const frame = byId("drawing"), outer = frame.getBoundingClientRect();
  const left = outer.left + frame.clientLeft, top = outer.top + frame.clientTop;
  return { left, top, right: left + frame.clientWidth, bottom: top + frame.clientHeight };
}

function showInWindow(top, bottom) {
  window.scrollBy(0, shortfall(top, bottom, windowTop(), innerHeight));
}

// A card is shown with its test and its fold button if there is room, and else by itself.
function showCard(card) {
  for (const part of [card.parentNode, card]) {
    const inner = part.getBoundingClientRect(), outer = frameBox();
    byId("drawing").scrollBy(
      shortfall(inner.left, inner.right, outer.left, outer.right),
      shortfall(inner.top, inner.bottom, outer.top, outer.bottom));
    const { top, bottom } = part.getBoundingClientRect();
    showInWindow(top, bottom);
  }
}

// In one column the panel lies under the drawing. Show as much of it as leaves the drawing in sight.
function showPanel() {
  const panel = byId("node").getBoundingClientRect(), frame = frameBox();
  if (panel.top >= frame.bottom) showInWindow(frame.top, panel.bottom);
}

// What the browser scrolls to, as on Tab, must clear the controls too.
new ResizeObserver(() => {
  document.documentElement.style.scrollPaddingTop = `${windowTop() + MARGIN}px`;
}).observe(byId("controls"));
