// Joins the views to the page.

function drawFilters() {
  const chip = (text, click) => html("button", { click, title: "Remove this filter" }, `${text} ×`);
  const rangeText = (column, [low, high]) => {
    if (!column.texts) return `${quantity(column, low)} to ${quantity(column, high)}`;
    const texts = column.texts.filter((_, position) => low <= position && position <= high);
    return texts.length > 2 ? `${texts[0]} to ${texts.at(-1)}` : texts.join(", ") || "none";
  };
  const chips = [...state.ranges].map(([column, range]) =>
    chip(`${column.label}: ${rangeText(column, range)}`, () => brush([column, null])),
  );
  if (state.group !== null) chips.push(chip(data.groups[state.group].label, () => update({ group: null })));
  if (chips.length > 1)
    chips.unshift(html("button", { click: () => update({ ranges: new Map(), group: null }) }, "Clear all"));
  byId("filters").replaceChildren(...chips);
  const [shown, inScope] = [state.shown, state.inScope].map((designs) => designs.filter(isInSpace).length);
  const others = shown < state.shown.length ? ", and the unmodified spec" : "";
  byId("count").textContent = `${whole.format(shown)} of ${counted(inScope, "design")}${others}`;
  groupRows.forEach((row, group) => row.classList.toggle("selected", group === state.group));
}

function drawLegend() {
  const disc = (colour, radius) => (context, x, y) => dot(context, x, y, radius, colour);
  const fronts = data.groups.map(
    ({ label, front }, group) => front.length > 0 && [`front of ${label}`, disc(groupColour(group), 3.6)],
  );
  const entries = [
    [objectives.length > 1 ? "knee" : "best", MARKS.knee],
    ["unmodified spec", MARKS.baseline],
    ...(fronts.length ? fronts.slice(0, 2 * data.colours.length) : [["front", disc(COLOURS.front, 3.6)]]),
    state.scope !== "front" && ["beaten", disc(COLOURS.other, 2.5)],
    state.scope === "all" && ["infeasible", disc(COLOURS.infeasible, 2.5)],
    ["selected", MARKS.selected],
    !state.errors.includes(null) && ["within the model’s error of it", MARKS.close],
  ];
  const entry = ([text, mark]) => {
    const canvas = html("canvas");
    mark(cleared(canvas, 20, 20), 10, 10);
    return html("span", {}, canvas, ` ${text}`);
  };
  byId("legend").replaceChildren(...entries.filter(Boolean).map(entry));
}

function drawKneeTies() {
  const close = tooCloseToCall(data.knee);
  const note = byId("knee-ties");
  note.hidden = state.errors.includes(null);
  note.replaceChildren(
    "Within ",
    html("a", { href: "#trust" }, "the model’s error"),
    ` of the ${objectives.length > 1 ? "knee" : "best"}, and so too close to call: `,
    close.length ? tally(close) : "no other design.",
  );
}

const groupRows = [...document.querySelectorAll("[data-group]")];
groupRows.forEach((row, group) => {
  row.firstElementChild.prepend(html("span", { class: "swatch", style: `background: ${groupColour(group)}` }));
  filled(
    row,
    acting(() => update({ group: state.group === group ? null : group })),
    [],
  );
});
for (const link of document.querySelectorAll("[data-design]")) {
  link.addEventListener("click", () => {
    update({ selected: data.ids.indexOf(link.dataset.design) });
    byId("detail").scrollIntoView({ behavior: "smooth" });
  });
}
const errorInputs = [...document.querySelectorAll("#errors input")];
const enteredErrors = () => errorInputs.map((input) => (input.valueAsNumber >= 0 ? input.valueAsNumber / 100 : null));
for (const input of errorInputs) input.addEventListener("input", () => update({ errors: enteredErrors() }));
byId("scope").addEventListener("change", (event) => update({ scope: event.target.value }));
addEventListener("resize", () => update());

byId("scatters").append(...data.plots.map((names) => scatterPlot(...names.map((name) => metricNamed.get(name)))));
parallelPlot(byId("parallel"));
designTable(byId("designs"), byId("pager"));
listeners.push(drawFilters, drawLegend, (change) => {
  if ("errors" in change) drawKneeTies();
  if ("selected" in change || "errors" in change) drawDetail(state.selected);
});
update({ scope: byId("scope").value });
drawKneeTies();
drawDetail(state.selected);
