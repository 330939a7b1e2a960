// What a node or a typed row is answered, and the probabilities and costs behind that.

const CLASSES_AT_FIRST = 6;

const answerOf = (node) => node.says?.join(node.formula ? " " : ", ") ?? labelOf(node.answer, figures.classes);

// A node's probabilities or numbers for the row, as [place, value].
function numbersOf(node, row) {
  if (!node.formula) return node.values ?? node.counts.map(([label, weight]) => [label, weight / node.weight]);
  const { intercept, terms, limits: [low, high] } = node.formula;
  let answer = intercept;
  for (const [slope, at, fill] of terms) answer += slope * (Number.isNaN(row[at]) ? fill : row[at]);
  return [[0, Math.min(Math.max(answer, low ?? -Infinity), high ?? Infinity)]];
}

// The weighted mean of those numbers over the ends that a row reaches, each a node and a share.
function meansOf(ends, row) {
  const means = Array(figures.classes?.length ?? (figures.tree.outputs.length || 1)).fill(0);
  for (const { node, share } of ends) {
    for (const [at, value] of numbersOf(node, row)) means[at] += share * value;
  }
  return means;
}

// What each answer costs on average, given the probabilities.
function expectedCosts(chances) {
  const { costs } = figures.tree; // [actual][answered]
  return costs.map((_, answer) => sum(costs.map((line, actual) => chances[actual] * line[answer])));
}

// The likeliest label or, with costs, the one that saves most beside the worst. The first of equals.
function bestLabel(chances) {
  let merits = chances;
  if (figures.tree.costs) {
    const worst = sum(figures.tree.costs.map((line, actual) => chances[actual] * largest(line)));
    merits = expectedCosts(chances).map((cost) => worst - cost);
  }
  const enough = largest(merits) * (1 - 1e-12);
  return merits.findIndex((merit) => merit >= enough);
}

// A line for each class, the answer first. `columns` are [heading, the text for a class].
function classTable(id, labels, answer, columns) {
  const lines = labels.map((label) => html("tr", { class: label === answer && "strong" },
    html("td", {}, swatch(colorOf(label)), labelOf(label, figures.classes)),
    columns.map(([, textOf]) => html("td", { class: "number" }, textOf(label)))));
  const tableOf = (attributes, some) => html("table", { class: "classes" },
    html("thead", {}, html("tr", {}, html("td"), columns.map(([head]) => html("th", { class: "figure" }, head)))),
    html("tbody", attributes, some));
  const rest = lines.slice(CLASSES_AT_FIRST);
  return [
    tableOf({ id }, lines.slice(0, CLASSES_AT_FIRST)),
    rest.length ? html("details", {}, html("summary", {}, `${rest.length} more`), tableOf({}, rest)) : null,
  ];
}

// The probabilities and, if there are costs, what each answer would cost. `counts` come before them.
function reasonsOf(id, chances, answer, counts = null) {
  const weights = new Map(counts ?? []), costs = figures.tree.costs && expectedCosts(chances);
  const isShown = (label) => chances[label] > 0 || weights.has(label) || label < (costs?.length ?? 0);
  const merit = (label) => (costs ? -costs[label] : chances[label]);
  const labels = [...chances.keys()].filter(isShown)
    .sort((a, b) => (b === answer) - (a === answer) || merit(b) - merit(a));
  const columns = [["probability", (label) => percent(chances[label])]];
  if (counts) columns.unshift([figures.tree.weighted ? "weight" : "rows", (label) => amount(weights.get(label) ?? 0)]);
  if (costs) columns.push(["expected cost", (label) => amount(costs[label])]);
  return [
    classTable(id, labels, answer, columns),
    costs ? html("p", { class: "note" }, "Mistakes differ in cost. So the answer is the label that is expected to " +
      "cost least, which need not be the likeliest.") : null,
  ];
}

// The heading and figures of a typed row's answer.
function rowAnswerOf(ends, row) {
  const { outputs, rowLeaf } = figures.tree;
  if (rowLeaf) {
    return html("p", { id: "answer" }, `The leaf ${rowLeaf} works out each row's answer in Python, so this page ` +
      "shows only the path. For the answer, use treehood predict.");
  }
  const heading = (text, answer) =>
    html("h2", {}, "Answer: ", swatch(colorOf(answer)), html("span", { id: "answer" }, text));
  const means = meansOf(ends, row);
  if (!figures.classes) {
    const named = means.map((mean, at) => (outputs.length ? `${outputs[at]}: ` : "") + amount(mean, 6));
    return heading(named.join(", "), means[0]);
  }
  const label = ends.length === 1 ? ends[0].node.answer : bestLabel(means); // a node has settled its own tie
  return [heading(labelOf(label, figures.classes), label), reasonsOf("chances", means, label)];
}
