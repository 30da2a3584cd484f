// The search box for other sites. It runs in somebody else's page, so it defines no global name, keeps to a
// shadow root, and never parses HTML. box.py serves it, and fills in the words.
(() => {
  const script = document.currentScript;
  const base = new URL(".", script.src);
  const PAUSE_MS = 120, PATIENCE_MS = 15000;
  // A browser reports this code for the keys that an input method has taken.
  const INPUT_METHOD_KEY = 229;
  // Lengths are in pixels, because the page may have set the size of a rem to anything.
  const STYLE = `
    :host { display: block; }
    .box { all: initial; display: block; max-width: 720px; color: #23211d; color-scheme: light; direction: ltr;
      font: 16px/1.55 system-ui, "PingFang SC", "Microsoft YaHei", "Noto Sans CJK SC", sans-serif;
      --accent: var(--xunmi-accent, #1a4f9c); }
    * { box-sizing: border-box; }
    [hidden] { display: none !important; }
    :focus-visible { outline: 2px solid var(--accent); outline-offset: 1px; }
    form { position: relative; display: flex; gap: 6px; margin: 0; }
    input, button { min-height: 44px; margin: 0; padding: 0 14px; border: 1px solid #8d887d; border-radius: 8px;
      background: #fff; color: inherit; font: inherit; }
    input { flex: 1; width: 0; appearance: none; }
    button { cursor: pointer; white-space: nowrap; }
    form button { border-color: var(--accent); background: var(--accent); color: #fff; }
    ul, ol { margin: 0; padding: 0; list-style: none; }
    ul, section { border: 1px solid #d9d4c9; border-radius: 8px; background: #fff; }
    ul { position: absolute; z-index: 1000; top: 48px; left: 0; right: 0; overflow: hidden; box-shadow: 0 6px 18px #0002; }
    ul li { padding: 10px 14px; cursor: pointer; overflow-wrap: anywhere; }
    ul li:hover, ul li[aria-selected="true"] { background: #efece5; }
    section { margin-top: 8px; padding: 4px 16px 8px; overflow-wrap: anywhere; }
    section:focus-visible { outline: 0; }
    header, footer { display: flex; align-items: center; gap: 0 8px; font-size: 14px; }
    footer { flex-wrap: wrap; }
    header p, footer a { margin-right: auto; }
    footer a { padding: 11px 0; }
    section button { padding: 0 8px; border: 0; color: var(--accent); }
    p { margin: 0; }
    ol li { margin-bottom: 16px; }
    ol a { font-size: 17px; }
    ol p { color: #4d4942; font-size: 14px; }
    header p, ol .facts { color: #6b665c; }
    ol .facts { font-size: 13px; }
    a { color: var(--accent); text-decoration: none; }
    a:hover, section button:hover { text-decoration: underline; }
    mark { background: none; color: #b5361e; font-weight: 600; }`;

  function make(tag, attributes, ...children) {
    const element = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.append(...children);
    return element;
  }

  const marked = (pieces) => pieces.map((text, at) => (at % 2 ? make("mark", {}, text) : text));

  // The box goes where the script is told to put it, or in the place of our plain form, or of the script.
  function place(host) {
    const target = script.dataset.target && document.querySelector(script.dataset.target);
    const parent = script.parentElement;
    if (target) target.replaceChildren(host);
    else if (parent.matches("form") && parent.action === base.href) parent.replaceWith(host);
    else if (parent === document.head) document.body.prepend(host);
    else script.after(host);
  }

  function addStyle(root) {
    // Unlike a style element, such a sheet needs no leave from the page's content security policy.
    if (!root.adoptedStyleSheets) return root.append(make("style", {}, STYLE));
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(STYLE);
    root.adoptedStyleSheets = [sheet];
  }

  function start() {
    const host = document.createElement("xunmi-search");
    place(host);
    const declared = script.dataset.lang || host.closest("[lang]")?.lang || navigator.language;
    const language = /^(zh|cmn|yue)/i.test(declared) ? "zh" : "en";
    const words = WORDS_BY_LANGUAGE[language];
    const kept = { lang: language };
    for (const name of ["source", "folder", "type"]) if (script.dataset[name]) kept[name] = script.dataset[name];
    const address = (route, parameters) => new URL(`${route}?${new URLSearchParams({ ...parameters, ...kept })}`, base);

    const input = make("input", {
      type: "search", name: "q", role: "combobox", autocomplete: "off", enterkeyhint: "search",
      placeholder: script.dataset.placeholder || words.search, "aria-label": words.search,
      "aria-autocomplete": "list", "aria-controls": "completions", "aria-expanded": "false",
    });
    const list = make("ul", { id: "completions", role: "listbox", "aria-label": words.search, hidden: "" });
    const form = make("form", { role: "search" }, input, make("button", {}, words.search), list);
    const status = make("p", { role: "status" });
    const found = make("div", {});
    const panel = make("section", { "aria-label": words.results, tabindex: -1, hidden: "" },
      make("header", {}, status, button(words.close, close)), found);
    const root = host.attachShadow({ mode: "open" });
    addStyle(root);
    root.append(make("div", { class: "box", lang: language === "zh" ? "zh-Hans" : "en" }, form, panel));

    let searching, completing, timer, composing = false;

    function button(label, act) {
      const element = make("button", { type: "button" }, label);
      element.addEventListener("click", act);
      return element;
    }

    function close() {
      searching?.abort();
      panel.hidden = true;
      input.focus();
    }

    async function search(q, page = 1) {
      hideCompletions();
      searching?.abort(); // A late answer must never replace a newer one.
      const mine = (searching = new AbortController());
      let answer, isLate = false;
      const patience = setTimeout(() => { isLate = true; mine.abort(); }, PATIENCE_MS);
      try {
        const response = await fetch(address("api/box/search", { q, page }), { signal: mine.signal, credentials: "omit" });
        answer = response.ok ? await response.json() : { status: words.busy, hits: [] };
      } catch {
        // This site may not be allowed. The box then does what a plain form would.
        if (!mine.signal.aborted) return location.assign(address("", { q }));
        if (!isLate) return;
        answer = { status: words.busy, hits: [] };
      } finally {
        clearTimeout(patience);
      }
      show(answer, q, page);
    }

    function show({ status: said, hits, pinned = [], suggestion, more }, q, page) {
      const hadFocus = found.contains(root.activeElement);
      const correct = () => search((input.value = suggestion));
      found.replaceChildren(
        suggestion ? make("p", {}, words.meant, button(suggestion, correct)) : "",
        make("ol", {}, ...[...pinned, ...hits].map((hit) => make("li", {},
          make("a", { href: hit.url }, ...marked(hit.title)),
          make("p", {}, ...marked(hit.snippet)),
          make("p", { class: "facts" }, hit.facts.join(" · "))))),
        make("footer", {},
          make("a", { href: address("", { q }) }, words.whole),
          page > 1 ? button(words.previous, () => search(q, page - 1)) : "",
          page > 1 || more ? make("span", {}, String(page)) : "",
          more ? button(words.next, () => search(q, page + 1)) : ""));
      panel.hidden = false;
      status.textContent = said;
      if (!hadFocus) return;
      panel.focus({ preventScroll: true });
      form.scrollIntoView({ block: "nearest" });
    }

    function hideCompletions() {
      clearTimeout(timer);
      completing?.abort();
      offer([]);
    }

    function offer(texts) {
      list.replaceChildren(...texts.map((text, at) => make("li", { id: `completion-${at}`, role: "option" }, text)));
      list.hidden = !texts.length;
      input.setAttribute("aria-expanded", !list.hidden);
      input.removeAttribute("aria-activedescendant");
    }

    async function complete() {
      completing?.abort();
      const { signal } = (completing = new AbortController());
      try {
        const response = await fetch(address("api/box/suggest", { q: input.value }), { signal, credentials: "omit" });
        offer((await response.json()).suggestions);
      } catch {
        if (!signal.aborted) offer([]);
      }
    }

    function completeSoon() {
      clearTimeout(timer);
      if (!input.value.trim()) hideCompletions();
      else if (!composing) timer = setTimeout(complete, PAUSE_MS);
    }

    function choose(step) {
      clearTimeout(timer);
      completing?.abort();
      const options = [...list.children];
      const now = options.findIndex((option) => option.getAttribute("aria-selected") === "true");
      const next = options[(Math.max(now, step < 0 ? 0 : -1) + step + options.length) % options.length];
      for (const option of options) option.setAttribute("aria-selected", option === next);
      input.setAttribute("aria-activedescendant", next.id);
      input.value = next.textContent;
    }

    input.addEventListener("compositionstart", () => { composing = true; hideCompletions(); });
    input.addEventListener("compositionend", () => { composing = false; completeSoon(); });
    input.addEventListener("input", completeSoon);
    input.addEventListener("blur", hideCompletions);
    root.addEventListener("keydown", (event) => {
      if (event.isComposing || event.keyCode === INPUT_METHOD_KEY) return;
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (step && !list.hidden) choose(step);
      else if (event.key === "Escape" && !list.hidden) hideCompletions();
      else if (event.key === "Escape" && !panel.hidden) close();
      else return;
      event.preventDefault();
    });
    // The page cannot see that these go to a field, and would take them for its own shortcuts.
    for (const kind of ["keydown", "keypress", "keyup"]) root.addEventListener(kind, (event) => event.stopPropagation());
    list.addEventListener("mousedown", (event) => {
      event.preventDefault();
      if (event.target !== list) search((input.value = event.target.textContent));
    });
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (!composing && input.value.trim()) search(input.value);
    });
  }

  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start);
  else start();
})();
