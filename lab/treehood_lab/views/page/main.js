// The slider, and all that follows it.

const { stages } = figures;
const view = figures.tree ? new TreeView() : new RegionView();
const slider = byId("stage"), hasStages = stages.x.length > 1;

function showStage() {
  const stage = Number(slider.value), x = stages.x[stage];
  const value = figures.tree ? counted(x, "leaf", "leaves") : `k = ${x}`;
  if (hasStages) {
    fill("stage-value", value, stage === stages.start ? " (as fitted)" : null);
    slider.setAttribute("aria-valuetext", value);
    drawChart(stage, figures.tree ? "leaves" : "k", (chosen) => {
      slider.value = chosen;
      showStage();
    });
  }
  fill("scores", figures.sets.map((set, at) => html("div", { class: set.replace(" ", "-") },
    html("dt", {}, `${set.replace(" ", "-")} ${figures.classes ? "error" : "RMSE"}`),
    html("dd", {}, errorText(stages.errors[at][stage])))));
  view.show(stage);
  showMatrix();
}

function showMatrix() {
  drawMatrix(view.pairs(byId("set").value));
}

fill("summary", figures.summary);
fill("stage-name", !hasStages ? "Errors" : figures.tree ? "Cut the tree back:" : "Neighbours:");
fill("stage-note", `The ${figures.sets.at(-1).replace(" ", "-")} rows give ${figures.baseline}.`,
  hasStages && figures.tree ? " The slider removes the splits that gain least first." : null,
  hasStages && figures.sets.length > 1 ? " The lowest point of the held-out curve is partly luck." : null);
fill("matrix-name", figures.classes ? "Confusion matrix of the" : "Answers for the");
fill("set", figures.sets.map((set, value) => html("option", { value }, `${set.replace(" ", "-")} rows`)));
fill("settings", figures.settings.map(([name, value, isSet]) =>
  html("tr", { class: isSet && "strong" }, html("th", {}, name), html("td", {}, value))));
fill("facts", figures.facts.map(([name, fact]) =>
  html("tr", {}, html("th", {}, name), html("td", {}, fact))));
fill("importances", figures.importances.map(([name, share]) => html("tr", {},
  html("td", {}, name), html("td", { class: "number" }, `${(100 * share).toFixed(1)}%`),
  html("td", {}, html("div", { class: "share", style: { width: `${100 * share}%` } })))));
byId("importance").hidden = !figures.importances.length;
byId("confusion").classList.toggle("wide", figures.classes?.length > 20);

Object.assign(slider, { max: stages.x.length - 1, value: stages.start, hidden: !hasStages });
Object.assign(byId("set"), { value: figures.sets.length - 1, onchange: showMatrix });
slider.oninput = showStage;
window.onresize = showStage;
showStage();
