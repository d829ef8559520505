// Keeps the dashboard current while it is in view, without taking the keyboard's place away.
const REFRESH_MS = 15_000;

async function refresh() {
  const response = await fetch(location.href, { redirect: "manual" });
  if (response.type === "opaqueredirect") return location.reload(); // Signed out meanwhile.
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of document.querySelectorAll("[data-live]")) {
    if (!part.contains(document.activeElement)) part.replaceWith(fresh.getElementById(part.id) ?? part);
  }
}

function sayStale() {
  document.getElementById("banners").innerHTML =
    '<p class="sch-note sch-bad">Synapse does not answer, so this page is out of date.</p>';
}

setInterval(() => document.hidden || refresh().catch(sayStale), REFRESH_MS);
