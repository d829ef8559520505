// Select2 replaces a labelled <select> with elements that have no name for a screen reader.
addEventListener("load", () => {
  for (const select of document.querySelectorAll("select.select2-hidden-accessible")) {
    for (const part of select.nextElementSibling.querySelectorAll("[role]")) {
      part.setAttribute("aria-label", select.labels[0]?.textContent.trim() ?? select.name);
      part.removeAttribute("aria-labelledby");
    }
  }
});

// Unfold's Filters and theme buttons are links with no address, which the keyboard passes over.
addEventListener("DOMContentLoaded", () => {
  for (const link of document.querySelectorAll("a[x-on\\:click]:not([href])")) {
    Object.assign(link, { tabIndex: 0, role: "button" });
    link.addEventListener("keydown", (event) => ["Enter", " "].includes(event.key) && link.click());
  }
});
