// Select2 replaces a labelled <select> with elements that have no name for a screen reader.
addEventListener("load", () => {
  for (const select of document.querySelectorAll("select.select2-hidden-accessible")) {
    for (const part of select.nextElementSibling.querySelectorAll("[role]")) {
      part.setAttribute("aria-label", select.labels[0]?.textContent.trim() ?? select.name);
      part.removeAttribute("aria-labelledby");
    }
  }
});
