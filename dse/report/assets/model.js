// The study's data, what the reader has chosen, and the questions asked of both. A design is an index into columns.

const data = JSON.parse(document.getElementById("data").textContent);
const everyDesign = data.ids.map((_, design) => design);
const onFront = new Set(data.front);
const onAnyFront = new Set([...data.front, ...data.groups.flatMap((group) => group.front)]);
const isFeasible = (design) => !data.reasons[design];
const isInSpace = (design) => design !== data.baseline || !data.isBaselineOutside;

// A column has a number or null for each design. A knob's is the position of its value, which `texts` names.
const metrics = data.metrics.map((metric) => ({
  ...metric,
  text: (design) => quantity(metric, metric.values[design]),
}));
const knobs = data.knobs.map((knob) => ({ ...knob, text: (design) => knob.texts[knob.values[design]] }));
const metricNamed = new Map(metrics.map((metric) => [metric.name, metric]));
const objectives = data.objectives.map(({ metric, sense }) => Object.assign(metricNamed.get(metric), { sense }));

const state = {
  scope: "feasible",
  ranges: new Map(), // from a column to the [low, high] that it is brushed to
  group: null,
  selected: data.knee,
  errors: data.errors, // a share for each objective, or null
  inScope: [],
  shown: [],
  close: new Set(),
};

const listeners = [];

// Applies a change of state, and tells each view which keys changed.
function update(change = {}) {
  Object.assign(state, change);
  const isInScope = { front: (design) => onAnyFront.has(design), feasible: isFeasible, all: () => true }[state.scope];
  state.inScope = everyDesign.filter((design) => isInScope(design) || design === data.baseline);
  const ranges = [...state.ranges];
  state.shown = state.inScope.filter(
    (design) =>
      (state.group === null || data.groupOf[design] === state.group) &&
      ranges.every(
        ([{ values }, [low, high]]) => values[design] !== null && low <= values[design] && values[design] <= high,
      ),
  );
  state.close = new Set(tooCloseToCall(state.selected));
  for (const listener of listeners) listener(change);
}

// Each entry is a column and its new range, or null to clear it.
function brush(...entries) {
  const ranges = new Map(state.ranges);
  for (const [column, range] of entries) range ? ranges.set(column, range) : ranges.delete(column);
  update({ ranges });
}

// The feasible designs that differ from this one by less than the error on every objective.
function tooCloseToCall(design) {
  if (state.errors.includes(null) || objectives[0].values[design] === null) return [];
  const isClose = (other) =>
    objectives.every(({ values }, index) => {
      const [a, b] = [values[design], values[other]];
      return a === b || Math.abs(a - b) < state.errors[index] * Math.max(Math.abs(a), Math.abs(b));
    });
  return everyDesign.filter((other) => other !== design && isFeasible(other) && isClose(other));
}

const positionsOf = (design) => knobs.map((knob) => knob.values[design]);
const designAt = new Map(everyDesign.map((design) => [positionsOf(design).join(), design]));

// One step of one knob: to the next value either way, or to any other where the values have no order.
function stepsFrom(design) {
  const here = positionsOf(design);
  return knobs.flatMap((knob, index) => {
    const others = knob.texts.map((_, position) => position).filter((at) => at !== here[index] && at !== knob.outside);
    const nearest = [others.findLast((at) => at < here[index]), others.find((at) => at > here[index])];
    return (knob.isOrdered ? nearest.filter((at) => at !== undefined) : others).map((position) => ({
      knob,
      text: knob.texts[position],
      to: designAt.get(here.with(index, position).join()),
    }));
  });
}

// As a share of the value at `from`; null where there is none.
function changeOf({ values }, from, to) {
  if (values[from] === null || values[to] === null) return null;
  if (values[from] === values[to]) return 0;
  return values[from] ? (values[to] - values[from]) / Math.abs(values[from]) : null;
}

const gainOf = (objective, from, to) => changeOf(objective, from, to) * (objective.sense === "min" ? -1 : 1);
