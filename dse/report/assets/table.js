// The shown designs, sorted by any column, a page at a time.

function tagsOf(design) {
  const tag = (kind, text = kind) => html("span", { class: `tag ${kind}` }, text);
  return [
    design === data.knee && tag("knee", objectives.length > 1 ? "knee" : "best"),
    design === data.baseline && tag("unmodified"),
    design !== data.knee && onAnyFront.has(design) && tag("front", onFront.has(design) ? "front" : "its group’s front"),
    !isFeasible(design) && tag("infeasible"),
  ];
}

// A row that works like a button.
const acting = (act) => ({ tabindex: 0, click: act, keydown: (event) => event.key === "Enter" && act() });

function designTable(table, pager) {
  const PAGE = 15;
  const textColumn = (label, text) => ({ label, text, values: everyDesign.map(text) });
  const standing = (design) =>
    [
      design === data.knee,
      design === data.baseline,
      onFront.has(design),
      onAnyFront.has(design),
      isFeasible(design),
      true,
    ].indexOf(true);
  const id = textColumn("design", (design) => data.ids[design]);
  const status = { label: "status", values: everyDesign.map(standing) };
  const layout = data.layouts && textColumn("dp/tp/pp", (design) => data.layouts[design]);
  const columns = [id, status, ...objectives, ...knobs, layout].filter(Boolean);
  const collator = new Intl.Collator("en", { numeric: true });
  let [sortedBy, direction, page] = [status, 1, 0];
  let order = sorted();

  function sorted() {
    const compare = ({ values }, sign, a, b) => {
      const [one, other] = [values[a], values[b]];
      if (one === null || other === null) return (one === null) - (other === null);
      if (values === layout?.values) return sign * collator.compare(one, other);
      return sign * ((one > other) - (one < other));
    };
    const sign = objectives[0].sense === "min" ? 1 : -1;
    return everyDesign.toSorted((a, b) => compare(sortedBy, direction, a, b) || compare(objectives[0], sign, a, b));
  }

  function heading(column) {
    const click = () => {
      direction = column === sortedBy ? -direction : column.sense === "max" ? -1 : 1;
      [sortedBy, page] = [column, 0];
      order = sorted();
      draw();
      table.querySelector("[aria-sort] button").focus({ preventScroll: true });
    };
    const sort = column === sortedBy && (direction > 0 ? "ascending" : "descending");
    return html(
      "th",
      { "aria-sort": sort, class: column === status && "left" },
      html("button", { click, title: column.name ?? null }, breakable(column.label)),
    );
  }

  function row(design) {
    const close = state.close.has(design) && html("span", { class: "tag close", title: "too close to call" }, "≈");
    const cell = (column) =>
      column === status ? html("td", { class: "left" }, tagsOf(design), close) : html("td", {}, column.text(design));
    return html(
      "tr",
      { class: design === state.selected && "selected", ...acting(() => update({ selected: design })) },
      columns.map(cell),
    );
  }

  function draw() {
    const shown = new Set(state.shown);
    const rows = order.filter((design) => shown.has(design));
    const [first, end] = [page * PAGE, Math.min(rows.length, (page + 1) * PAGE)];
    const turn = (text, by, disabled) => html("button", { disabled, click: () => ((page += by), draw()) }, text);
    table.replaceChildren(
      html("thead", {}, html("tr", {}, columns.map(heading))),
      html("tbody", {}, rows.slice(first, end).map(row)),
    );
    // Cells wrap only where the last columns would otherwise be out of sight.
    table.classList.remove("tight", "wrapped");
    for (const step of ["tight", "wrapped"])
      table.classList.toggle(step, table.offsetWidth > table.parentElement.clientWidth);
    pager.replaceChildren(
      turn("Previous", -1, page === 0),
      turn("Next", 1, end === rows.length),
      rows.length
        ? `${whole.format(first + 1)} to ${whole.format(end)} of ${counted(rows.length, "row")}`
        : "No design passes the filters.",
    );
  }

  listeners.push((change) => {
    if ("ranges" in change || "scope" in change || "group" in change) page = 0;
    draw();
  });
}
