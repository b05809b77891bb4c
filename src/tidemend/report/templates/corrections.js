// The station's one block of corrections follows the choice made at each finding.
(() => {
  const block = document.getElementById("block");
  if (!block) return;
  const button = document.getElementById("copy"), indent = " ".repeat(block.dataset.indent);

  function gather() {
    const lines = [...document.querySelectorAll(".finding input:checked")].map((choice) => choice.value).filter(Boolean);
    block.textContent = lines.length ? `${indent}corrections:\n${lines.map((line) => `${indent}  - ${line}\n`).join("")}` : "";
    button.disabled = !lines.length;
    button.textContent = "Copy";
  }

  document.addEventListener("change", gather);
  // It starts on a line of its own, wherever the cursor was.
  button.onclick = async () => {
    getSelection().selectAllChildren(block);
    try {
      await navigator.clipboard.writeText(`\n${block.textContent}`);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected: press Ctrl-C";
    }
  };
  gather();
})();
