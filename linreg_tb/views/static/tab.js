// Starts the page inside TensorBoard, which calls `render`.

const TYPED_IN = "input, mat-select, .cdk-overlay-container"; // TensorBoard's own fields and menus

export async function render() {
  // Three things take time, and none waits for another: plotly, the page's own files, and the first run.
  const plotly = load("script", { src: "plotly.min.js" });
  const [{ link, logs }, { App }, page] = await Promise.all([
    connect(plotly),
    import("./app.js"),
    fetch("page.html").then((response) => response.text()),
    load("link", { rel: "stylesheet", href: "styles.css" }),
  ]);
  document.documentElement.lang = "en";
  document.body.innerHTML = page;
  const app = new App(logs, link);

  const followTheme = () => app.setDark(parent.document.body.classList.contains("dark-mode"));
  new MutationObserver(followTheme).observe(parent.document.body, { attributeFilter: ["class"] });
  followTheme();
  shareKeys(app.player);
  link.listen((view) => logs.open(app, view));
  Object.assign(frameElement, { reload: () => logs.check(app) }); // for TensorBoard's reload button
  logs.show(app);
}

async function connect(plotly) {
  const [{ Link }, { Logs }] = await Promise.all([import("./link.js"), import("./logs.js")]);
  const [link, logs] = [new Link(parent), new Logs(plotly)];
  await logs.begin(link.read().run);
  return { link, logs };
}

/** The keys work wherever the focus is: after a visit to another tab, it is on TensorBoard's own bar. */
function shareKeys(player) {
  const isShown = () => frameElement.clientHeight > 0;
  const pressOutside = (event) => isShown() && !event.target.closest(TYPED_IN) && player.press(event);
  parent.addEventListener("keydown", pressOutside, { capture: true });
  addEventListener("keydown", (event) => player.press(event));
  if (parent === top) focus(); // in a notebook, that would take the cursor out of its cell
}

function load(tag, properties) {
  return new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement(tag), properties, { onload, onerror }));
  });
}
