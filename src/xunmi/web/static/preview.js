// Shows a hit's preview beside the results where there is room, and turns its pages without a reload.
// search.js comes first, and provides `fetchPage`.
const roomy = matchMedia("(min-width: 68rem)");
const KEYS = { n: "next-match", N: "previous-match", p: "previous-match", ArrowRight: "next-page", ArrowLeft: "previous-page" };
const currentPreview = () => document.getElementById("preview");
let opener, turning;

async function showPreview(url, from) {
  turning?.abort();
  const { signal } = (turning = new AbortController());
  const waiting = from?.closest(".hit") ?? currentPreview();
  waiting.ariaBusy = "true";
  const page = await fetchPage(url, signal);
  waiting.ariaBusy = null;
  if (signal.aborted) return;
  const fresh = page?.getElementById("preview");
  if (!fresh) return location.assign(url);
  // Its addresses are relative to its own, which is not that of the results.
  for (const name of ["href", "src", "action"]) {
    for (const element of fresh.querySelectorAll(`[${name}]`)) element.setAttribute(name, new URL(element.getAttribute(name), url));
  }
  const old = currentPreview();
  const focused = document.activeElement;
  const [oldPicture, picture] = [old, fresh].map((each) => each?.querySelector("img"));
  const samePicture = picture && oldPicture?.src === picture.getAttribute("src");
  const scrolled = samePicture ? old.querySelector(".preview-body").scrollTop : 0;
  const isTyping = focused.matches("input") && !old?.contains(focused);
  if (samePicture) picture.replaceWith(oldPicture);
  if (old) old.replaceWith(fresh); else document.getElementById("content").append(fresh);
  if (from) choose(from); else if (!opener) history.replaceState(null, "", url);
  const body = fresh.querySelector(".preview-body");
  body.scrollTop = scrolled;
  if (!isTyping) (fresh.querySelector(`[data-step="${focused.dataset.step}"]`) ?? body).focus({ preventScroll: true });
  if (!opener && !samePicture) scrollTo(0, 0);
  revealMatch();
}

function revealMatch() {
  const body = currentPreview()?.querySelector(".preview-body");
  const match = body?.querySelector("#match");
  if (!match) return;
  const place = match.getBoundingClientRect();
  const top = currentPreview().querySelector(".preview-tools").getBoundingClientRect().bottom;
  if (place.top < top + 40 || place.bottom > innerHeight - 40) (opener ? body : window).scrollBy(0, place.top - (2 * top + innerHeight) / 3);
}

// The results reflow as the panel comes and goes, so the hit is put back where the eye has left it.
function choose(link) {
  const hit = (link ?? opener).closest(".hit");
  const before = hit.getBoundingClientRect().top;
  document.querySelector(".hit.chosen")?.classList.remove("chosen");
  hit.classList.toggle("chosen", Boolean(link));
  document.body.classList.toggle("previewing", Boolean(link));
  if (scrollY) scrollBy(0, hit.getBoundingClientRect().top - before);
  opener = link;
}

function closePreview() {
  turning?.abort();
  if (!opener) return;
  const link = opener.closest(".hit").querySelector(".facts [data-preview]");
  currentPreview().remove();
  choose(null);
  link.focus({ preventScroll: true });
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-preview], [data-step], [data-close]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const { preview, close } = link.dataset;
  if ((preview !== undefined && !roomy.matches) || (close !== undefined && !opener)) return;
  event.preventDefault();
  if (close !== undefined) closePreview(); else showPreview(link.href, preview !== undefined ? link : null);
});
document.addEventListener("submit", (event) => {
  if (!currentPreview()?.contains(event.target)) return;
  event.preventDefault();
  showPreview(new URL(`?${new URLSearchParams(new FormData(event.target))}`, event.target.action));
});
document.addEventListener("keydown", (event) => {
  const panel = currentPreview();
  if (!panel || event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select, textarea") && !(event.key === "Escape" && panel.contains(event.target))) return;
  if (event.key.startsWith("Arrow") && event.shiftKey) return;
  const step = { j: 1, k: -1 }[event.key];
  if (step && opener) {
    const links = [...document.querySelectorAll(".facts [data-preview]:first-child")];
    const link = links[links.findIndex((each) => each.closest(".hit").contains(opener)) + step];
    link?.closest(".hit").scrollIntoView({ block: "nearest" });
    return link?.click();
  }
  const link = panel.querySelector(event.key === "Escape" ? "[data-close]" : `[data-step="${KEYS[event.key]}"]`);
  if (!link) return;
  event.preventDefault();
  link.click();
});
document.addEventListener("leaving", () => { turning?.abort(); opener = null; });
roomy.addEventListener("change", closePreview);
revealMatch();
