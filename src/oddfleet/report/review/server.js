// Talking to `oddfleet review`, and knowing for certain whether a change was saved.

const PULSE_EVERY = 3000, PATIENCE = 4000;

/**
 * The token moves from the address into storage, which only this port's pages can read. A tab keeps the one that it
 * began with: the next server on this port may show another folder.
 */
function takeToken() {
  const token = address.read().get("token"), isNew = token && token !== sessionStorage.token;
  if (isNew) sessionStorage.clear();
  if (token) {
    sessionStorage.token = localStorage.token = token;
    address.write({ token: null });
  }
  sessionStorage.token ??= localStorage.token;
  return isNew;
}

/** The server's `status` is absent if it did not answer. */
class Refusal extends Error {}

async function request(path, body, signal) {
  const headers = { Authorization: `Bearer ${sessionStorage.token}` }, isJson = body && !(body instanceof FormData);
  if (isJson) headers["Content-Type"] = "application/json";
  const options = { method: body ? "POST" : "GET", headers, body: isJson ? JSON.stringify(body) : body, referrerPolicy: "same-origin", signal };
  const content = await fetch(`/api/${path}`, options).then(async (response) => [response, await response.blob()]).catch(() => null);
  if (!content) throw new Refusal("The server does not answer.");
  const [{ ok, status }, blob] = content;
  if (!ok) throw Object.assign(new Refusal(JSON.parse(await blob.text()).error), { status });
  return blob;
}

const post = async (...given) => JSON.parse(await (await request(...given)).text());
const ask = (path, query = {}) => post(`${path}?${new URLSearchParams(query)}`);

function showLink(isUp) {
  fill($("#link"), !isUp && "The server does not answer. If it has stopped, start `oddfleet review` again and open its new address: what was saved is safe.");
}

async function pulse() {
  try {
    const state = await post("pulse", null, AbortSignal.timeout(PATIENCE));
    showLink(true);
    return state;
  } catch (refusal) {
    showLink(Boolean(refusal.status));
    throw refusal;
  }
}

/** Call `notice(state)` every few seconds while the page is in sight. */
async function keepInTouch(notice) {
  if (!document.hidden) await pulse().then(notice, (refusal) => refusal.status && fail(refusal.message));
  setTimeout(() => keepInTouch(notice), PULSE_EVERY);
}

/** Make a change, which `what` describes. It is sent only to a server that has just answered, and never given up on. */
async function change(path, body, what) {
  const key = crypto.randomUUID(), unsaved = (refusal) => Object.assign(refusal, { message: `Not saved: ${what}. ${refusal.message}`, lasting: true });
  await pulse().catch((refusal) => Promise.reject(unsaved(refusal)));
  const waiting = setTimeout(() => fail(`Waiting for the server to save: ${what}. Keep this page open for its answer.`), PATIENCE);
  const saved = await post(`${path}?key=${key}`, body).finally(() => clearTimeout(waiting))
    .catch((refusal) => (refusal.status ? Promise.reject(unsaved(refusal)) : outcomeOf(key, what)));
  if (!saved) throw unsaved(new Refusal("It did not reach the server. Try again."));
  fail();
  return saved;
}

async function outcomeOf(key, what) {
  const doubt = `The connection broke while saving: ${what}.`, cure = "If the server was stopped, start it again: the case's history tells whether that was saved.";
  for (;;) {
    try {
      return (await post("outcome", { key })).outcome;
    } catch (refusal) {
      if (refusal.status) throw Object.assign(refusal, { message: `${doubt} ${cure}` });
      fail(`${doubt} Asking again… ${cure}`);
      await new Promise((resolve) => setTimeout(resolve, 1000));
    }
  }
}

/** Show an error, or with none clear the last. */
function fail(...words) {
  if (words.join("") === $("#fault").textContent) return;
  fill($("#fault"), words);
  if (!words.length) return;
  fill($("#told"));
  scrollTo(0, 0);
}

let telling;
function tell(...words) {
  fill($("#told"), words);
  clearTimeout(telling);
  telling = setTimeout(() => fill($("#told")), 6000 + 60 * $("#told").textContent.length);
}

addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Refusal)) return;
  event.preventDefault();
  event.reason.status || event.reason.lasting ? fail(event.reason.message) : showLink(false);
});
takeToken();
addEventListener("popstate", () => takeToken() && location.reload());
