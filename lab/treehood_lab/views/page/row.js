// A typed row: its fields, its values as the model encodes them, and the tests that it passes.

const UNSEEN = -1;
const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?::(\d\d)(\.\d+)?)?)? ?(Z|UTC|[-+]\d\d:\d\d)?$/;
const EXAMPLES = { number: "a number, such as 2.5", date: "a date, such as 2031-03-01 12:00" };

function fieldOf(column, changed) {
  const options = [["", "(missing)"], ...column.categories.map((name, code) => [code, name])];
  if (column.kind === "category") options.push([UNSEEN, "(any other value)"]);
  const placeholder = column.kind === "date" ? "YYYY-MM-DD" : null;
  column.field = column.kind in EXAMPLES
    ? html("input", { type: "text", autocomplete: "off", placeholder, input: changed })
    : html("select", { autocomplete: "off", input: changed },
      options.map(([value, name]) => html("option", { value }, name)));
  column.field.setAttribute("aria-label", column.name);
  return html("label", {}, column.name, column.field);
}

// Seconds since 1970, or null. A time with no zone is taken as UTC.
function secondsOf(text) {
  const [, day, time = "00:00", second = "00", fraction = 0, zone = "Z"] = DATE.exec(text) ?? [];
  const whole = Date.parse(`${day}T${time}:${second}${zone.replace("UTC", "Z")}`);
  if (!day || Number.isNaN(whole)) return null;
  const isReal = new Date(day).toISOString().startsWith(day); // browsers accept 30 February
  return isReal ? whole / 1000 + Number(fraction) : null;
}

// NaN for a gap, and null for what cannot be read.
function valueOf(column) {
  const text = column.field.value.trim();
  if (!text) return NaN;
  if (column.kind === "date") return secondsOf(text);
  return NUMBER.test(text) && Number.isFinite(Number(text)) ? Number(text) : null;
}

function passes(test, values) {
  const x = sum(test.terms.map(([weight, column]) => weight * values[column]));
  if (Number.isNaN(x)) return test.gaps;
  const isBetween = test.low < x && x <= test.high;
  return {
    "<=": x <= test.high, ">": x > test.low, between: isBetween, outside: !isBetween,
    in: test.codes.includes(x), "not in": !test.codes.includes(x), missing: false, present: true,
  }[test.operator];
}

// The nodes that the typed row visits, written out too. None while a field cannot be read.
function followRow(view, isTyped) {
  const { columns } = figures.tree, values = columns.map(valueOf);
  columns.forEach((column, at) => column.field.setAttribute("aria-invalid", `${values[at] === null}`));
  const unread = columns[values.indexOf(null)];
  if (unread || !isTyped) {
    fill("path", unread
      ? html("p", { class: "fault" }, `${unread.name} must be ${EXAMPLES[unread.kind]}.`)
      : html("p", { class: "note" }, "Its path will show here, and stand out in the tree."));
    return [];
  }
  const path = [];
  for (let node = view.nodes[0]; node; ) {
    path.push(node);
    node = view.isLeaf(node) ? null : node.children.find((child) => passes(child.test, values));
  }
  const end = path.at(-1);
  const stays = view.isLeaf(end) ? null : html("p", { class: "note" },
    `No branch takes this value of ${end.children[0].test.subject}, since no training row here ` +
    "had it. So this node answers.");
  fill("path",
    html("h2", {}, "Answer: ", swatch(colorOf(end.answer)), html("span", { id: "answer" }, answerOf(end))),
    html("ol", {}, path.slice(1).map((node) =>
      html("li", {}, node.test.text, html("span", { class: "note" }, ` ${counted(node.rows, "row")}`)))),
    stays);
  return path;
}
