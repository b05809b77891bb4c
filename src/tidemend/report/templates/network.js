// The table of entries can be searched, and sorted by a column. The page also knows when it has become stale.
(() => {
  const table = document.getElementById("entries"), body = table.tBodies[0], rows = [...body.rows];
  const search = document.getElementById("search"), order = document.getElementById("order");
  const headings = [...table.tHead.rows[0].cells];
  let sorted = { name: "State", sign: 1 };

  function sortBy(name, sign) {
    const column = headings.findIndex((cell) => cell.textContent.trim() === name);
    const key = (row) => row.cells[column].dataset.key;
    const compare = (a, b) => (Number.isNaN(a - b) ? a.localeCompare(b, "en", { numeric: true }) : a - b);
    const known = rows.filter((row) => key(row) !== undefined).sort((a, b) => sign * compare(key(a), key(b)));
    body.append(...known, ...rows.filter((row) => key(row) === undefined));
    headings.forEach((cell, n) => (cell.ariaSort = n !== column ? null : sign > 0 ? "ascending" : "descending"));
    sorted = { name, sign };
    order.value = name;
  }

  search.oninput = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    for (const row of rows) row.hidden = !words.every((word) => `${row.dataset.id} ${row.textContent}`.toLowerCase().includes(word));
  };
  order.onchange = () => sortBy(order.value, 1);
  for (const cell of headings) {
    const name = cell.textContent.trim();
    if (![...order.options].some((option) => option.value === name)) continue;
    cell.classList.add("sorts");
    cell.onclick = () => sortBy(name, sorted.name === name ? -sorted.sign : 1);
  }

  const stale = document.getElementById("stale");
  if (stale) stale.hidden = Date.now() / 3.6e6 < stale.dataset.hour;
})();
