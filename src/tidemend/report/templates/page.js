// A table that is wider than the screen becomes a list of its rows, with each value beside its heading.
(() => {
  function fit() {
    for (const table of document.querySelectorAll("table:not(.map, .u-legend)")) {
      if (!table.tHead || !table.offsetParent) continue;
      table.classList.remove("stacked");
      [...table.tHead.rows[0].cells].forEach((cell, n) => table.style.setProperty(`--heading-${n + 1}`, JSON.stringify(cell.textContent.trim())));
      table.classList.toggle("stacked", table.offsetWidth > table.parentElement.clientWidth);
    }
  }
  addEventListener("resize", fit);
  addEventListener("toggle", fit, true);
  addEventListener("beforeprint", () => document.querySelectorAll("details:not(.screen)").forEach((part) => (part.open = true)));
  fit();
})();

// `tidemend serve` sets this cookie. Without it the page is a file, and shows commands in place of links to the review.
if (location.protocol !== "file:" && document.cookie.includes("tidemend-review=1")) document.body.classList.add("served");

// On a narrow screen a plot is shown whole. A tap gives it its full size, to be moved sideways.
document.addEventListener("click", ({ target }) => target.closest(".plot")?.classList.toggle("enlarged"));
