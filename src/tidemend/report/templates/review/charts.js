// A card's two plots. The server gives the lines of the span that is shown, so zooming in brings every reading.
const Chart = (() => {
  const HEIGHT = 190, LEAST_SECONDS = 1800;
  const SOURCES = ["#1f5f99", "#17a2b8", "#5b4b1f", "#4d5d6c"], NEIGHBOURS = ["#a9b4be", "#c9b79c", "#a8c7b5"];
  const dots = (colour) => ({ stroke: colour, paths: () => null, points: { show: true, size: 4, width: 0, fill: colour } });
  const STYLES = {
    source: (n) => ({ stroke: SOURCES[n % SOURCES.length], points: { size: 3, space: 8, fill: SOURCES[n % SOURCES.length] } }),
    neighbour: (n) => ({ stroke: NEIGHBOURS[n], points: { show: false } }),
    tide: () => ({ stroke: "#a9b4be", points: { show: false } }),
    corrected: () => ({ stroke: "#1e9e55", points: { show: false } }),
    suspect: () => dots("#8e44ad"),
    rejected: () => dots("#c0392b"),
  };
  const stamp = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 19);

  function shade(plot, marked) {
    if (!marked) return;
    const { left, top, width, height } = plot.bbox;
    const x = (seconds, otherwise) => (seconds === null ? otherwise : Math.min(left + width, Math.max(left, plot.valToPos(seconds, "x", true))));
    const from = x(marked[0], left);
    plot.ctx.fillStyle = "#f1c40f30";
    plot.ctx.fillRect(from, top, x(marked[1], left + width) - from, height);
  }

  function timeLabels(plot, ticks, axis, space, step) {
    return ticks.map((seconds) => (step < 86400 ? `${stamp(seconds).slice(11, 16)}\n` : "") + stamp(seconds).slice(0, 10));
  }

  return class {
    // `ask` gives a promise of the lines from one time to another.
    constructor(element, view, ask) {
      Object.assign(this, { element, ask, plots: [], asked: 0 });
      this.first = view.split(" ").map((time) => Date.parse(time) / 1000);
      element.onclick = ({ target }) => target.dataset.move && this.move(target.dataset.move);
      new ResizeObserver(() => this.plots.forEach((plot) => plot.setSize({ width: element.clientWidth, height: HEIGHT }))).observe(element);
      this.show(this.first);
    }

    get shown() {
      return this.span.map(stamp);
    }

    move(name) {
      const [from, to] = this.span, width = to - from;
      const shifts = { in: [0.3, -0.3], out: [-1, 1], earlier: [-0.5, -0.5], later: [0.5, 0.5] }[name];
      this.show(shifts ? [from + shifts[0] * width, to + shifts[1] * width] : this.first);
    }

    async show([from, to] = this.span) {
      this.span = [Math.round(from), Math.round(Math.max(to, from + LEAST_SECONDS))];
      const number = ++this.asked, about = this.element.querySelector(".about");
      try {
        const lines = await this.ask(...this.shown);
        if (number !== this.asked) return;
        this.plots.forEach((plot) => plot.destroy());
        this.plots = [...this.element.querySelectorAll(".panel")].map((panel) => this.draw(panel, lines[panel.dataset.lines], lines.marked));
        about.textContent = lines.note;
        this.element.dataset.span = this.shown.join(" ");
      } catch (error) {
        about.textContent = error.message;
      }
    }

    draw(panel, lines, marked) {
      const counts = {}, metres = (plot, value) => (value == null ? "" : `${value.toFixed(3)} m`);
      const series = lines.map(({ label, role }) => ({ label, value: metres, ...STYLES[role]((counts[role] = (counts[role] ?? -1) + 1)) }));
      const zoom = (plot) => plot.select.width > 6 && this.show([0, plot.select.width].map((x) => plot.posToVal(plot.select.left + x, "x")));
      const options = {
        width: this.element.clientWidth,
        height: HEIGHT,
        tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
        scales: { x: { range: () => this.span } },
        axes: [{ values: timeLabels, space: 100, size: 44 }, { size: 52 }],
        padding: [6, 36, 0, 0],
        series: [{ label: "UTC", value: (plot, seconds) => (seconds == null ? "" : stamp(seconds).replace("T", " ")) }, ...series],
        cursor: { drag: { setScale: false } },
        hooks: { setSelect: [zoom], drawClear: [(plot) => shade(plot, marked)] },
      };
      return new uPlot(options, lines.length ? uPlot.join(lines.map((line) => [line.seconds, line.metres])) : [[]], panel);
    }
  };
})();
