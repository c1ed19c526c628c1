// The start of the text, coloured by the unit that the reader picks.
function mount(root, data) {
  const add = (parent, tag, text = "", style = "") => {
    const element = parent.appendChild(document.createElement(tag));
    element.textContent = text;
    element.style.cssText = style;
    return element;
  };
  const short = (number) => String(Number(number.toPrecision(3)));
  const visible = (label) => label.replaceAll(" ", "␣").replaceAll("\n", "↵");
  const colour = (level) =>
    `rgba(${level > 0 ? "230,130,0" : "40,140,215"},${(0.8 * Math.abs(level)) / 127})`;

  const picker = add(add(root, "label", "Unit "), "select", "", "font:inherit;max-width:100%");
  for (const { unit, r2, offsets, dependence } of data.units) {
    const reads = offsets.length && `offset${offsets.length > 1 ? "s" : ""} ${offsets.join(" & ")}`;
    const parts = [`${unit}: R² ${r2.toFixed(3)}`, reads, dependence];
    add(picker, "option", parts.filter(Boolean).join(", ")).value = unit;
  }
  const summary = add(root, "p", "", "margin:8px 0;color:#566270");
  const text = add(
    root,
    "div",
    "",
    "font:13px/1.6 ui-monospace,Menlo,Consolas,monospace;white-space:pre-wrap;max-height:340px;" +
      "overflow:auto;padding:10px;border:1px solid #e4e7eb;border-radius:8px",
  );
  text.dataset.role = "text";
  const starts = new Set(data.starts);
  const spans = data.labels.map((label, position) => {
    if (position && starts.has(position)) add(text, "i", " │ ", "color:#8a94a0;font-style:normal");
    const span = add(text, "span", label.replaceAll("\n", "↵\n"));
    span.addEventListener("mouseenter", () => outline(position));
    return span;
  });
  text.addEventListener("mouseleave", () => outline(-1));
  const table = add(add(root, "div", "", "overflow-x:auto"), "table");

  let outlined = [];
  function outline(position) {
    const start = data.starts.findLast((first) => first <= position) ?? 0;
    for (const span of outlined) span.style.outline = "";
    outlined = data.units[picker.selectedIndex].offsets
      .filter((offset) => position - offset >= start)
      .map((offset) => spans[position - offset]);
    for (const span of outlined) span.style.outline = "2px solid #1f2933";
  }

  function show() {
    const { r2, error, offsets, mean, reach, levels, drivers } = data.units[picker.selectedIndex];
    const bytes = Int8Array.from(atob(levels), (character) => character.charCodeAt(0));
    spans.forEach((span, position) => {
      span.style.background = colour(bytes[position]);
      span.title = `about ${short(mean + (reach * bytes[position]) / 127)}`;
    });
    summary.textContent =
      `R² ${r2.toFixed(3)}${error === null ? ", in sample" : ` ± ${error.toFixed(3)}`}. ` +
      `Full colour is ${short(reach)} away from the mean of ${short(mean)}.`;
    table.replaceChildren();
    if (!offsets.length) return;
    // The farthest offset comes first, so that the tokens read in the order of the text.
    const titles = offsets.map((offset) => `offset ${offset}`).reverse();
    const head = add(table, "tr");
    for (const title of [...titles, "mean value", "times seen", "share of variance"]) {
      add(head, "th", title);
    }
    for (const [labels, value, times, share] of drivers) {
      const row = add(table, "tr");
      for (const label of [...labels].reverse()) add(add(row, "td"), "code", visible(label));
      for (const cell of [short(value), times.toLocaleString("en"), `${short(100 * share)}%`]) {
        add(row, "td", cell);
      }
    }
  }
  picker.addEventListener("change", show);
  show();
}
