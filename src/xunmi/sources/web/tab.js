// Runs in each frame before the page's own scripts. tab.py calls what it leaves in `window.xunmi`.
(() => {
  // These would connect without a request that could be intercepted.
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport", "SharedWorker"]) {
    delete window[name];
  }

  // A short timer may be about to show the content. One that another timer sets is taken for an animation.
  const LONGEST_WAIT = 3000;
  const timers = new Set();
  const { setTimeout, clearTimeout } = window;
  let inTimer = false;
  window.setTimeout = (work, delay, ...rest) => {
    if (typeof work !== "function") return setTimeout(work, delay, ...rest);
    const id = setTimeout(() => {
      timers.delete(id);
      inTimer = true;
      try {
        work.apply(window, rest);
      } finally {
        inTimer = false;
      }
    }, delay);
    if (!inTimer && delay <= LONGEST_WAIT) timers.add(id);
    return id;
  };
  window.clearTimeout = (id) => {
    timers.delete(id);
    clearTimeout(id);
  };

  const childrenOf = (node) => [...(node.shadowRoot?.childNodes ?? []), ...node.childNodes];
  const UNSEEN = ["script", "style", "noscript"];

  // Digits are left out, so that a clock is no change.
  const textOf = (node) =>
    node.nodeType === Node.TEXT_NODE
      ? node.data.replace(/[\d\s]/g, "")
      : childrenOf(node).map((child) => (UNSEEN.includes(child.localName) ? "" : textOf(child))).join("");

  // The length of the text, and whether the page seems to have more to show.
  const state = () => {
    const text = document.body ? textOf(document.body) : "";
    const saysSo = text.length < 200 && /loading|[加载載][载載入]中|正在[加载載]|[请請]稍[候等]/i.test(text);
    return [text.length, !text || saysSo || timers.size > 0 || document.readyState !== "complete"];
  };

  // The copy includes what web components show, and is made in a document where nothing runs or loads.
  const copyOf = (node, inert) => {
    const copy = inert.importNode(node, false);
    for (const child of childrenOf(node)) {
      if (child.localName !== "noscript") copy.appendChild(copyOf(child, inert));
    }
    return copy;
  };

  Object.defineProperty(window, "xunmi", {
    value: {
      state,
      markup: (limit) =>
        copyOf(document.documentElement, document.implementation.createHTMLDocument()).outerHTML.slice(0, limit),
    },
  });
})();
