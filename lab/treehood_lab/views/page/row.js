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

const weighed = (test, values) => sum(test.terms.map(([weight, column]) => weight * values[column]));

function passes(test, values) {
  const x = weighed(test, values);
  if (Number.isNaN(x)) return test.gaps;
  const isBetween = test.low < x && x <= test.high;
  return {
    "<=": x <= test.high, ">": x > test.low, between: isBetween, outside: !isBetween,
    in: test.codes.includes(x), "not in": !test.codes.includes(x), missing: false, present: true,
  }[test.operator];
}

// The children that the row goes on to, as [child, share, reason]. With none, the node answers.
function branchesOf(view, node, values) {
  if (view.isLeaf(node)) return [];
  const taken = node.children.find((child) => passes(child.test, values)), { detour } = node;
  if (taken) return [[taken, 1, ""]];
  const isGap = Number.isNaN(weighed(node.children[0].test, values));
  if (!detour || !(isGap || detour.takesUnseen)) return [];
  const [child, test] = detour.standIns.flat().find(([, other]) => passes(other, values)) ?? [];
  if (test) return [[view.nodes[child], 1, `since ${test.text}`]];
  return detour.shares.map(([at, share]) =>
    [view.nodes[at], share, share < 1 ? `${percent(share)} of the row` : "by default"]);
}

// Each node that the row visits, before its children, with its share of the row.
function stepsOf(view, values) {
  const steps = [], waiting = [{ node: view.nodes[0], share: 1, indent: 0 }];
  while (waiting.length) {
    const step = waiting.pop(), branches = branchesOf(view, step.node, values);
    steps.push({ ...step, isEnd: !branches.length });
    for (const [node, part, reason] of branches.reverse()) {
      waiting.push({ node, share: step.share * part, reason, indent: step.indent + (part < 1) });
    }
  }
  return steps;
}

// A node's probabilities or numbers for the row, as [place, value].
function numbersOf(node, values) {
  if (!node.formula) return node.values;
  const [intercept, terms] = node.formula;
  const filledIn = (at) => (Number.isNaN(values[at]) ? figures.tree.columns[at].fill : values[at]);
  return [[0, intercept + sum(terms.map(([weight, at]) => weight * filledIn(at)))]];
}

// The answer, its colour and, for a divided row's label, the probabilities behind it.
function mixedAnswer(ends, values) {
  const [{ node }] = ends, { outputs, savings } = figures.tree;
  if (figures.classes && ends.length === 1) return [answerOf(node), colorOf(node.answer)];
  const means = Array(figures.classes?.length ?? (outputs.length || 1)).fill(0);
  for (const end of ends) {
    for (const [at, value] of numbersOf(end.node, values)) means[at] += end.share * value;
  }
  if (!figures.classes) {
    const named = means.map((mean, at) => (outputs.length ? `${outputs[at]}: ` : "") + amount(mean, 6));
    return [named.join(", "), colorOf(means[0])];
  }
  const merits = savings?.map((saved) => sum(saved.map((one, at) => one * means[at]))) ?? means;
  const label = merits.findIndex((merit) => merit >= largest(merits) * (1 - 1e-12));
  const chances = means.flatMap((mean, at) => (mean > 0 ? [`${labelOf(at)}: ${percent(mean)}`] : []));
  return [labelOf(label, figures.classes), colorOf(label), chances.join(", ")];
}

function whyItStays(node, values) {
  const { test } = node.children[0];
  return Number.isNaN(weighed(test, values))
    ? `${test.subject} is missing, and the split at node ${node.index} has no branch for a gap. So that node answers.`
    : `No branch takes this value of ${test.subject}, since no training row at node ${node.index} had it. So that node answers.`;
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
    return { visited: [] };
  }
  const steps = stepsOf(view, values), ends = steps.filter((step) => step.isEnd);
  const [answer, color, chances] = mixedAnswer(ends, values), isDivided = ends.length > 1;
  fill("path",
    html("h2", {}, "Answer: ", swatch(color), html("span", { id: "answer" }, answer)),
    isDivided ? html("p", {}, `The row is divided among ${ends.length} nodes, and gets their weighted mean`,
      chances ? `: ${chances}.` : ".") : null,
    html("ul", {}, steps.slice(1).map(({ node, share, reason, indent, isEnd }) =>
      html("li", { style: { marginLeft: `${Math.min(indent, 12)}em` } }, node.test.text,
        html("span", { class: "note" }, reason ? ` (${reason})` : null, ` ${counted(node.rows, "row")}`),
        isEnd && isDivided ? html("b", {}, ` → ${percent(share)}: ${answerOf(node)}`) : null))),
    ends.filter(({ node }) => !view.isLeaf(node)).map(({ node }) =>
      html("p", { class: "note" }, whyItStays(node, values))));
  const most = largest(ends.map((end) => end.share));
  return { visited: steps.map((step) => step.node), heaviest: ends.find((end) => end.share === most).node };
}
