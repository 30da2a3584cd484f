// Spares the reloads: fetches the page that a link or the form leads to, and swaps its parts in.
const form = document.getElementById("search");
const box = document.getElementById("q");
const list = document.getElementById("completions");
// Other pages have styles of their own, or links that are relative to another folder.
const swaps = "swaps" in document.body.dataset;
const PAUSE_MS = 80;
const place = () => location.pathname + location.search; // The skip link changes only the hash.
let shown = place();
let loading, completing, timer, composing = false;

// Undefined if it cannot be had. A browser has six connections to a server, and thumbnails must not hold them.
async function fetchPage(url, signal) {
  const waiting = [...document.querySelectorAll(".thumbnail img[src]")].filter((picture) => !picture.complete);
  const addresses = waiting.map((picture) => picture.src);
  for (const picture of waiting) picture.removeAttribute("src");
  try {
    return new DOMParser().parseFromString(await (await fetch(url, { signal })).text(), "text/html");
  } catch {
    return undefined;
  } finally {
    // Later, so that those of results which are being replaced are not asked for again.
    setTimeout(() => waiting.forEach((picture, at) => picture.isConnected && (picture.src = addresses[at])), PAUSE_MS);
  }
}

async function showPart(url, id) {
  const part = (await fetchPage(url))?.getElementById(id);
  const old = document.getElementById(id);
  if (!part || !old) return location.assign(url);
  const known = old.querySelectorAll("li").length;
  old.replaceWith(part);
  part.querySelectorAll("li a")[known]?.focus();
}

async function show(url, { remember = true } = {}) {
  hideCompletions();
  loading?.abort(); // A late answer must never replace a newer one.
  const { signal } = (loading = new AbortController());
  const page = await fetchPage(url, signal);
  if (signal.aborted) return;
  if (!page?.getElementById("content")) return location.assign(url);
  if (remember && String(url) !== location.href) history.pushState(null, "", url);
  shown = place();
  document.dispatchEvent(new Event("leaving"));
  for (const id of ["content", "kept", "corner", "aids"]) {
    document.getElementById(id).replaceChildren(...page.getElementById(id).childNodes);
  }
  document.title = page.title;
  document.body.className = page.body.className;
  box.placeholder = page.getElementById("q").placeholder;
  if (document.activeElement !== box || !remember) box.value = page.getElementById("q").value;
  if (document.activeElement === document.body) document.getElementById("content").focus({ preventScroll: true });
  if (remember) scrollTo(0, 0);
}

function hideCompletions() {
  clearTimeout(timer);
  completing?.abort();
  list.hidden = true;
  box.ariaExpanded = "false";
  box.removeAttribute("aria-activedescendant");
}

async function complete() {
  completing?.abort();
  const { signal } = (completing = new AbortController());
  try {
    const url = new URL(`api/suggest?${new URLSearchParams(new FormData(form))}`, form.action);
    const { suggestions } = await (await fetch(url, { signal })).json();
    list.replaceChildren(...suggestions.map((text, number) =>
      Object.assign(document.createElement("li"), { id: `completion-${number}`, role: "option", textContent: text })));
    list.hidden = !suggestions.length;
    box.ariaExpanded = String(!list.hidden);
  } catch {
    if (!signal.aborted) hideCompletions();
  }
}

function completeSoon() {
  clearTimeout(timer);
  if (!composing) timer = setTimeout(complete, PAUSE_MS);
}

function copy(button) {
  // The clipboard API exists only under HTTPS, which an intranet often lacks.
  const field = Object.assign(document.createElement("textarea"), { value: button.dataset.copy, className: "unseen" });
  button.after(field);
  field.select();
  if (document.execCommand("copy")) button.textContent = button.dataset.done;
  field.remove();
  button.focus();
}

// A link's `ping` works without a script, but not in Firefox, and not for a preview that opens in the page.
// So the script sends it instead, once for each hit. Copying a file's path opens the file too.
function reportOpening(event) {
  const hit = event.button < 2 && event.target.closest("a[ping], [data-copy]")?.closest(".hit");
  const links = hit ? hit.querySelectorAll("a[ping]") : [];
  if (links.length) navigator.sendBeacon(links[0].getAttribute("ping"));
  for (const link of links) link.removeAttribute("ping");
}

for (const kind of ["click", "auxclick"]) document.addEventListener(kind, reportOpening, { capture: true });
Object.assign(box, { role: "combobox", ariaAutoComplete: "list", ariaExpanded: "false" });
box.setAttribute("aria-controls", list.id);
box.addEventListener("compositionstart", () => { composing = true; hideCompletions(); });
box.addEventListener("compositionend", () => { composing = false; completeSoon(); });
box.addEventListener("input", completeSoon);
box.addEventListener("blur", hideCompletions);
box.addEventListener("keydown", (event) => {
  if (event.isComposing || list.hidden) return;
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step || event.key === "Escape") event.preventDefault();
  if (event.key === "Escape") hideCompletions();
  if (!step) return;
  const options = [...list.children];
  const now = options.findIndex((option) => option.ariaSelected === "true");
  const next = options.at((Math.max(now, step < 0 ? 0 : -1) + step) % options.length);
  for (const option of options) option.ariaSelected = String(option === next);
  box.setAttribute("aria-activedescendant", next.id);
  box.value = next.textContent;
});
list.addEventListener("mousedown", (event) => {
  event.preventDefault();
  if (event.target === list) return;
  box.value = event.target.textContent;
  form.requestSubmit();
});
form.addEventListener("submit", (event) => {
  if (!swaps) return;
  event.preventDefault();
  show(new URL(`?${new URLSearchParams(new FormData(form))}`, form.action));
});
document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-copy]");
  if (button) return copy(button);
  const link = event.target.closest("a:not([data-reload], [data-step])");
  if (!link || !swaps || link.origin !== location.origin || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (link.dataset.part) showPart(link.href, link.dataset.part); else show(link.href);
});
addEventListener("popstate", () => {
  loading?.abort();
  if (swaps && shown !== place()) show(location.href, { remember: false });
});
