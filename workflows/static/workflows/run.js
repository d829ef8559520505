// A run's page: load a step's input and output when it is opened, and follow the run until it ends.

const PAUSE_MS = { waiting: 3000, other: 1000 };

async function load(url) {
  // A redirect is the sign-in page, which must not be shown in place of a part.
  const response = await fetch(url, { redirect: "error" });
  if (!response.ok) throw new Error(response.statusText);
  return response.text();
}

document.addEventListener("toggle", async ({ target: step }) => {
  if (!step.open || !step.dataset.step || step.dataset.loaded) return;
  const inside = step.querySelector(".run-inside");
  try {
    inside.innerHTML = await load(step.dataset.step);
    step.dataset.loaded = "yes";
  } catch {
    inside.textContent = "This step could not be loaded. Reload the page.";
  }
}, true);

function replace(shown, html) {
  const fresh = document.createRange().createContextualFragment(html).querySelector("#run");
  const focused = document.activeElement;
  const twinOf = (step) => fresh.querySelector(`[data-step="${CSS.escape(step.dataset.step)}"]`);
  for (const step of shown.querySelectorAll("[data-step][open]")) {
    const twin = twinOf(step);
    if (!twin || twin === step) continue; // A step within an open item has come along with it.
    const isChanging = step.dataset.state.startsWith("Running") && step.querySelector(".run-steps");
    if (step.dataset.loaded && twin.dataset.state === step.dataset.state && !isChanging) {
      twin.querySelector(".run-inside").replaceWith(step.querySelector(".run-inside"));
      twin.dataset.loaded = "yes";
    }
    twin.open = true;
  }
  const focusedStep = focused.closest("[data-step]");
  const focusedLink = shown.contains(focused) && focused.getAttribute("href");
  shown.replaceWith(fresh);
  const again = focusedLink ? fresh.querySelector(`[href="${CSS.escape(focusedLink)}"]`) : focusedStep && twinOf(focusedStep)?.firstElementChild;
  again?.focus({ preventScroll: true });
}

let last = "";
for (let run; (run = document.getElementById("run")).dataset.live; ) {
  await new Promise((resume) => setTimeout(resume, PAUSE_MS[run.dataset.status] ?? PAUSE_MS.other));
  if (document.hidden) continue;
  const html = await load(run.dataset.live + location.search).catch(() => null);
  document.getElementById("run-stale").hidden = html !== null;
  if (html !== null && html !== last) replace(run, (last = html));
}
