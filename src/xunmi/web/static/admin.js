// Keeps the part of an admin page that is marked as live up to date.
const REFRESH_MS = 1500;

async function load(live) {
  const url = new URL(location.href);
  if (live) url.searchParams.set("live", "1");
  return new DOMParser().parseFromString(await (await fetch(url)).text(), "text/html");
}

function swap(page, id) {
  const [old, fresh] = [document, page].map((each) => each.getElementById(id));
  if (!old || !fresh) return;
  // Each page comes with a proof of its own, which is no reason to replace a form.
  const proof = old.querySelector("[name=proof]")?.value;
  if (proof) fresh.querySelectorAll("[name=proof]").forEach((field) => (field.value = proof));
  if (old.isEqualNode(fresh)) return;
  // Whoever is on a link or a button in it stays there.
  const controls = (part) => [...part.querySelectorAll("a, button")];
  const focused = controls(old).indexOf(document.activeElement);
  old.replaceWith(fresh);
  controls(fresh)[focused]?.focus({ preventScroll: true });
}

async function refresh() {
  try {
    if (!document.hidden) {
      const version = () => document.getElementById("live").dataset.version;
      const before = version();
      swap(await load(true), "live");
      if (version() !== before) swap(await load(false), "settled");
    }
  } catch {
    // The server may be restarting. The next round will tell.
  }
  setTimeout(refresh, REFRESH_MS);
}

if (document.getElementById("live")) setTimeout(refresh, REFRESH_MS);
addEventListener("submit", ({ submitter }) => submitter?.matches("[data-slow]") && (submitter.ariaBusy = "true"));
// A file that is too large is refused before it is uploaded.
addEventListener("change", ({ target }) => {
  if (!target.dataset.maxBytes) return;
  target.setCustomValidity(target.files[0]?.size > Number(target.dataset.maxBytes) ? target.dataset.tooLarge : "");
  target.reportValidity();
});
