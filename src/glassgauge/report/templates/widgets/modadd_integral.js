// The neurons of one frequency as rectangles under the integrand, for a chosen x + y and z.
function mount(root, data) {
  const { PI, cos, abs, max } = Math;
  const p = data.modulus;
  // As wide as its place, so that its text can be read on a phone.
  const WIDTH = max(root.clientWidth || 1000, 320);
  const HEIGHT = 330, LEFT = 40, RIGHT = WIDTH - 15, TOP = 8, BOTTOM = 290;
  // Each choice of nonlinearity, with the peak of its integral.
  const PARTS = {
    "ReLU(u)": [u => max(u, 0), 2 / 3],
    "|u|": [abs, 4 / 3],
    "u": [u => u, 0],
  };
  const across = phi => LEFT + (RIGHT - LEFT) * (phi + PI) / (2 * PI);
  const up = value => (TOP + BOTTOM) / 2 - value * (BOTTOM - TOP) / 2.1;

  function add(parent, tag, attributes = {}, text = "") {
    const inSvg = tag === "svg" || parent instanceof SVGElement;
    const node = inSvg
      ? document.createElementNS("http://www.w3.org/2000/svg", tag)
      : document.createElement(tag);
    for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
    node.textContent = text;
    return parent.appendChild(node);
  }

  const controls = add(root, "div", { style: "display:flex;flex-wrap:wrap;gap:8px 24px;margin:8px 0" });
  const labelled = (words, style = "") =>
    add(controls, "label", { style: `display:flex;align-items:center;gap:8px;white-space:nowrap;${style}` }, words);

  function menu(words, name, choices) {
    const select = add(labelled(words), "select", { name, style: "font:inherit" });
    for (const choice of choices) add(select, "option", {}, choice);
    return select;
  }

  function slider(words, name, last) {
    const label = labelled(words, "flex:1 1 220px");
    const input = add(label, "input", { type: "range", name, min: 0, max: last, value: 0, style: "flex:1;min-width:0" });
    const shown = add(label, "span", { style: "min-width:4ch" }, "0");
    input.addEventListener("input", () => { shown.textContent = input.value; });
    return input;
  }

  const frequency = menu("frequency k", "frequency", data.groups.map(group => group.frequency));
  const part = menu("nonlinearity", "part", Object.keys(PARTS));
  const total = slider("x + y", "total", 2 * p - 2);
  const answer = slider("z", "z", p - 1);

  const svg = add(root, "svg", {
    viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "font-size": 13, fill: "#1f2933",
    "aria-label": "One rectangle for each neuron, under the integrand", style: "display:block;width:100%",
  });
  for (const value of [-1, 0, 1]) {
    add(svg, "line", { x1: LEFT, x2: RIGHT, y1: up(value), y2: up(value), stroke: value ? "#e4e7eb" : "#8a94a0" });
    add(svg, "text", { x: LEFT - 8, y: up(value) + 4, "text-anchor": "end" }, String(value).replace("-", "−"));
  }
  ["−π", "−π/2", "0", "π/2", "π"].forEach((words, index) =>
    add(svg, "text", { x: across((index - 2) * PI / 2), y: BOTTOM + 14, "text-anchor": "middle" }, words));
  add(svg, "text", { x: across(0), y: HEIGHT - 6, "text-anchor": "middle" }, "input phase φ");
  const rectangles = add(svg, "g", { stroke: "#fff", "stroke-width": 0.6 });
  const curve = add(svg, "polyline", { fill: "none", stroke: "#1f2933", "stroke-width": 2 });
  const readout = add(root, "output", { style: "display:block;font-variant-numeric:tabular-nums" });

  function draw() {
    const group = data.groups[frequency.selectedIndex], [shape, peak] = PARTS[part.value];
    const s = PI * group.frequency * total.value / p, t = 2 * PI * group.frequency * answer.value / p;
    const term = (phi, psi) => shape(cos(s + phi)) * cos(t + psi);
    let sum = 0;
    rectangles.replaceChildren();
    group.width.forEach((width, neuron) => {
      const height = term(group.phase[neuron], group.output_phase[neuron]);
      sum += width * height;
      // A box that runs past ±π goes on at the other end.
      for (const turn of [-2 * PI, 0, 2 * PI]) {
        const start = group.left[neuron] + turn;
        const from = across(max(start, -PI)), to = across(Math.min(start + width, PI));
        if (to <= from) continue;
        add(rectangles, "rect", {
          x: from, width: to - from, y: up(max(height, 0)), height: abs(up(height) - up(0)),
          fill: height < 0 ? "#e69f00" : "#56b4e9", "data-neuron": neuron,
        });
      }
    });
    const phases = Array.from({ length: 481 }, (_, step) => PI * (step / 240 - 1));
    curve.setAttribute("points", phases.map(phi => `${across(phi)},${up(term(phi, 2 * phi))}`).join(" "));
    const integral = peak * cos(2 * s - t), right = total.value % p;
    const figure = value => (abs(value) < 5e-5 ? 0 : value).toFixed(4).replace("-", "−");
    readout.textContent =
      `Sum of ${group.width.length} neurons: ${figure(sum)}. Integral: ${figure(integral)}. ` +
      `Difference: ${figure(sum - integral)}. ` +
      (right === Number(answer.value) ? "This z is the right answer." : `The right answer is z = ${right}.`);
  }

  controls.addEventListener("input", draw);
  draw();
}
