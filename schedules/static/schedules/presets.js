// Everyday timetables as choices, kept in step with the cron expression in both directions.

const PRESETS = {
  "Every minute": "* * * * *",
  "Every 5 minutes": "*/5 * * * *",
  "Every 15 minutes": "*/15 * * * *",
  "Every hour": "0 * * * *",
  "Every day": "{time} * * *",
  "Every weekday": "{time} * * MON-FRI",
  "Every week": "{time} * * {weekday}",
  "Every month, on a date": "{time} {day} * *",
  "Every month, on a weekday": "{time} * * {weekday}#{nth}",
  "Every month, on the last day": "{time} L * *",
  "Every quarter, on a date": "{time} {day} JAN,APR,JUL,OCT *",
  "Custom": "",
};
const PATTERNS = { time: "\\d\\d? \\d\\d?", weekday: "MON|TUE|WED|THU|FRI|SAT|SUN", day: "\\d\\d?", nth: "[1-4]" };
const PART = /\{(\w+)\}/g;

const toCron = (name, value) => (name === "time" ? value.split(":").map(Number).reverse().join(" ") : value);
const fromCron = (name, text) =>
  name === "time" ? text.split(" ").reverse().map((number) => number.padStart(2, "0")).join(":") : text;

function match(template, cron) {
  const pattern = template.replaceAll("*", "\\*").replace(PART, (_, name) => `(?<${name}>${PATTERNS[name]})`);
  return cron.trim().toUpperCase().replace(/\s+/g, " ").match(`^${pattern}$`);
}

export function connect(panel, cron) {
  const preset = panel.querySelector("#preset");
  const control = (name) => panel.querySelector(`[data-part=${name}] :is(select, input)`);

  function showParts() {
    for (const label of panel.querySelectorAll("[data-part]")) {
      label.hidden = !preset.value.includes(`{${label.dataset.part}}`);
    }
  }

  function readCron() {
    preset.value = Object.values(PRESETS).find((template) => match(template, cron.value)) ?? "";
    for (const [name, text] of Object.entries(match(preset.value, cron.value)?.groups ?? {})) {
      control(name).value = fromCron(name, text);
    }
    showParts();
  }

  function writeCron() {
    showParts();
    const complete = [...preset.value.matchAll(PART)].every(([, name]) => control(name).value);
    if (preset.value && complete) {
      cron.value = preset.value.replace(PART, (_, name) => toCron(name, control(name).value));
    }
  }

  preset.append(...Object.entries(PRESETS).map(([label, template]) => new Option(label, template)));
  panel.addEventListener("input", writeCron);
  cron.addEventListener("input", readCron);
  readCron();
  panel.hidden = false;
}
