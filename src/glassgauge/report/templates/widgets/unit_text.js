// The start of the text, coloured by the unit that the reader picks, and its strongest contexts.
function mount(root, data) {
  const MONOSPACE = "font:13px/1.6 ui-monospace,Menlo,Consolas,monospace";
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
    `${MONOSPACE};white-space:pre-wrap;max-height:340px;` +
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
  const extremes = add(root, "div", "", "overflow-x:auto");
  extremes.dataset.role = "contexts";
  const scored = atob(data.scored);

  let outlined = [];
  function outline(position) {
    const start = data.starts.findLast((first) => first <= position) ?? 0;
    for (const span of outlined) span.style.outline = "";
    outlined = data.units[picker.selectedIndex].offsets
      .filter((offset) => position - offset >= start)
      .map((offset) => spans[position - offset]);
    for (const span of outlined) span.style.outline = "2px solid #1f2933";
  }

  function listContexts(contexts) {
    extremes.replaceChildren();
    contexts.forEach((found, extreme) => {
      const title = ["Highest", "Lowest"][extreme];
      add(extremes, "p", `${title} in the whole text`, "margin:12px 0 4px;font-weight:600");
      const styles = {
        now: `color:inherit;border-radius:3px;background:${colour(extreme ? -100 : 100)}`,
        reached: "text-decoration:underline 2px;text-underline-offset:3px",
        later: "color:#8a94a0",
      };
      for (const [value, position, stretches] of found) {
        const row = add(extremes, "div", "", `${MONOSPACE};display:flex;gap:12px;margin:2px 0`);
        row.title = `position ${position.toLocaleString("en")}`;
        add(row, "span", short(value), "flex:0 0 9ch;text-align:right;color:#566270");
        const line = add(row, "span", "", "white-space:pre-wrap;overflow-wrap:anywhere");
        for (const [role, text] of stretches) {
          add(line, role === "now" ? "mark" : "span", text.replaceAll("\n", "↵"), styles[role]);
        }
      }
    });
  }

  function show() {
    const { r2, error, offsets, mean, reach, levels, drivers } = data.units[picker.selectedIndex];
    const bytes = Int8Array.from(atob(levels), (character) => character.charCodeAt(0));
    spans.forEach((span, position) => {
      span.style.background = colour(bytes[position]);
      // A token of the washout may lie beyond full colour.
      const beyond = !scored.charCodeAt(position) && Math.abs(bytes[position]) === 127;
      const value = short(mean + (reach * bytes[position]) / 127);
      span.title = `${beyond ? "at or beyond" : "about"} ${value}`;
    });
    summary.textContent =
      `R² ${r2.toFixed(3)}${error === null ? ", in sample" : ` ± ${error.toFixed(3)}`}. ` +
      `Full colour is ${short(reach)} away from the mean of ${short(mean)}.`;
    listContexts(data.units[picker.selectedIndex].contexts);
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
