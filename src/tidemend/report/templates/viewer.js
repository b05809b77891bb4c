// The zoomable record: its residual, its difference from the neighbours and its level, over one span of hours.
// Zoomed out, each pixel column shows the range of its hours, with fills drawn over observations.
(() => {
  const data = JSON.parse(document.getElementById("data").textContent);
  const bytes = (text) => Uint8Array.from(atob(text), (c) => c.charCodeAt(0));
  const metres = (text, low) => Float32Array.from(new Uint16Array(bytes(text).buffer), (code) => (code ? low + code * data.step : NaN));
  const level = metres(data.level, data.low), tide = metres(data.tide, data.low), half = metres(data.half, 0), flag = bytes(data.flag);
  const rejected = new Map(data.rejected);
  const FILL = 8, SUSPECT = 3, LEFT = 52, BOTTOM = 22, DAY = 24;
  const COLOURS = { observed: "#1f5f99", suspect: "#8e44ad", fill: "#d9730d", interval: "#f5d5b5", rejected: "#c0392b" };
  const kindOf = (i) => (flag[i] === FILL ? "fill" : flag[i] === SUSPECT ? "suspect" : "observed");
  const stamp = (i) => new Date((data.firstHour + i) * 3.6e6).toISOString().slice(0, 16).replace("T", " ");
  const difference = (i) => data.difference[Math.floor((data.firstHour + i) / DAY) - Math.floor(data.firstHour / DAY)] ?? NaN;
  const panels = [
    { id: "residual", value: (i) => level[i] - tide[i], zero: (i) => tide[i] },
    { id: "difference", value: difference },
    { id: "series", value: (i) => level[i], zero: () => 0 },
  ].map((panel) => ({ ...panel, canvas: document.getElementById(panel.id) })).filter((panel) => panel.canvas);
  const cursorLine = document.getElementById("cursor"), viewer = document.getElementById("viewer");
  const readout = document.getElementById("readout"), invitation = readout.textContent;
  let first = 0, last = level.length - 1, cursor = null, dragFrom = null;
  const x = (i) => LEFT + ((i - first) / (last - first)) * (viewer.clientWidth - LEFT);
  const within = (i) => Math.min(last, Math.max(first, Math.round(i)));
  const hourAt = ({ clientX }) => within(first + ((clientX - viewer.getBoundingClientRect().left - LEFT) / (viewer.clientWidth - LEFT)) * (last - first));

  function drawAxes(pen, y, low, high, width, height) {
    pen.font = "11px system-ui, sans-serif";
    const rough = ((high - low) * 45) / height, unit = 10 ** Math.floor(Math.log10(rough));
    const tick = unit * [1, 2, 5, 10].find((k) => k * unit >= rough);
    for (let n = Math.ceil(low / tick); n * tick < high; n++) {
      pen.fillStyle = "#e6e9ec";
      pen.fillRect(LEFT, y(n * tick), width, 1);
      pen.fillStyle = "#56626d";
      pen.fillText(`${(n * tick).toFixed(tick < 0.1 ? 2 : 1)} m`, 2, Math.max(9, y(n * tick) + 4));
    }
    const count = Math.max(2, Math.floor(width / 160));
    for (let k = 0; k < count; k++) {
      const i = Math.round(first + (k / count) * (last - first));
      pen.fillRect(x(i), height - BOTTOM, 1, 5);
      pen.fillText(stamp(i).slice(0, last - first > 20 * DAY ? 10 : 16), x(i), height - 5);
    }
  }

  function drawFindings(pen, height) {
    for (const [from, to, isOpen] of data.findings) {
      if (to < first || from > last) continue;
      const left = x(within(from)), width = Math.max(2, x(within(to)) - left);
      pen.fillStyle = isOpen ? "#f1c40f40" : "#8a949e30";
      pen.fillRect(left, 0, width, height - BOTTOM);
      pen.fillStyle = isOpen ? "#b7950b" : "#8a949e";
      pen.fillRect(left - 1, 0, width + 2, 5);
    }
  }

  function drawRanges(pen, y, { value, zero }) {
    const layers = { observed: [], suspect: [], interval: [], fill: [] };
    const widen = (layer, column, low, high) => {
      const range = (layer[column] ??= [low, high]);
      range[0] = Math.min(range[0], low);
      range[1] = Math.max(range[1], high);
    };
    const perHour = x(first + 1) - x(first);
    for (let i = first; i <= last; i++) {
      const at = value(i), kind = zero ? kindOf(i) : "observed", column = Math.floor(LEFT + (i - first) * perHour);
      if (Number.isNaN(at)) continue;
      widen(layers[kind], column, at, at);
      if (kind === "fill") widen(layers.interval, column, at - (half[i] || 0), at + (half[i] || 0));
    }
    for (const [kind, columns] of Object.entries(layers)) {
      pen.fillStyle = COLOURS[kind];
      columns.forEach(([low, high], column) => pen.fillRect(column, y(high), Math.max(1, perHour), Math.max(1.5, y(low) - y(high))));
    }
  }

  function drawLines(pen, y, { value }) {
    const perHour = x(first + 1) - x(first);
    pen.fillStyle = COLOURS.interval;
    for (let i = first; i <= last; i++) {
      if (flag[i] !== FILL) continue;
      const next = i < last && flag[i + 1] === FILL ? i + 1 : i, reach = next === i ? Math.min(perHour, 3) : perHour + 0.5;
      pen.beginPath();
      for (const [at, dx, sign] of [[i, 0, 1], [next, reach, 1], [next, reach, -1], [i, 0, -1]]) pen.lineTo(x(i) + dx, y(value(at) + sign * half[at]));
      pen.fill();
    }
    for (let i = first; i <= last; i++) {
      pen.fillStyle = COLOURS[kindOf(i)];
      if (perHour > 4) pen.fillRect(x(i) - 1.5, y(value(i)) - 1.5, 3, 3);
      if (i === last) continue;
      pen.strokeStyle = COLOURS[kindOf(flag[i + 1] === FILL ? i + 1 : i)];
      pen.beginPath();
      pen.moveTo(x(i), y(value(i)));
      pen.lineTo(x(i + 1), y(value(i + 1)));
      pen.stroke();
    }
  }

  function draw(panel) {
    const { canvas, value, zero } = panel, pen = canvas.getContext("2d");
    const width = viewer.clientWidth, height = canvas.clientHeight, ratio = Math.max(2, devicePixelRatio);
    [canvas.width, canvas.height] = [width * ratio, height * ratio];
    pen.scale(ratio, ratio);
    let low = Infinity, high = -Infinity;
    for (let i = first; i <= last; i++) {
      const at = value(i), spread = (zero && half[i]) || 0;
      if (at - spread < low) low = at - spread;
      if (at + spread > high) high = at + spread;
    }
    [low, high] = low <= high ? [low - 0.08 * (high - low) - 0.01, high + 0.08 * (high - low) + 0.01] : [0, 1];
    const y = (at) => ((high - at) / (high - low)) * (height - BOTTOM);
    drawFindings(pen, height);
    drawAxes(pen, y, low, high, width, height);
    (!zero || last - first > 5 * width ? drawRanges : drawLines)(pen, y, panel);
    pen.fillStyle = COLOURS.rejected;
    for (const [i, reading] of zero ? rejected : [])
      if (i >= first && i <= last) pen.fillText("×", x(i) - 3, Math.min(height - BOTTOM, Math.max(12, y(reading - zero(i)) + 3)));
    canvas.dataset.span = `${stamp(first)} to ${stamp(last)}`;
  }

  function show(from, to) {
    const span = Math.min(level.length - 1, Math.max(12, Math.round(to - from)));
    first = Math.min(level.length - 1 - span, Math.max(0, Math.round(from)));
    last = first + span;
    panels.forEach(draw);
    cursorLine.hidden = true;
    readout.textContent = invitation;
  }

  function describe(i) {
    const kind = { fill: `reconstructed, ± ${(half[i] || 0).toFixed(3)} m`, suspect: "observed, suspect", observed: "observed" }[kindOf(i)];
    const text = Number.isNaN(level[i]) ? "no value" : `${level[i].toFixed(3)} m, ${kind}; residual ${(level[i] - tide[i]).toFixed(3)} m`;
    return `${stamp(i)} UTC: ${text}${rejected.has(i) ? `; a reading of ${rejected.get(i).toFixed(3)} m was rejected` : ""}`;
  }

  // While dragging, the cursor widens into the selection.
  function point(i) {
    cursor = i;
    const [from, to] = [Math.min(i, dragFrom ?? i), Math.max(i, dragFrom ?? i)];
    Object.assign(cursorLine.style, { left: `${x(from)}px`, width: `${x(to) - x(from)}px` });
    cursorLine.hidden = false;
    readout.textContent = from === to ? describe(i) : `${stamp(from)} to ${stamp(to)}`;
  }

  function move(name) {
    const span = last - first, middle = cursor !== null && cursor === within(cursor) ? cursor : first + span / 2;
    const spans = {
      in: [middle - 0.2 * span, middle + 0.2 * span], out: [first - span, last + span], all: [0, level.length],
      earlier: [first - span / 2, last - span / 2], later: [first + span / 2, last + span / 2],
    };
    show(...spans[name]);
  }

  function showAround(start, hours) {
    const margin = Math.max(18, hours / 2);
    show(start - margin, start + hours + margin);
  }

  document.addEventListener("click", ({ target }) => {
    if (target.dataset.move) move(target.dataset.move);
    if (target.dataset.gap) showAround(...target.dataset.gap.split(" ").map(Number));
    if (target.dataset.from) {
      const [from, to] = [target.dataset.from, target.dataset.to].map((time) => Date.parse(time) / 3.6e6 - data.firstHour);
      showAround(...(to > from ? [from, to - from] : [from - 7 * DAY, 14 * DAY]));
    }
  });
  document.getElementById("date").onchange = ({ target }) => {
    const i = target.valueAsNumber / 3.6e6 - data.firstHour;
    if (!target.validity.valid || Number.isNaN(i)) return;
    show(i - 3 * DAY, i + 4 * DAY);
    point(within(i));
  };
  // A second finger makes it a pinch, which is the browser's and no drag.
  viewer.onpointerdown = (event) => {
    dragFrom = event.isPrimary ? hourAt(event) : null;
    viewer.setPointerCapture(event.pointerId);
    point(hourAt(event));
  };
  viewer.onpointermove = (event) => point(hourAt(event));
  viewer.onpointercancel = () => { dragFrom = null; cursorLine.hidden = true; };
  viewer.onpointerup = (event) => {
    const [from, to] = [dragFrom ?? hourAt(event), hourAt(event)];
    dragFrom = null;
    if (Math.abs(x(to) - x(from)) > 6) show(Math.min(from, to), Math.max(from, to));
    else point(to);
  };
  viewer.onkeydown = (event) => {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key], zoom = { "+": "in", "=": "in", "-": "out" }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey || !(direction || zoom)) return;
    event.preventDefault();
    if (zoom) move(zoom);
    const i = within(cursor ?? first) + (direction ?? 0) * Math.ceil((last - first) / 200);
    if (i !== within(i)) move(direction < 0 ? "earlier" : "later");
    point(within(i));
  };
  addEventListener("resize", () => show(first, last));
  show(first, last);
})();
