// Trajectories and fixed points in three dimensions, which the reader turns by dragging.
function mount(root, data) {
  const CURVES = { lines: ["line attractor", "#E69F00"], cycles: ["cycle", "#0072B2"] };
  const SLOW = "#56B4E9";
  const add = (parent, tag, text = "", style = "") => {
    const element = parent.appendChild(document.createElement(tag));
    element.textContent = text;
    element.style.cssText = style;
    return element;
  };
  const picker = (title, role, names) => {
    const label = add(root, "label", `${title} `, "margin-right:16px");
    const select = add(label, "select", "", "font:inherit;max-width:100%");
    select.dataset.role = role;
    for (const name of names) add(select, "option", name);
    select.addEventListener("change", () => (describe(), draw()));
    return select;
  };
  const holds = picker("Input held at", "hold", data.holds.map((each) => each.label));
  const colourings = picker("Coloured by", "colour", data.colourings.map((each) => each.name));
  const canvas = add(
    root,
    "canvas",
    "",
    "display:block;width:100%;height:520px;margin:8px 0;cursor:grab;touch-action:none;" +
      "border:1px solid #e4e7eb;border-radius:8px",
  );
  canvas.tabIndex = 0;
  canvas.setAttribute("aria-label", "The state space. The arrow keys turn it.");
  const key = add(root, "div", "", "font-size:14px");
  key.dataset.role = "key";
  const pointed = add(root, "div", "", "min-height:1.5em;font-size:14px;color:#566270");
  pointed.dataset.role = "pointed";
  let [turn, tilt, grip] = [0.5, 0.35, null];

  // To pixels, and a depth that grows towards the reader.
  function project([x, y, z]) {
    const { clientWidth: width, clientHeight: height } = canvas;
    const scale = 0.47 * Math.min(width, height);
    const across = x * Math.cos(turn) + z * Math.sin(turn);
    const near = z * Math.cos(turn) - x * Math.sin(turn);
    const up = y * Math.cos(tilt) - near * Math.sin(tilt);
    const depth = y * Math.sin(tilt) + near * Math.cos(tilt);
    return [width / 2 + scale * across, height / 2 - scale * up, depth];
  }

  function describe() {
    const hold = data.holds[holds.selectedIndex];
    const { name, palette, key: named } = data.colourings[colourings.selectedIndex];
    const entry = (mark, colour, text) => {
      const item = add(key, "span", "", "display:inline-block;margin-right:14px");
      add(item, "span", `${mark} `, `color:${colour}`);
      add(item, "span", text);
    };
    key.replaceChildren();
    data.kinds.forEach(([label, colour], kind) => {
      const count = hold.kinds.filter((each) => each === kind).length;
      if (count) entry("●", colour, `${label} (${count})`);
    });
    if (hold.slow.length) entry("◆", SLOW, `slow point (${hold.slow.length})`);
    for (const [part, [label, colour]] of Object.entries(CURVES)) {
      if (hold[part].length) entry("━", colour, `${label} (${hold[part].length})`);
    }
    for (const [level, text] of named.slice(0, 12)) entry("▪", palette[level], `${name}: ${text}`);
    if (named.length > 12) add(key, "span", `and ${named.length - 12} more classes`);
  }

  function draw() {
    const ratio = window.devicePixelRatio || 1;
    [canvas.width, canvas.height] = [ratio * canvas.clientWidth, ratio * canvas.clientHeight];
    const pen = canvas.getContext("2d");
    pen.scale(ratio, ratio);
    const line = (places, colour, width) => {
      [pen.strokeStyle, pen.lineWidth] = [colour, width];
      pen.beginPath();
      for (const [x, y] of places) pen.lineTo(x, y);
      pen.stroke();
    };
    const hold = data.holds[holds.selectedIndex];
    const { palette, levels } = data.colourings[colourings.selectedIndex];
    const [left, top] = project([0, 0, 0]);
    pen.font = "12px system-ui, sans-serif";
    data.shares.forEach((share, axis) => {
      const [x, y] = project([0, 1, 2].map((each) => (each === axis ? 0.2 : 0)));
      const end = [70 + x - left, canvas.clientHeight - 70 + y - top];
      line([[70, canvas.clientHeight - 70], end], "#8a94a0", 1);
      pen.fillStyle = "#566270";
      pen.fillText(`${axis + 1} (${Math.round(100 * share)}%)`, end[0] + 3, end[1] - 3);
    });
    const states = data.paths.map(project);
    states.forEach(([x, y], at) => {
      const colour = palette[levels[at]];
      pen.globalAlpha = 0.16;
      if (data.trials[at] === data.trials[at - 1]) line([states[at - 1], [x, y]], colour, 1);
      [pen.globalAlpha, pen.fillStyle] = [0.6, colour];
      pen.fillRect(x - 1.2, y - 1.2, 2.4, 2.4);
    });
    pen.globalAlpha = 1;
    for (const curve of hold.lines) line(curve.map(project), CURVES.lines[1], 4);
    for (const curve of hold.cycles) line([...curve, curve[0]].map(project), CURVES.cycles[1], 4);
    const colourOf = (point) => data.kinds[hold.kinds[point]][1];
    hold.arms.forEach((arm, at) => line(arm.map(project), colourOf(hold.armPoints[at]), 2));
    pen.fillStyle = SLOW;
    for (const [x, y] of hold.slow.map(project)) {
      line([[x - 7, y], [x, y - 7], [x + 7, y], [x, y + 7], [x - 7, y]], "#fff", 2);
      pen.fill();
    }
    const points = hold.points.map((point, at) => [...project(point), at]);
    for (const [x, y, depth, at] of points.sort((one, other) => one[2] - other[2])) {
      [pen.fillStyle, pen.strokeStyle, pen.lineWidth] = [colourOf(at), "#fff", 1.5];
      pen.beginPath();
      pen.arc(x, y, 6.5 + 2 * depth, 0, 2 * Math.PI);
      pen.fill();
      pen.stroke();
    }
  }

  function rotate(across, down) {
    turn += across;
    tilt = Math.max(-Math.PI / 2, Math.min(Math.PI / 2, tilt + down));
    draw();
  }

  canvas.addEventListener("pointerdown", (event) => {
    grip = [event.clientX, event.clientY];
    canvas.setPointerCapture(event.pointerId);
  });
  for (const end of ["pointerup", "pointercancel"]) canvas.addEventListener(end, () => (grip = null));
  canvas.addEventListener("pointermove", (event) => {
    if (grip) {
      rotate((event.clientX - grip[0]) / 150, (event.clientY - grip[1]) / 150);
      grip = [event.clientX, event.clientY];
      return;
    }
    const { points, names } = data.holds[holds.selectedIndex];
    const gaps = points.map(project).map(([x, y]) => Math.hypot(x - event.offsetX, y - event.offsetY));
    const least = Math.min(...gaps);
    pointed.textContent = least < 12 ? names[gaps.indexOf(least)] : "";
  });
  canvas.addEventListener("keydown", (event) => {
    const way = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (!way) return;
    event.preventDefault();
    rotate(0.1 * way[0], 0.1 * way[1]);
  });
  new ResizeObserver(draw).observe(canvas);
  describe();
  draw();
}
