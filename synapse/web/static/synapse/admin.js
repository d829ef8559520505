// Select2 replaces a labelled <select> with elements that have no name for a screen reader.
function nameAutocompletes() {
  for (const select of document.querySelectorAll("select.select2-hidden-accessible")) {
    for (const part of select.parentElement.querySelectorAll(".select2 [role]")) {
      part.setAttribute("aria-label", select.labels[0]?.textContent.trim() ?? select.name);
      part.removeAttribute("aria-labelledby");
    }
  }
}
// It starts in jQuery's queue, which may run after the page has loaded.
addEventListener("load", () => window.django?.jQuery?.(nameAutocompletes));

// Unfold's Filters and theme buttons are links with no address, which the keyboard passes over.
addEventListener("DOMContentLoaded", () => {
  for (const link of document.querySelectorAll("a[x-on\\:click]:not([href])")) {
    Object.assign(link, { tabIndex: 0, role: "button" });
    link.addEventListener("keydown", (event) => ["Enter", " "].includes(event.key) && link.click());
  }
});
