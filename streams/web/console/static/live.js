// Keeps the parts of a page that are marked data-live up to date. Every page works without it.
const toggle = document.querySelector("#live");
const shown = new Map();
const parts = () => document.querySelectorAll("[data-live]");

function inUse(part) {
  const selection = getSelection();
  return (
    part.contains(document.activeElement) ||
    part.querySelector("details[open]") ||
    (part.matches(":hover") && part.querySelector("button")) || // A button must not move under the pointer.
    (!selection.isCollapsed && selection.containsNode(part, true))
  );
}

async function refresh() {
  const response = await fetch(location.href, { headers: { Accept: "text/html" }, signal: AbortSignal.timeout(10000) });
  if (!response.ok || response.redirected) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of parts()) {
    const fresh = page.getElementById(part.id);
    if (!fresh || fresh.innerHTML === shown.get(part.id) || inUse(part)) continue;
    shown.set(part.id, fresh.innerHTML);
    part.replaceChildren(...fresh.childNodes);
  }
}

async function tick() {
  if (toggle.checked && !document.hidden) {
    document.querySelector("#stalled").hidden = await refresh().then(() => true, () => false);
  }
  setTimeout(tick, 3000);
}

if (toggle) {
  for (const part of parts()) shown.set(part.id, part.innerHTML);
  toggle.parentElement.hidden = false;
  setTimeout(tick, 1000);
}
