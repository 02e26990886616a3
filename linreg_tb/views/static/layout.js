// Which panels show, where each stands, and how much it is enlarged.

import { $, element } from "./dom.js";

const COLUMNS = 12;
const CHARTS_IN_A_ROW = 3;
const PLAIN_SIZE = [480, 310]; // a panel with more room than this, both ways, is enlarged
const MOST_ZOOM = 3;

export class Layout {
  constructor(descriptions, page) {
    this.page = page;
    this.panels = descriptions.map((description) => new Panel(description, (id) => this.enlarge(id)));
    this.visible = [];
    this.onArranged = () => {}; // the last chance to change the panels' room before they are drawn
    $("#panels").append(...this.panels.map((panel) => panel.section));
    $("#panel-list").append(...this.panels.map((panel) => panel.choice));
    $("#panel-list").onchange = () => {
      const boxes = [...$("#panel-list").querySelectorAll("label:not([hidden]) input")];
      const ticked = boxes.filter((box) => box.checked).map((box) => box.value);
      page.change({ panels: ticked.length < boxes.length ? ticked.join(",") : "", full: "" });
    };
    const resizing = new ResizeObserver(() => this.resized && page.redraw());
    for (const { section } of this.panels) resizing.observe(section);
    const leave = () => this.full && this.enlarge(this.full.id);
    addEventListener("keydown", ({ key }) => key === "Escape" && leave());
    document.onfullscreenchange = () => document.fullscreenElement || leave();
  }

  get resized() {
    return this.visible.some((panel) => panel.resized);
  }

  /** Gives a panel the whole screen, or takes it back. A browser that refuses still gives the window. */
  enlarge(id) {
    const leaving = this.full?.id === id;
    this.full = null;
    this.page.change({ full: leaving ? "" : id });
    if (!leaving && !document.fullscreenElement) {
      this.tookScreen = true;
      document.documentElement.requestFullscreen?.().catch(() => {});
    } else if (leaving && this.tookScreen) {
      this.tookScreen = false;
      if (document.fullscreenElement) document.exitFullscreen();
    }
  }

  async show(state) {
    const applying = this.panels.filter((panel) => panel.description.applies(state));
    const all = ["findings", ...applying.map(({ id }) => id)];
    const named = all.filter((id) => state.view.panels?.split(",").includes(id));
    const chosen = named.length ? named : all;
    this.full = applying.find(({ id }) => id === state.view.full);
    this.visible = this.full ? [this.full] : applying.filter(({ id }) => chosen.includes(id));
    document.body.classList.toggle("full", Boolean(this.full));
    // That a named panel does not apply to this run is no reason to show findings that were not named.
    const withFindings = !state.view.panels || named.includes("findings");
    document.body.classList.toggle("no-findings", !withFindings);
    $("[value=findings]").checked = withFindings;
    for (const panel of this.panels) {
      panel.section.hidden = !this.visible.includes(panel);
      panel.choice.hidden = !applying.includes(panel);
      panel.box.checked = chosen.includes(panel.id);
      panel.enlarger.ariaPressed = String(panel === this.full);
    }
    arrange(this.visible);
    this.onArranged();
    await Promise.all(this.visible.map((panel) => panel.show(state, this.page)));
  }

  step(state) {
    return Promise.all(this.visible.map((panel) => panel.inside?.step?.(state)));
  }
}

/** The first row of charts, then the wide panel with what stands beside it, then all the rest. */
function arrange(panels) {
  const hasWide = panels.some(({ place }) => place === "wide");
  const wide = panels.filter(({ place }) => hasWide && ["wide", "beside"].includes(place));
  const charts = panels.filter(({ place }) => place === "chart");
  const rest = [...charts, ...panels.filter((panel) => !wide.includes(panel) && !charts.includes(panel))];
  const rows = [];
  while (rest.length) {
    const twoAndTwo = rest.length === 4 && charts.length !== CHARTS_IN_A_ROW;
    rows.push(rest.splice(0, twoAndTwo ? 2 : CHARTS_IN_A_ROW));
  }
  if (hasWide) rows.splice(1, 0, wide);
  const heights = rows.map((row) => (row === wide ? "var(--wide-row)" : "var(--chart-row)"));
  $("#panels").style.setProperty("--rows", heights.join(" "));
  $("#panels").classList.toggle("long", rows.length > 2);
  $("#panels").dataset.shape = panels.length === 1 && !hasWide ? "one" : "many";
  for (const [index, row] of rows.entries()) {
    const share = ({ place }) => (place === "wide" ? 2 : 1);
    const shares = row.reduce((sum, panel) => sum + share(panel), 0);
    for (const panel of row) {
      panel.section.style.setProperty("--row", index + 1);
      panel.section.style.setProperty("--span", (COLUMNS * share(panel)) / shares);
    }
  }
}

/** The title row and the box around what a panel's own module draws. */
class Panel {
  constructor(description, enlarge) {
    const { id, title, place = "chart" } = description;
    this.description = description;
    this.id = id;
    this.place = place;
    this.inside = null; // made when it is first shown
    this.heading = element("h2", {}, title);
    this.tools = element("span", { className: "row tools" });
    this.body = element("div", { className: "body" });
    const label = `${title}: fill the screen`;
    const onclick = () => enlarge(id);
    this.enlarger = element("button", { className: "enlarge", ariaLabel: label, title: label, onclick });
    const bar = element("div", { className: "row bar" }, this.heading, this.tools, this.enlarger);
    this.failure = element("div", { className: "failure" });
    const zoomed = element("div", { className: "zoomed" }, bar, this.body, this.failure);
    this.section = element("section", { id, className: `panel ${place}`, hidden: true }, zoomed);
    this.box = element("input", { type: "checkbox", value: id });
    this.choice = element("label", {}, this.box, ` ${title}`);
  }

  get size() {
    return [this.section.clientWidth, this.section.clientHeight];
  }

  /** A page that is out of sight has no size, and needs no drawing. */
  get resized() {
    const inSight = innerHeight > 0 && this.size[0] > 0;
    return inSight && this.drawnSize && String(this.size) !== String(this.drawnSize);
  }

  async show(state, page) {
    const { section, heading, tools, body } = this;
    this.drawnSize = this.size;
    const room = Math.min(...this.drawnSize.map((length, i) => length / PLAIN_SIZE[i]));
    section.style.setProperty("--zoom", Math.min(Math.max(room, 1), MOST_ZOOM).toFixed(2));
    try {
      this.inside ??= this.description.create({ section, heading, tools, body }, page);
      await this.inside.show(state);
      this.failure.textContent = "";
    } catch (error) {
      this.failure.textContent = `This could not be drawn: ${error.message}`; // the other panels still can
      reportError(error);
    }
  }
}
