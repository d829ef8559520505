// The inbox's "tick all" box, and the count on its buttons.

const all = document.getElementById("tick-all");

if (all) {
  const boxes = [...all.form.querySelectorAll("[name=ticked]")];
  const show = () => {
    const count = boxes.filter((box) => box.checked).length;
    all.checked = count === boxes.length;
    all.indeterminate = count > 0 && !all.checked;
    for (const place of all.form.querySelectorAll("[data-ticked]")) place.textContent = count ? `(${count})` : "";
  };
  all.form.addEventListener("change", ({ target }) => {
    if (target === all) for (const box of boxes) box.checked = all.checked;
    show();
  });
  all.parentElement.hidden = false;
  show();
}
