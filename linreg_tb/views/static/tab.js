// Starts the page inside TensorBoard, which calls `render`.

import { Link } from "./link.js";
import { unpack } from "./unpack.js";

export async function render() {
  // Plotly is the slowest to load, so it starts first and all else goes on meanwhile.
  const plotly = load("script", { src: "plotly.min.js" });
  const [{ App }, page] = await Promise.all([
    import("./app.js"),
    fetch("page.html").then((response) => response.text()),
    load("link", { rel: "stylesheet", href: "styles.css" }),
  ]);
  document.documentElement.lang = "en";
  document.body.innerHTML = page;
  const link = new Link(parent);
  const app = new App({ plotly, runs: () => get("runs"), scene, ask }, link);
  link.listen((view) => app.open(view));

  const followTheme = () => app.setDark(parent.document.body.classList.contains("dark-mode"));
  new MutationObserver(followTheme).observe(parent.document.body, { attributeFilter: ["class"] });
  followTheme();
  Object.assign(frameElement, { reload: () => app.reload() }); // TensorBoard's reload button and timer call this
  focus(); // so that the arrow keys work at once
  await app.reload();
}

function load(tag, properties) {
  return new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement(tag), properties, { onload, onerror }));
  });
}

async function get(address) {
  const response = await fetch(address);
  const answer = unpack(await response.text());
  if (!response.ok) throw new Error(answer.problem);
  return answer;
}

const lastAsked = {};

/** Each route remembers its last answer, so to ask the same again costs nothing. */
async function ask(route, query, memory = route) {
  const pairs = Object.entries(query).flatMap(([key, all]) => [all].flat().map((value) => [key, value]));
  const address = `${route}?${new URLSearchParams(pairs)}`;
  if (lastAsked[memory]?.address !== address) lastAsked[memory] = { address, answer: await get(address) };
  return lastAsked[memory].answer;
}

/** Of a wide model, the usual scene has only the leading weights. */
async function scene({ run, version, verdict }, tags) {
  const usual = await ask("scene", { run, version, verdict }, `scene of ${run}`);
  const complete = !usual.surface || tags.every((tag) => tag in usual.surface.spaces.data);
  return complete ? usual : ask("scene", { run, version, verdict, tag: tags }, "wider scene");
}
