// Parallel coordinates: an axis for each knob and objective. Dragging along one brushes it.

function parallelPlot(holder) {
  const [canvas, highlights] = [html("canvas"), html("canvas")];
  const overlay = svg("svg", { role: "img", "aria-label": "parallel coordinates of the knobs and the objectives" });
  const columns = [...knobs, ...objectives];
  const [SIDE, TOP, LEAST_GAP, AXIS_REACH] = [66, 38, 84, 14];
  let axes, gap;

  function draw(change) {
    const bottom = holder.clientHeight - 6;
    gap = (holder.clientWidth - 2 * SIDE) / Math.max(1, columns.length - 1);
    axes = columns.map((column, index) => ({ column, x: SIDE + index * gap, scale: scaleOf(column, bottom, TOP) }));
    if (!("selected" in change || "errors" in change)) drawLayers();
    const context = cleared(highlights);
    drawMarked(context, data.baseline, COLOURS.ink, [6, 4]);
    drawMarked(context, data.knee, COLOURS.knee, []);
    if (state.selected !== data.knee) drawMarked(context, state.selected, COLOURS.ink, []);
    overlay.replaceChildren(...axes.map((axis) => drawnAxis(axis, bottom)));
  }

  const heightOf = ({ column, scale }, design) =>
    column.values[design] === null ? NaN : scale.at(column.values[design]);

  function drawLayers() {
    const context = cleared(canvas);
    context.lineWidth = 1 / devicePixelRatio; // a hairline is many times quicker than any wider one
    for (const { colour, leads, designs } of layers()) {
      context.strokeStyle = colour;
      for (let index = 1; index < axes.length; index++) {
        const segments = distinctSegments(axes[index - 1], axes[index], designs);
        const alpha = ((leads ? 4 : 2.5) * devicePixelRatio) / Math.sqrt(segments.length + 20);
        context.globalAlpha = colour === COLOURS.faded ? 0.5 : Math.min(0.9, alpha);
        for (const [from, to] of segments) {
          context.beginPath();
          context.moveTo(axes[index - 1].x, from);
          context.lineTo(axes[index].x, to);
          context.stroke();
        }
      }
    }
  }

  // Designs that run between the same pixels of two axes are drawn once.
  function distinctSegments(left, right, designs) {
    const segments = new Map();
    const grain = designs.length > 2000 ? 3 : 1;
    for (const design of designs) {
      const [from, to] = [heightOf(left, design), heightOf(right, design)];
      const key = Math.round(from / grain) * 4096 + Math.round(to / grain);
      if (!Number.isNaN(key) && !segments.has(key)) segments.set(key, [from, to]);
    }
    return [...segments.values()];
  }

  function drawMarked(context, design, colour, dashes) {
    context.beginPath();
    for (const axis of axes) context.lineTo(axis.x, heightOf(axis, design));
    for (const [strokeStyle, lineWidth, pattern] of [
      ["#fff", 4.5, []],
      [colour, 2.2, dashes],
    ]) {
      Object.assign(context, { strokeStyle, lineWidth, lineJoin: "round" }).setLineDash(pattern);
      context.stroke();
    }
  }

  function drawnAxis({ column, x, scale }, bottom) {
    const steps = column.label.split(".");
    const lines = column.texts ? [steps.slice(0, -1).join("."), steps.at(-1)] : [column.label, scale.unit];
    const [low, high] = state.ranges.get(column)?.map(scale.at).map(scale.clamped) ?? [];
    const title = (text, line) =>
      svg(
        "text",
        { class: "title", x, y: 12 + 14 * line, "text-anchor": "middle", "font-weight": column.sense ? 600 : 400 },
        shortened(text, Math.floor(Math.min(gap, 2 * SIDE) / (column.sense ? 7.5 : 6))),
      );
    return svg(
      "g",
      {},
      lines.filter(Boolean).map(title),
      svg("line", { class: "rule", x1: x, x2: x, y1: TOP, y2: bottom }),
      low !== undefined && svg("rect", { class: "brush", x: x - 7, y: high, width: 14, height: low - high }),
      scale.ticks.map(([value, text]) => svg("text", { x: x - 5, y: scale.at(value) + 4, "text-anchor": "end" }, text)),
    );
  }

  const axisNear = ({ x }) => axes.reduce((best, axis) => (Math.abs(axis.x - x) < Math.abs(best.x - x) ? axis : best));

  function under({ x, y }) {
    const index = Math.floor((x - SIDE) / gap);
    if (Math.abs(axisNear({ x }).x - x) < AXIS_REACH || index < 0 || index >= axes.length - 1) return null;
    const [left, right, share] = [axes[index], axes[index + 1], (x - axes[index].x) / gap];
    return nearest((design) => Math.abs(heightOf(left, design) * (1 - share) + heightOf(right, design) * share - y), 3);
  }

  followPointer(overlay, {
    drag: (from, to) => brush([axisNear(from).column, axisNear(from).scale.between(from.y, to.y)]),
    click: (pointer) =>
      under(pointer) === null ? brush([axisNear(pointer).column, null]) : update({ selected: under(pointer) }),
    hover: under,
  });
  holder.style.minWidth = `${2 * SIDE + LEAST_GAP * (columns.length - 1)}px`;
  holder.append(canvas, highlights, overlay);
  listeners.push(draw);
}
