// A typed row: its fields, and the tests that it passes.

const isPicked = (column) => "categories" in column;

// A category is picked from a list. Choosing "any other value" opens a box to type it in.
function fieldOf(column, changed) {
  const box = html("input", { type: "text", autocomplete: "off", placeholder: placeholderOf(column), input: changed });
  column.box = box;
  column.field = box;
  if (isPicked(column)) {
    const options = [["", "(missing)"], ...column.categories.entries(), [UNSEEN, "(any other value)"]];
    column.field = html("select", { autocomplete: "off", input: changed },
      options.map(([value, name]) => html("option", { value }, name)));
    box.setAttribute("aria-label", `Other value of ${column.name}`);
  }
  column.field.setAttribute("aria-label", column.name);
  column.echo = html("small", { class: "echo" });
  return html("div", {}, html("label", {}, html("span", {}, column.name), column.field),
    isPicked(column) ? box : null, column.echo);
}

function placeholderOf(column) {
  if (isPicked(column)) return "its name";
  if (column.clock) return "hh:mm";
  if (column.duration) return "seconds";
  if (column.kind !== "date") return null;
  const parts = { Y: "YYYY", y: "YY", m: "MM", d: "DD", b: "Mon", B: "Month", H: "hh", I: "hh", M: "mm", S: "ss", p: "AM" };
  const format = column.dates ?? (column.utc ? "%Y-%m-%d %H:%MZ" : "%Y-%m-%d");
  return format.replace(/%(.)/g, (directive, letter) => parts[letter] ?? directive);
}

// The row as the model encodes it. Under each box it says how the text was read, unless that is plain.
function readRow(columns) {
  for (const column of columns.filter(isPicked)) column.box.hidden = column.field.value !== `${UNSEEN}`;
  const texts = columns.map(({ box }) => (box.hidden ? "" : box.value.trim()));
  return readCells(columns, texts).map((value, at) => {
    const column = columns[at], isFault = value instanceof CellFault;
    const readAs = texts[at] && !isFault ? showValue(column, value) : texts[at];
    column.echo.textContent = readAs === texts[at] ? "" : `read as ${readAs}`;
    column.box.setAttribute("aria-invalid", `${isFault}`);
    return isPicked(column) && !texts[at] && column.field.value ? Number(column.field.value) : value;
  });
}

function showValue(column, value) {
  if (Number.isNaN(value)) return "missing";
  if (isPicked(column)) return column.categories[value] ?? "another value";
  if (column.kind === "number") return `${value}${column.clock ? " seconds" : ""}`;
  const moment = new Date(1000 * value).toISOString().replace("T", " ").replace(/( 00:00)?(:00\.000)Z|(\.000)?Z/, "");
  return column.utc ? `${moment} UTC` : moment;
}

const weighed = (test, row) => sum(test.terms.map(([weight, column]) => weight * row[column]));

function passes(test, row) {
  const x = weighed(test, row);
  if (Number.isNaN(x)) return test.gaps;
  const isBetween = test.low < x && x <= test.high;
  return {
    "<=": x <= test.high, ">": x > test.low, between: isBetween, outside: !isBetween,
    in: test.codes.includes(x), "not in": !test.codes.includes(x), missing: false, present: true,
  }[test.operator];
}

// The children that the row goes on to, as [child, share, reason]. With none, the node answers.
function branchesOf(view, node, row) {
  if (view.isLeaf(node)) return [];
  const { detour } = node, own = node.children[0].test;
  const isGap = Number.isNaN(weighed(own, row));
  const taken = node.children.find((child) => passes(child.test, row));
  if (taken) {
    const needsReason = isGap && !taken.test.mentionsGaps; // since the test's text does not say so
    return [[taken, 1, needsReason ? `${own.subject} is missing, and gaps go this way` : ""]];
  }
  if (!detour || !(isGap || detour.takesUnseen)) return [];
  const [child, test] = detour.standIns.flat().find(([, other]) => passes(other, row)) ?? [];
  if (test) return [[view.nodes[child], 1, `since ${test.text}`]];
  return detour.shares.map(([at, share]) =>
    [view.nodes[at], share, share < 1 ? `${percent(share)} of the row` : "by default"]);
}

// Each node that the row visits, before its children, with its share of the row.
function stepsOf(view, row) {
  const steps = [], waiting = [{ node: view.nodes[0], share: 1, indent: 0 }];
  while (waiting.length) {
    const step = waiting.pop(), branches = branchesOf(view, step.node, row);
    steps.push({ ...step, isEnd: !branches.length });
    for (const [node, part, reason] of branches.reverse()) {
      waiting.push({ node, share: step.share * part, reason, indent: step.indent + (part < 1) });
    }
  }
  return steps;
}

function whyItStays(node, row) {
  const { test } = node.children[0];
  return Number.isNaN(weighed(test, row))
    ? `${test.subject} is missing, and the split at node ${node.index} has no branch for a gap. So that node answers.`
    : `No branch takes this value of ${test.subject}, since no training row at node ${node.index} had it. So that node answers.`;
}

// The nodes that the typed row visits, written out too. None while a field cannot be read.
function followRow(view, isTyped) {
  const { columns } = figures.tree, row = readRow(columns);
  const unread = row.findIndex((value) => value instanceof CellFault);
  if (unread >= 0 || !isTyped) {
    fill("path", unread >= 0
      ? html("p", { class: "fault" }, `${columns[unread].name} ${row[unread].message}.`)
      : html("p", { class: "note" }, "Its path will show here, and stand out in the tree."));
    return { visited: [] };
  }
  const steps = stepsOf(view, row), ends = steps.filter((step) => step.isEnd);
  const isDivided = ends.length > 1;
  fill("path",
    rowAnswerOf(ends, row),
    view.stage === figures.stages.start ? null : html("p", { class: "fault" },
      "This is the answer of the tree as the slider has cut it, and not of the model as fitted."),
    isDivided ? html("p", {}, `The row is divided among ${ends.length} nodes, and gets their weighted mean.`) : null,
    html("ul", {}, steps.slice(1).map(({ node, share, reason, indent, isEnd }) =>
      html("li", { style: { marginLeft: `${Math.min(indent, 12)}em` } }, node.test.text,
        html("span", { class: "note" }, reason ? ` (${reason})` : null, ` ${counted(node.rows, "row")}`),
        isEnd && isDivided ? html("b", {}, ` → ${percent(share)}: ${answerOf(node)}`) : null))),
    ends.filter(({ node }) => !view.isLeaf(node)).map(({ node }) =>
      html("p", { class: "note" }, whyItStays(node, row))));
  const most = largest(ends.map((end) => end.share));
  return { visited: steps.map((step) => step.node), heaviest: ends.find((end) => end.share === most).node };
}
