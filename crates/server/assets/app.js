// Every page works without this. It adds live updates, loads a task when its row is opened, and
// sends forms so that a refused one stays as it was filled in.
"use strict";

/** Some tunnels hold a stream back until it ends. After this long with no frame, ask frame by frame. */
const FIRST_FRAME_MS = 5000;
const OUTAGE_MS = 6000;
const RETRY_MS = 3000;

/** The folds that the reader has opened or closed, which then stay as they are. */
const handled = new WeakSet();

/** Makes `old` look like `fresh` in place, so that focus, selection and scrolling survive. */
function morph(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) return old.replaceWith(fresh);
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (handled.has(old)) fresh.toggleAttribute("open", old.open);
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  freshes.forEach((child, index) => (olds[index] ? morph(olds[index], child) : old.append(child)));
  olds.slice(freshes.length).forEach((child) => child.remove());
}

/** Puts a fragment from the server in the place of the element with its id. */
function place(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  const fresh = template.content.firstElementChild;
  const old = document.getElementById(fresh.id);
  if (old) morph(old, fresh);
  else document.getElementById(fresh.dataset.into)?.append(fresh);
}

/** A browser never asks again for a picture that an outage cut off. */
function reloadBrokenPictures() {
  for (const picture of document.images) {
    if (picture.complete && !picture.naturalWidth) picture.setAttribute("src", picture.getAttribute("src"));
  }
}

function showNote(id) {
  for (const note of document.querySelectorAll("#offline, #signed-out")) note.hidden = note.id !== id;
}

function follow(address) {
  const url = new URL(address, location.href);
  let source, silence, outage, retry;
  let finished = false;

  function connect() {
    source?.close();
    clearTimeout(silence);
    clearTimeout(retry);
    // A browser has only six connections to a host, so a hidden tab gives its own up.
    if (finished || document.hidden) return;
    source = new EventSource(url);
    if (!url.searchParams.has("once")) silence = setTimeout(pollInstead, FIRST_FRAME_MS);
    source.onmessage = receive;
    source.onerror = recover;
  }

  function recover() {
    outage ??= setTimeout(explainSilence, OUTAGE_MS);
    // The browser tries again by itself, unless it got a page, as from a proxy or the sign-in.
    if (source.readyState !== EventSource.CLOSED) return;
    clearTimeout(silence);
    retry = setTimeout(connect, RETRY_MS);
    explainSilence();
  }

  async function explainSilence() {
    const reply = await fetch("/api/runs?limit=0").catch(() => null);
    if (outage) showNote(reply?.status === 401 ? "signed-out" : "offline");
  }

  function pollInstead() {
    url.searchParams.set("once", "true");
    connect();
  }

  function receive(event) {
    const frame = JSON.parse(event.data);
    clearTimeout(silence);
    clearTimeout(outage);
    outage = undefined;
    showNote(null);
    url.searchParams.set("after", event.lastEventId);
    frame.fragments.forEach(place);
    reloadBrokenPictures();
    finished = frame.last;
    if (finished) source.close();
  }

  document.addEventListener("visibilitychange", connect);
  connect();
}

async function loadRest(task) {
  // If this fails, the link that stands in for the task still leads to it.
  const reply = await fetch(task.dataset.rest, { redirect: "error" }).catch(() => null);
  if (reply?.ok) place(await reply.text());
}

function openNamedTask() {
  const task = document.getElementById(location.hash.slice(1));
  if (task?.matches("details")) {
    handled.add(task);
    task.open = true;
  }
}

/** The link that `sleuth serve` prints holds the token after its `#`, which no server is sent. */
function signInFromLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  history.replaceState(null, "", location.pathname + location.search);
  const form = document.getElementById("sign-in");
  if (!form) return;
  form.elements.token.value = token;
  form.requestSubmit();
}

function checkSize({ form }) {
  const inputs = [...form.querySelectorAll("[type=file]")];
  const size = inputs.flatMap((input) => [...input.files]).reduce((sum, file) => sum + file.size, 0);
  const tooLarge = size > Number(form.dataset.maxBytes);
  inputs[0].setCustomValidity(tooLarge ? "These files are larger than the limit." : "");
  inputs[0].reportValidity();
}

function refusal(text) {
  const note = Object.assign(document.createElement("p"), { className: "refusal note bad", role: "alert" });
  note.append(text);
  return note;
}

/** Sends a form from the page, and leaves the page only once the server has taken it. */
async function send(form) {
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  document.querySelectorAll(".refusal").forEach((note) => note.remove());
  const fields = new FormData(form);
  const body = form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields);
  const reply = await fetch(form.action, { method: "POST", body }).catch(() => null);
  let note;
  if (!reply) {
    note = refusal("Sleuth could not be reached, or a chosen file has changed. Nothing here is lost, so try again.");
  } else if (new URL(reply.url).pathname === "/login") {
    note = document.getElementById("signed-out").cloneNode(true);
    note.removeAttribute("id");
    note.classList.add("refusal");
    note.hidden = false;
    showNote(null);
  } else if (reply.redirected) {
    return location.assign(reply.url);
  } else {
    const page = new DOMParser().parseFromString(await reply.text().catch(() => ""), "text/html");
    note = page.querySelector(".refusal") ?? refusal(`The server answered ${reply.status}. Try again.`);
    // The next try is a new action, and not this one again.
    form.action = form.action.replace(/once=\w+/, `once=${crypto.getRandomValues(new BigUint64Array(1))}`);
  }
  form.ariaBusy = null;
  if (form.matches(".card")) form.prepend(note);
  else document.getElementById("refusal").append(note);
  note.scrollIntoView({ block: "nearest" });
}

document.addEventListener("submit", (event) => {
  if (event.target.method !== "post" || event.target.matches("#sign-in, #sign-out")) return;
  event.preventDefault();
  send(event.target);
});
document.addEventListener("click", (event) => {
  // The second click of a double click may land on what has taken the first one's place.
  if (event.detail > 1 && event.target.closest("button, a")) event.preventDefault();
  const summary = event.target.closest("summary");
  if (summary) handled.add(summary.parentElement);
});
document.addEventListener(
  "toggle",
  ({ target }) => target.open && target.dataset.rest && loadRest(target),
  true,
);
document.addEventListener("change", ({ target }) => target.type === "file" && checkSize(target));
document.addEventListener("keydown", ({ key, ctrlKey, metaKey, target }) => {
  if (key === "Enter" && (ctrlKey || metaKey) && target.matches("textarea")) {
    target.form.requestSubmit();
  }
});
window.addEventListener("hashchange", openNamedTask);
window.addEventListener("hashchange", signInFromLink);
// Going back may bring the page as it was left: out of date, and with its form still busy.
window.addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

openNamedTask();
signInFromLink();
document.querySelectorAll("[data-live]").forEach((part) => follow(part.dataset.live));
