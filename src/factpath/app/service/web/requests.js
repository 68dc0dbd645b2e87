const getById = (id) => document.getElementById(id);
let pendingTokenPrompt = null;

/** Prompts for the token. Concurrent requests share one dialog. */
function promptForToken() {
  return (pendingTokenPrompt ??= new Promise((resolve) => {
    getById("token-dialog").addEventListener(
      "close",
      () => {
        sessionStorage.token = getById("token").checkValidity() ? getById("token").value : "";
        pendingTokenPrompt = null;
        resolve();
      },
      {once: true},
    );
    getById("token-dialog").showModal();
    getById("token").select();
  }));
}

/** Paths are relative, so the page also works under a proxy's prefix. */
async function sendRequest(path, options = {}) {
  const headers = {...options.headers, ...(sessionStorage.token && {Authorization: `Bearer ${sessionStorage.token}`})};
  const response = await fetch(path, {...options, headers}).catch(() => {
    throw new Error("The service does not respond. Is factpath serve still running?");
  });
  if (response.status === 401) return promptForToken().then(() => sendRequest(path, options));
  if (!response.ok)
    throw new Error(
      (await response.json().catch(() => null))?.detail ?? `The service failed with status ${response.status}.`,
    );
  return response;
}

const getJson = async (path, query) => (await sendRequest(`${path}?${new URLSearchParams(query)}`)).json();
const postJson = async (path, body) =>
  (
    await sendRequest(path, {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(body)})
  ).json();

/** Shows an error that has no container of its own in the page. */
function showError(error) {
  setChildren(getById("error-banner"), error.message).hidden = false;
}

const hideError = () => (getById("error-banner").hidden = true);
const createHeading = (...content) => createElement("h2", null, content);
const createNote = (...content) => createElement("p.note", null, content);
const createWarning = (error) => createElement("p.warning", {role: "alert"}, error.message);
const buildViewHash = (view, value) => `#${view}=${encodeURIComponent(value)}`;

document.addEventListener("click", hideError, true);
