// The slider, and all that follows it.

const { stages } = figures;
const view = figures.tree ? new TreeView() : new RegionView();
const slider = byId("stage"), hasStages = stages.x.length > 1;
const stageName = (stage) =>
  figures.tree ? counted(stages.x[stage], "leaf", "leaves") : `k = ${stages.x[stage]}`;

// The stage of least held-out error. Of equals it is the smallest tree, or the fitted or largest k.
// Null if no rows are held out, as the training error always favours the most flexible model.
function bestStage() {
  if (!hasStages || figures.sets.at(-1) === "training") return null;
  const errors = stages.errors.at(-1), least = Math.min(...errors);
  const isBest = errors.map((error) => error <= least + 1e-9 * Math.abs(least));
  return figures.tree ? isBest.indexOf(true) : isBest[stages.start] ? stages.start : isBest.lastIndexOf(true);
}
const best = bestStage();

function goTo(stage) {
  slider.value = stage;
  showStage();
}

function showStage() {
  const stage = Number(slider.value);
  if (hasStages) {
    const marks = [stage === stages.start && "as fitted", stage === best && "best"].filter(Boolean);
    fill("stage-value", stageName(stage), marks.length ? ` (${marks.join(", ")})` : null);
    slider.setAttribute("aria-valuetext", stageName(stage));
    byId("to-best").setAttribute("aria-pressed", `${stage === best}`);
    byId("to-fitted").setAttribute("aria-pressed", `${stage === stages.start}`);
    drawChart(stage, figures.tree ? "leaves" : "k");
  }
  fill("scores", figures.sets.map((set, at) => html("div", { class: set },
    html("dt", {}, `${set} ${figures.measure}`), html("dd", {}, errorText(stages.errors[at][stage])))));
  view.show(stage);
  showMatrix();
}

function showMatrix() {
  drawMatrix(view.pairs(byId("set").value));
}

function showClass() {
  const positive = Number(byId("positive").value);
  if (figures.ranking) drawRanking(positive);
  if (!figures.leaves) return;
  if (figures.classes) byId("leaf-rate").options[1].text = labelOf(positive);
  listLeaves(view, figures.classes && byId("leaf-rate").value === "own" ? null : positive);
}

function baselineText() {
  if (!figures.baseline) return "To compare it with one answer for all rows, give the training rows with --train.";
  const { answer, why, error } = figures.baseline, said = figures.classes ? labelOf(answer) : answer;
  return `For comparison: always answering ${said}, ${why}, has a ${figures.sets.at(-1)} ` +
    `${figures.measure} of ${errorText(error)}.`;
}

function bestText() {
  if (best === null) return hasStages ? "No rows are held out, so nothing says which is best." : null;
  const errors = stages.errors.at(-1);
  if (best === stages.start) return `The model as fitted has the lowest ${figures.sets.at(-1)} ${figures.measure}.`;
  return `The ${figures.sets.at(-1)} ${figures.measure} is lowest at ${stageName(best)}: ` +
    `${errorText(errors[best])}, against ${errorText(errors[stages.start])} as fitted. ` +
    "As these rows picked it, some of that is luck.";
}

fill("summary", figures.summary);
fill("caution", figures.caution);
fill("stage-name", !hasStages ? "The model" : figures.tree ? "Size of the tree:" : "Neighbours:");
fill("baseline", baselineText());
fill("best-note", bestText());
fill("to-best", best === null ? null : `Best: ${stageName(best)}`);
fill("to-fitted", `As fitted: ${stageName(stages.start)}`);
fill("matrix-name", figures.classes ? "Confusion matrix of the" : "Answers for the");
fill("set", figures.sets.map((set, value) => html("option", { value }, `${set} rows`)));
fill("settings", figures.settings.map(([name, value, isSet]) =>
  html("tr", { class: isSet && "strong" }, html("th", {}, name), html("td", {}, value))));
fill("facts", figures.facts.map(([name, fact]) =>
  html("tr", {}, html("th", {}, name), html("td", {}, fact))));
fill("importances", figures.importances.map(([name, share]) => html("tr", {},
  html("td", {}, name), html("td", { class: "number" }, `${(100 * share).toFixed(1)}%`),
  html("td", {}, html("div", { class: "share", style: { width: `${100 * share}%` } })))));
fill("positive", Object.keys(figures.ranking ?? {}).map((value) =>
  html("option", { value }, labelOf(value))));
byId("importance").hidden = !figures.importances.length;
byId("ranking").hidden = !figures.ranking;
byId("leaves").hidden = !figures.leaves;
byId("curves").hidden = !hasStages;
byId("controls").classList.toggle("sticks", hasStages);
byId("confusion").classList.toggle("wide", figures.classes?.length > 22);

Object.assign(slider, { max: stages.x.length - 1, value: stages.start, hidden: !hasStages, oninput: showStage });
Object.assign(byId("to-best"), { hidden: best === null, onclick: () => goTo(best) });
Object.assign(byId("to-fitted"), { hidden: !hasStages, onclick: () => goTo(stages.start) });
Object.assign(byId("close-up"), { checked: needsCloseUp(), onchange: showStage });
Object.assign(byId("set"), { value: figures.sets.length - 1, onchange: showMatrix });
Object.assign(byId("positive"), { value: figures.positive, onchange: () => {
  byId("leaf-rate").value = "positive";
  showClass();
} });
Object.assign(byId("leaf-rate"), { hidden: !figures.classes, onchange: showClass,
  value: figures.classes?.length > 2 && !figures.isPositiveNamed ? "own" : "positive" });
fill("leaves-name", figures.classes ? "Each leaf's rate of" : `Each leaf's mean ${figures.target}`);
byId("close-up").parentNode.hidden = best === null;

let lastWidth = innerWidth;
window.onresize = () => {
  if (innerWidth === lastWidth) return; // a phone's height changes whenever it scrolls
  lastWidth = innerWidth;
  showStage();
  showClass();
};
showStage();
showClass();
