// Talking to `oddfleet review`. The token moves from the address into storage, which only this port's pages can read.

function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  localStorage.setItem("token", token);
  history.replaceState(null, "", "/");
}

class Refusal extends Error {}

async function request(path, body) {
  const headers = { Authorization: `Bearer ${localStorage.getItem("token")}` }, isJson = body && !(body instanceof FormData);
  if (isJson) headers["Content-Type"] = "application/json";
  const options = { method: body ? "POST" : "GET", headers, body: isJson ? JSON.stringify(body) : body, referrerPolicy: "same-origin" };
  const response = await fetch(`/api/${path}`, options).catch(() => {
    throw new Refusal("The server does not answer, so this step may not be saved. Start `oddfleet review` again: earlier verdicts are safe.");
  });
  if (!response.ok) throw Object.assign(new Refusal((await response.json()).error), { status: response.status });
  return response;
}

const ask = async (path, query = {}) => (await request(`${path}?${new URLSearchParams(query)}`)).json();
const post = async (path, body) => (await request(path, body)).json();

async function fetchFile(path, body) {
  const response = await request(path, body), name = response.headers.get("Content-Disposition").split("filename=")[1];
  download(name, await response.blob());
  return name;
}

addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Refusal)) return;
  event.preventDefault();
  fill($("#told"));
  $("#fault").textContent = event.reason.message;
  scrollTo(0, 0);
});
takeToken();
addEventListener("popstate", takeToken);
