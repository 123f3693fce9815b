// Keeps count of the work that a page has started, so that it is read only when that is done.
(() => {
  if (globalThis.__sleuth) return;
  const { setTimeout, clearTimeout, requestAnimationFrame, MutationObserver } = globalThis;
  const now = performance.now.bind(performance);
  const postTask = globalThis.scheduler?.postTask.bind(scheduler);
  const stringify = JSON.stringify;
  const windowName = Object.getOwnPropertyDescriptor(globalThis, "name").get;

  // A proxy keeps the name, length and source text of what it wraps.
  const wrap = (owner, name, around) => {
    if (typeof owner?.[name] !== "function") return;
    owner[name] = new Proxy(owner[name], {
      apply: (original, self, args) => around(() => Reflect.apply(original, self, args), args, self),
    });
  };

  let changes = 0;
  let changedAt = 0;
  const changed = () => {
    changes++;
    changedAt = now();
  };
  const observer = new MutationObserver(changed);
  const observe = (root) =>
    observer.observe(root, { subtree: true, childList: true, characterData: true });
  observe(document);
  wrap(Element.prototype, "attachShadow", (call, _, host) => {
    const root = (host[Symbol.for("sleuth.root")] = call());
    observe(root);
    return root;
  });

  const timers = new Map();
  for (const [name, repeats] of [["setTimeout", false], ["setInterval", true]]) {
    wrap(globalThis, name, (call, args) => {
      const [action] = args;
      const delay = Math.max(args[1] | 0, 0);
      const timer = { due: now() + delay, repeats };
      const fired = () => (repeats ? (timer.due = now() + delay) : timers.delete(id));
      if (typeof action === "function") {
        args[0] = function (...rest) {
          fired();
          return action.apply(this, rest);
        };
      }
      const id = call();
      if (typeof action !== "function" && !repeats) setTimeout(fired, delay);
      timers.set(id, timer);
      return id;
    });
  }
  for (const name of ["clearTimeout", "clearInterval"]) {
    wrap(globalThis, name, (call, [id]) => (timers.delete(Number(id)), call()));
  }

  let pending = 0;
  const begin = () => {
    let open = true;
    pending++;
    return () => {
      if (open) pending--;
      open = false;
    };
  };
  const bodyReaders = ["arrayBuffer", "blob", "bytes", "formData", "json", "text"];
  const subtle = globalThis.SubtleCrypto?.prototype;
  for (const [owner, names] of [
    [subtle, Object.keys(subtle ?? {})],
    [Response.prototype, bodyReaders],
    [Blob.prototype, bodyReaders],
    [ReadableStreamDefaultReader.prototype, ["read"]],
    [globalThis.WebAssembly, ["compile", "compileStreaming", "instantiate", "instantiateStreaming"]],
    [HTMLImageElement.prototype, ["decode"]],
    [FontFace.prototype, ["load"]],
    [globalThis.Scheduler?.prototype, ["postTask"]],
    [globalThis, ["createImageBitmap"]],
  ]) {
    for (const name of names) wrap(owner, name, (call) => call().finally(begin()));
  }

  // Work that ends in an event and not in a promise.
  const untilEvent = (target, events) => {
    const end = begin();
    for (const event of events) target.addEventListener(event, end, { once: true });
  };
  for (const name of ["readAsText", "readAsArrayBuffer", "readAsDataURL", "readAsBinaryString"]) {
    wrap(FileReader.prototype, name, (call, _, reader) => (call(), untilEvent(reader, ["loadend"])));
  }
  for (const [owner, name, events] of [
    [IDBFactory.prototype, "open", ["success", "error", "blocked"]],
    [IDBDatabase.prototype, "transaction", ["complete", "abort"]],
  ]) {
    wrap(owner, name, (call) => {
      const request = call();
      untilEvent(request, events);
      return request;
    });
  }
  wrap(Worker.prototype, "postMessage", (call, _, worker) => {
    call();
    untilEvent(worker, ["message", "error"]);
  });
  globalThis.Worker = new Proxy(Worker, {
    construct(...args) {
      const worker = Reflect.construct(...args);
      untilEvent(worker, ["message", "error"]);
      return worker;
    },
  });

  // An animation counts only while it changes the document, or it would count for ever.
  let animating = false;
  wrap(globalThis, "requestAnimationFrame", (call) => {
    if (!animating) requestAnimationFrame(() => (animating = false));
    animating = true;
    return call();
  });
  wrap(globalThis, "requestIdleCallback", (call, args) => {
    if (typeof args[0] === "function") setTimeout(begin(), 60);
    return call();
  });
  wrap(globalThis, "print", () => {});

  // The browser would report an object only as a shortened preview.
  const plain = (_, value) => {
    if (typeof value === "bigint") return String(value);
    return value instanceof Map || value instanceof Set ? [...value] : value;
  };
  const describe = (value) => {
    try {
      if (value instanceof Element) return value.outerHTML;
      const whole = typeof value === "object" && !(value instanceof Error);
      return whole ? stringify(value, plain) : String(value);
    } catch {
      return Object.prototype.toString.call(value);
    }
  };
  for (const name of ["log", "info", "warn", "error", "debug", "table", "dir", "group"]) {
    wrap(console, name, (call, args) => {
      const rest = args.splice(0);
      const fill = (mark) => {
        if (!rest.length) return mark;
        const value = rest.shift();
        return mark === "%c" ? "" : describe(value);
      };
      const first = typeof rest[0] === "string" ? [rest.shift().replace(/%[sdifoOc]/g, fill)] : [];
      args.push([...first, ...rest.map(describe)].join(" ").slice(0, 100_000));
      return call();
    });
  }

  // In a frame that may not run scripts no listener is called, and no task can be waited for.
  let runsScripts = false;
  let loadedAt = 0;
  document.addEventListener("readystatechange", () => {
    runsScripts = true;
    loadedAt = now();
  });
  for (const event of ["click", "keydown", "scroll"]) addEventListener(event, changed, true);

  let downloads = 0;
  globalThis.navigation?.addEventListener("navigate", ({ downloadRequest }) => {
    if (downloadRequest !== null) downloads++;
  });

  // Resolves to false if the frame's queue of tasks does not run empty soon.
  const drained = () =>
    new Promise((resolve) => {
      const id = setTimeout(resolve, 100, false);
      const done = () => (clearTimeout(id), resolve(true));
      if (postTask) postTask(done, { priority: "background" });
      else setTimeout(done);
    });

  const shown = () => {
    if (!document.body) return 0;
    if (document.querySelector("canvas, img, svg, audio, video, input")) return 100;
    return document.body.innerText.trim().length;
  };

  const refreshDue = () => {
    const meta = document.querySelector("meta[http-equiv=refresh i]");
    const seconds = /^\s*(\d+)[\d.]*\s*[;,]\s*\S/.exec(meta?.content)?.[1];
    const due = loadedAt + seconds * 1000;
    return due + 500 > now() ? [{ due, repeats: false }] : [];
  };

  const probe = async () => {
    const before = changes;
    const quiet = !runsScripts || ((await drained()) && changes === before);
    const next = (repeats) => {
      const all = [...timers.values(), ...refreshDue()].filter((timer) => timer.repeats === repeats);
      const due = all.reduce((soonest, timer) => Math.min(soonest, timer.due), Infinity);
      return all.length ? Math.max(due - now(), 0) : null;
    };
    const loading = document.readyState !== "complete";
    const asked = downloads;
    downloads = 0;
    return {
      downloads: asked,
      busy: !quiet || loading || pending > 0 || (animating && now() - changedAt < 500),
      timeout: next(false),
      interval: next(true),
      shown: shown(),
    };
  };

  // Whether the page may leave something behind, besides cookies, or act when it is left.
  let stores = false;
  const storing = (call) => ((stores = true), call());
  for (const [owner, names] of [
    [globalThis, ["localStorage", "sessionStorage", "indexedDB", "caches"]],
    [Navigator.prototype, ["serviceWorker", "storage", "storageBuckets", "locks"]],
  ]) {
    for (const name of names) {
      const descriptor = Object.getOwnPropertyDescriptor(owner, name);
      wrap(descriptor, "get", storing);
      if (descriptor) Object.defineProperty(owner, name, descriptor);
    }
  }
  for (const name of ["webkitRequestFileSystem", "fetchLater"]) wrap(globalThis, name, storing);
  for (const name of ["Worker", "SharedWorker"].filter((name) => name in globalThis)) {
    const construct = (...args) => storing(() => Reflect.construct(...args));
    globalThis[name] = new Proxy(globalThis[name], { construct });
  }
  const LEAVING = ["beforeunload", "pagehide", "pageswap", "unload", "visibilitychange"];
  wrap(EventTarget.prototype, "addEventListener", (call, [type]) =>
    LEAVING.includes(type) ? storing(call) : call(),
  );

  // Keeps a page that has been read from doing anything later, and says whether it stores.
  const rest = () => {
    timers.forEach((_, id) => clearTimeout(id));
    const acts = LEAVING.some((type) => globalThis[`on${type}`] || document[`on${type}`]);
    return stores || acts || Boolean(windowName.call(globalThis));
  };

  Object.defineProperty(globalThis, "__sleuth", { value: { wrap, probe, rest } });
})();
