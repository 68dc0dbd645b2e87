const POLL_INTERVAL_MILLISECONDS = 5000;
const SLOW_VIEW_MILLISECONDS = 700;
const MAX_STORED_VIEWS = 50;
let currentView = null;
let displayedRunId = null;

// Each view's filters, expanded rows and scroll position are stored by its URL fragment, for the life of the tab.
const readViewStates = () => new Map(JSON.parse(sessionStorage.viewStates ?? "[]"));

function saveViewState() {
  if (!currentView?.isRendered) return;
  const states = readViewStates();
  if (currentView.isRestored) currentView.state.scrollY = scrollY;
  states.delete(currentView.stateKey);
  states.set(currentView.stateKey, currentView.state);
  sessionStorage.viewStates = JSON.stringify([...states].slice(-MAX_STORED_VIEWS));
}

function parseViewHash(hash) {
  const parameters = new URLSearchParams(hash.slice(1));
  const name = [...parameters.keys()].find((key) => Object.hasOwn(VIEW_RENDERERS, key)) ?? "missing";
  return {name, value: parameters.get(name) ?? "", parameters};
}

function openView(hash) {
  const previousUrl = location.href;
  location.hash = hash;
  if (location.href === previousUrl) showView();
}

async function showView() {
  saveViewState();
  const {name, value, parameters} = parseViewHash(location.hash);
  const stateKey = location.hash || "#missing";
  const view = {stateKey, parameters, state: readViewStates().get(stateKey) ?? {}, verdicts: new VerdictTracker()};
  const container = getById("view");
  currentView = view;
  displayedRunId = null;
  checkService().catch(showError);
  container.setAttribute("aria-busy", true);
  getById("progress").hidden = true;
  const timer = setTimeout(() => {
    if (view === currentView) setChildren(getById("progress"), PROGRESS_MESSAGES[name] ?? "Loading…").hidden = false;
  }, SLOW_VIEW_MILLISECONDS);
  const content = await VIEW_RENDERERS[name](view, value).catch(createWarning);
  clearTimeout(timer);
  if (view !== currentView) return;
  getById("progress").hidden = true;
  setChildren(container, content).setAttribute("aria-busy", false);
  view.isRendered = true;
  for (const link of document.querySelectorAll("nav a")) link.setAttribute("aria-current", link.hash === `#${name}`);
  await restorePosition(view, container);
}

/** Restores the focus and the scroll position, which holds only once the expanded rows have loaded. */
async function restorePosition(view, container) {
  const expandedButton = container.querySelector('.expander [aria-expanded="true"]');
  if ((location.hash || expandedButton) && getById("suggestions").hidden)
    (expandedButton ?? container).focus({preventScroll: true});
  scrollTo(0, view.state.scrollY ?? 0);
  await Promise.all([...container.querySelectorAll(".pending")].map((placeholder) => placeholder.loaded));
  if (view !== currentView) return;
  if (expandedButton) scrollTo(0, view.state.scrollY ?? 0);
  view.isRestored = true;
}

/** Shows the graph's size, and a banner if the service is degraded or has another run than the view shows. */
async function checkService() {
  const view = currentView;
  const [about, health] = await Promise.all([getJson("about"), getJson("health")]);
  setChildren(getById("health"), health.detail ?? "").hidden = health.status === "ok";
  if (view !== currentView) return;
  displayedRunId ??= about.run_id;
  getById("new-run").hidden = displayedRunId === about.run_id;
  if (displayedRunId !== about.run_id) return;
  const sizes = ["facts", "entities", "relations"].map((name) => `${formatCount(about[name])} ${name}`);
  getById("graph-size").textContent = `${about.name}: ${sizes.join(", ")}`;
  document.title = `${about.name} · Factpath`;
}

/** Ignores failures: the next action of the user reports them. */
const pollService = () => document.hidden || checkService().catch(() => {});

history.scrollRestoration = "manual";
addEventListener("hashchange", showView);
addEventListener("pagehide", saveViewState);
document.addEventListener("visibilitychange", pollService);
getById("new-run").querySelector("button").addEventListener("click", showView);
setInterval(pollService, POLL_INTERVAL_MILLISECONDS);
showView();
