// Making elements. A string among the children becomes text, and never markup.

const figures = JSON.parse(document.getElementById("figures").textContent);
const byId = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== null && value !== false) element.setAttribute(name, value);
  }
  const wraps = element instanceof HTMLElement && element.tagName !== "OPTION";
  for (const child of children.flat(Infinity)) {
    if (child !== null) element.append(wraps && typeof child === "string" ? withBreaks(child) : child);
  }
  return element;
}

// Lines break between words. A date or a negative number stays whole, though it has a hyphen.
// Only a word too long for a phone breaks anywhere.
function withBreaks(text) {
  const pieces = text.split(/(\S{25,}|\S*-\d\S*)/);
  if (pieces.length === 1) return text;
  const whole = document.createElement("span");
  pieces.forEach((piece, at) => {
    if (at % 2 === 0) return whole.append(piece);
    const className = piece.length < 25 ? "unbroken" : "long";
    whole.append(Object.assign(document.createElement("span"), { className, textContent: piece }));
  });
  return whole;
}

const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function fill(id, ...children) {
  byId(id).replaceChildren();
  return filled(byId(id), {}, children);
}

const ruler = document.createElement("canvas").getContext("2d");

function widthOf(text, font = "11px") {
  ruler.font = `${font} Helvetica, Arial, "Liberation Sans", sans-serif`;
  return ruler.measureText(text).width;
}

function clipped(text, most) {
  const letters = [...text];
  return letters.length > most ? letters.slice(0, most - 1).join("") + "…" : text;
}

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const largest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), -Infinity);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const counted = (n, one, many = one + "s") => `${amount(n)} ${n === 1 ? one : many}`;

function amount(number, digits = 4) {
  const isLong = Math.abs(number) >= Math.min(10 ** (digits - 1), 1e4) && Math.abs(number) < 1e15;
  const rounded = Math.abs(number) >= 10 ** (digits - 1) && isLong ? Math.round(number) : +number.toPrecision(digits);
  return isLong ? rounded.toLocaleString("en", { maximumFractionDigits: digits }) : String(rounded);
}

function errorText(error) {
  if (figures.measure !== "error") return amount(error, figures.classes ? 3 : 4);
  return (error > 1e-12 && error < 0.001 ? amount(100 * error, 2) : (100 * error).toFixed(1)) + "%";
}

const RAMP = [[253, 231, 37], [94, 201, 98], [33, 145, 140], [59, 82, 139], [68, 1, 84]];

function rampColor(share) {
  const place = Math.min(Math.max(share, 0), 1) * (RAMP.length - 1);
  const step = Math.min(Math.floor(place), RAMP.length - 2);
  const mixed = RAMP[step].map((low, at) => low + (RAMP[step + 1][at] - low) * (place - step));
  return `rgb(${mixed.map(Math.round)})`;
}

function shareOfRange(number) {
  const [low, high] = figures.range;
  return high > low ? Math.min(Math.max((number - low) / (high - low), 0), 1) : 0.5;
}

// A formula has no one answer, and so no colour.
const colorOf = (answer) =>
  answer === undefined ? "#8795a5" : figures.colors[answer] ?? rampColor(shareOfRange(answer));
// A label such as 1 or yes comes with the target's name.
const labelOf = (label, names = figures.shortClasses) =>
  figures.areBare ? `${figures.target} = ${names[label]}` : names[label];
const swatch = (background) => html("span", { class: "swatch", style: { background } });

function legend() {
  if (!figures.classes) {
    const background = `linear-gradient(to right, ${RAMP.map((color) => `rgb(${color})`)})`;
    const ramp = html("span", { class: "swatch ramp", style: { background } });
    const [low, high] = figures.range.map((end) => amount(end));
    return html("li", {}, `${figures.target}: ${low}`, ramp, high);
  }
  const named = figures.shortClasses.slice(0, 26);
  const more = figures.classes.length - named.length;
  const entries = [...named, ...(more ? [`${more} more`] : [])].map((label, at) =>
    html("li", { title: figures.classes[at] }, swatch(figures.colors[at]), label));
  return [html("li", {}, `${figures.target}:`), entries];
}
