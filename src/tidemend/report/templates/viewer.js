// The zoomable series. Zoomed out, each pixel column shows the range of its hours, with fills drawn over observations.
(() => {
  const data = JSON.parse(document.getElementById("data").textContent);
  const bytes = (text) => Uint8Array.from(atob(text), (c) => c.charCodeAt(0));
  const level = new Uint16Array(bytes(data.level).buffer);
  const half = new Uint16Array(bytes(data.half).buffer);
  const flag = bytes(data.flag);
  const canvas = document.getElementById("series");
  const pen = canvas.getContext("2d");
  const FILL = 8, SUSPECT = 3, LEFT = 52, BOTTOM = 24;
  const metres = (code) => data.low + code * data.step;
  const stamp = (i) => new Date((data.firstHour + i) * 3.6e6).toISOString().slice(0, 16).replace("T", " ");
  const colour = (i) => (flag[i] === FILL ? "#d9730d" : flag[i] === SUSPECT ? "#8e44ad" : "#1f5f99");
  let first = 0, last = level.length - 1, dragFrom = null;
  const hourAt = (pixel) => Math.round(first + ((pixel - LEFT) / (canvas.clientWidth - LEFT)) * (last - first));

  function drawAxes(x, y, low, high, width, height) {
    pen.font = "11px system-ui, sans-serif";
    const rough = (high - low) / 6, unit = 10 ** Math.floor(Math.log10(rough));
    const tick = unit * [1, 2, 5, 10].find((k) => k * unit >= rough);
    for (let value = Math.ceil(low / tick) * tick; value < high; value += tick) {
      pen.fillStyle = "#e6e9ec";
      pen.fillRect(LEFT, y(value), width, 1);
      pen.fillStyle = "#56626d";
      pen.fillText(`${value.toFixed(tick < 0.1 ? 2 : 1)} m`, 2, y(value) + 4);
    }
    const count = Math.max(2, Math.floor(width / 160));
    for (let k = 0; k < count; k++) {
      const i = Math.round(first + (k / count) * (last - first));
      pen.fillRect(x(i), height - BOTTOM, 1, 5);
      pen.fillText(stamp(i).slice(0, last - first > 480 ? 10 : 16), x(i), height - 6);
    }
  }

  function drawRanges(x, y) {
    const layers = [["#1f5f99", 0, (f) => f < SUSPECT], ["#8e44ad", 0, (f) => f === SUSPECT],
                    ["#f5d5b5", 1, (f) => f === FILL], ["#d9730d", 0, (f) => f === FILL]];
    for (const [style, widen, belongs] of layers) {
      const columns = new Map();
      for (let i = first; i <= last; i++) {
        if (!level[i] || !belongs(flag[i])) continue;
        const column = Math.floor(x(i)), range = columns.get(column) ?? [Infinity, -Infinity];
        columns.set(column, [Math.min(range[0], level[i] - widen * half[i]), Math.max(range[1], level[i] + widen * half[i])]);
      }
      pen.fillStyle = style;
      for (const [column, [a, b]] of columns) pen.fillRect(column, y(metres(b)), 1, Math.max(1.5, y(metres(a)) - y(metres(b))));
    }
  }

  function drawLines(x, y) {
    pen.fillStyle = "#f5d5b5";
    const step = x(first + 1) - x(first);
    for (let i = first; i <= last; i++) {
      if (flag[i] !== FILL) continue;
      const next = i < last && flag[i + 1] === FILL ? i + 1 : i, reach = next === i ? Math.min(step, 3) : step + 0.5;
      pen.beginPath();
      for (const [at, dx, sign] of [[i, 0, 1], [next, reach, 1], [next, reach, -1], [i, 0, -1]])
        pen.lineTo(x(i) + dx, y(metres(level[at] + sign * half[at])));
      pen.fill();
    }
    for (let i = first; i <= last; i++) {
      if (!level[i]) continue;
      pen.fillStyle = colour(i);
      if (step > 4) pen.fillRect(x(i) - 1.5, y(metres(level[i])) - 1.5, 3, 3);
      if (i === last || !level[i + 1]) continue;
      pen.strokeStyle = colour(flag[i + 1] === FILL ? i + 1 : i);
      pen.beginPath();
      pen.moveTo(x(i), y(metres(level[i])));
      pen.lineTo(x(i + 1), y(metres(level[i + 1])));
      pen.stroke();
    }
  }

  function draw() {
    const width = canvas.clientWidth, height = 300, ratio = Math.max(2, devicePixelRatio);
    [canvas.width, canvas.height] = [width * ratio, height * ratio];
    pen.scale(ratio, ratio);
    let low = Infinity, high = -Infinity;
    for (let i = first; i <= last; i++) {
      if (!level[i]) continue;
      low = Math.min(low, metres(level[i] - half[i]));
      high = Math.max(high, metres(level[i] + half[i]));
    }
    [low, high] = low <= high ? [low - 0.05 * (high - low) - 0.01, high + 0.05 * (high - low) + 0.01] : [0, 1];
    const x = (i) => LEFT + ((i - first) / (last - first)) * (width - LEFT);
    const y = (value) => ((high - value) / (high - low)) * (height - BOTTOM);
    drawAxes(x, y, low, high, width, height);
    (last - first > 5 * width ? drawRanges : drawLines)(x, y);
    pen.fillStyle = "#c0392b";
    for (const [i, value] of data.rejected)
      if (i >= first && i <= last) pen.fillText("×", x(i) - 3, Math.min(height - BOTTOM, Math.max(8, y(value) + 3)));
    canvas.dataset.span = `${stamp(first)} to ${stamp(last)}`;
  }

  function show(from, to) {
    const span = Math.min(level.length - 1, Math.max(12, Math.round(to - from)));
    first = Math.min(level.length - 1 - span, Math.max(0, Math.round(from)));
    last = first + span;
    draw();
  }

  const moves = { in: [0.3, -0.3], out: [-1, 1], earlier: [-0.5, -0.5], later: [0.5, 0.5], all: [-1e9, 1e9] };
  document.addEventListener("click", ({ target }) => {
    const { move, gap } = target.dataset, span = last - first;
    if (move) show(first + moves[move][0] * span, last + moves[move][1] * span);
    if (gap) {
      const [start, hours] = gap.split(" ").map(Number), margin = Math.max(18, hours / 2);
      show(start - margin, start + hours + margin);
    }
  });
  canvas.onpointerdown = (event) => { dragFrom = event.offsetX; canvas.setPointerCapture(event.pointerId); };
  canvas.onpointerup = ({ offsetX }) => {
    if (dragFrom !== null && Math.abs(offsetX - dragFrom) > 4) show(hourAt(Math.min(dragFrom, offsetX)), hourAt(Math.max(dragFrom, offsetX)));
    dragFrom = null;
  };
  canvas.onpointermove = ({ offsetX }) => {
    const i = Math.min(last, Math.max(first, hourAt(offsetX)));
    const kind = flag[i] === FILL ? `reconstructed, ± ${(half[i] * data.step).toFixed(3)} m` : flag[i] === SUSPECT ? "observed, suspect" : "observed";
    const text = level[i] ? `${metres(level[i]).toFixed(3)} m, ${kind}` : "no value";
    document.getElementById("readout").textContent = dragFrom === null ? `${stamp(i)} UTC: ${text}` : `${stamp(hourAt(dragFrom))} to ${stamp(i)}`;
  };
  addEventListener("resize", draw);
  addEventListener("beforeprint", () => document.querySelectorAll("details:not(.screen)").forEach((part) => (part.open = true)));
  draw();
})();
