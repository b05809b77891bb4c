// The cards. A verdict goes to the server at once, and the card that comes back takes the old one's place.
// So the page holds no decision of its own, and Back or a reload cannot show another than the one that is recorded.
(() => {
  const cards = document.getElementById("cards"), who = document.getElementById("who"), charts = new WeakMap();
  const field = (card, name) => card.querySelector(`[name=${name}]`);

  async function post(path, body) {
    const answer = await fetch(`${location.origin}${location.pathname}/${path}`, { method: "POST", body: JSON.stringify(body) });
    if (!answer.ok) throw new Error(await answer.text());
    return answer.json();
  }

  // Only what the keeper has changed is sent, so that the rest stays exactly as it was offered.
  function choiceOf(card, verdict) {
    const changes = {}, isMark = !card.dataset.id;
    const seconds = (text) => (text ? Date.parse(`${text}Z`) : null);
    for (const input of ["start", "end"].map((name) => field(card, name)).filter(Boolean)) {
      if (input.validity.badInput) throw new Error("a time is not complete: give its date, hour, minute and second");
      if (seconds(input.value) !== seconds(input.defaultValue)) changes[input.name] = input.value ? `${input.value}Z` : null;
    }
    const size = field(card, "size"), hasSize = isMark ? ["offset", "clock"].includes(field(card, "kind").value) : verdict === "correct";
    if (size && hasSize && (isMark || size.value !== size.defaultValue)) changes.size = size.value === "" ? null : size.valueAsNumber;
    if (isMark) return { kind: field(card, "kind").value || null, source: field(card, "source")?.value || null, changes };
    return { id: card.dataset.id, verdict, changes };
  }

  const whenNear = new IntersectionObserver((entries) => {
    for (const { target: card, isIntersecting } of entries) {
      if (!isIntersecting || charts.has(card)) continue;
      const ask = (start, end) => post("readings", { ...choiceOf(card, "correct"), start, end });
      charts.set(card, new Chart(card.querySelector(".chart"), card.dataset.view, ask));
    }
  }, { rootMargin: "600px" });

  function elementOf(html) {
    const template = document.createElement("template");
    template.innerHTML = html;
    const element = template.content.firstElementChild;
    if (element?.dataset.view) whenNear.observe(element);
    return element;
  }

  async function decide(card, verdict) {
    const buttons = card.querySelectorAll("[data-verdict]"), problem = card.querySelector(".problem");
    buttons.forEach((button) => (button.disabled = true));
    problem.textContent = "";
    try {
      const word = { ...choiceOf(card, verdict), version: Number(cards.dataset.version), who: who.value, why: field(card, "why").value };
      const parts = await post("decisions", word), answer = elementOf(parts.card);
      document.getElementById("bar").replaceWith(elementOf(parts.bar));
      if (!card.dataset.id) {
        cards.append(answer);
        card.querySelectorAll("input, select").forEach((input) => (input.value = ""));
        answer.scrollIntoView();
      } else if (answer) card.replaceWith(answer);
      else card.remove();
    } catch (error) {
      problem.textContent = `Not recorded: ${error.message}`;
    }
    buttons.forEach((button) => (button.disabled = false));
  }

  document.addEventListener("click", ({ target }) => {
    const card = target.closest(".card");
    if (target.dataset.verdict) decide(card, target.dataset.verdict);
    if ("take" in target.dataset && charts.has(card)) {
      [field(card, "start").value, field(card, "end").value] = charts.get(card).shown;
      charts.get(card).move("out");
    }
  });
  document.addEventListener("change", ({ target }) => {
    const card = target.closest(".card"), chart = charts.get(card);
    if (!chart || target.name === "why") return;
    // A span that is typed in is brought into view.
    const times = ["start", "end"].map((name) => Date.parse(`${field(card, name)?.value}Z`) / 1000).filter((time) => time > -3e9);
    const isSeen = times.some((time) => time >= chart.span[0] && time <= chart.span[1]);
    chart.show(card.dataset.id || isSeen || !times.length ? undefined : [Math.min(...times) - 86400, Math.max(...times) + 86400]);
  });
  document.querySelectorAll(".card[data-view]").forEach((card) => whenNear.observe(card));
  who.value = localStorage.getItem("tidemend-who") ?? "";
  who.onchange = () => localStorage.setItem("tidemend-who", who.value);
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
})();
