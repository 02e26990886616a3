// What stands above the panels: the choice of run, the equation, the verdict and the findings.

import { $, element, fillSelect, isIn } from "./dom.js";

const SHORT_EQUATION = 48; // letters that fit on one line, in large type

export class Head {
  constructor(page, onChoose) {
    this.page = page;
    $("#run").onchange = () => onChoose($("#run").value);
    $("#more").onclick = () => this.unfold($("#more").ariaExpanded !== "true");
    const closePopups = () => {
      $("details[name=popup][open]")?.removeAttribute("open");
      this.unfold(false);
    };
    addEventListener("pointerdown", (event) => isIn(event, "details, #diagnosis") || closePopups());
    addEventListener("keydown", ({ key }) => key === "Escape" && closePopups());
    addEventListener("resize", () => this.unfold(false));
  }

  showRuns(runs, run) {
    const text = ({ run, verdict }) => (/diverged|damaged/.test(verdict) ? `${run} (${verdict})` : run);
    fillSelect($("#run"), runs.map((each) => [each.run, text(each)]), run ?? "");
    $("#runs").hidden = !runs.length;
  }

  showScene(scene) {
    const { verdict = "", headline = "", diagnosis = [], facts = [], notes = [] } = scene;
    Object.assign($("#verdict"), { textContent: headline, className: verdict });
    $("#about").inert = !facts.length;
    $("#facts").replaceChildren(...facts.map((text) => element("p", {}, text)));
    const findings = diagnosis.map((finding) => this.finding(finding, Boolean(scene.source)));
    if (notes.length) findings.push(element("li", { className: "note" }, notes.join(" ")));
    $("#findings").replaceChildren(...findings);
    this.unfold($("#more").ariaExpanded === "true");
  }

  finding({ level, line, text, remedy }, hasSource) {
    const item = element("li", { className: level }, text);
    if (remedy && text.endsWith(remedy)) {
      item.replaceChildren(text.slice(0, -remedy.length), element("b", {}, remedy));
    }
    if (line && hasSource) {
      item.prepend(element("button", { title: "Show this line" }, `Line ${line}`), " ");
      item.onclick = () => getSelection().isCollapsed && this.goTo(line); // not when it is being copied
    }
    return item;
  }

  async goTo(line) {
    this.unfold(false);
    await this.page.change($("#source").hidden ? { line, panels: "", full: "" } : { line });
    $("#source").scrollIntoView({ block: "nearest" });
    $("#source").dispatchEvent(new CustomEvent("point", { bubbles: true, detail: { lines: [line] } }));
  }

  /** Findings get two lines. The rest of them unfold over the panels, which keep their size. */
  unfold(open) {
    const [more, findings] = [$("#more"), $("#findings")];
    Object.assign(more, { ariaExpanded: String(open), textContent: open ? "Less" : "More", hidden: true });
    more.hidden = !open && findings.scrollHeight <= findings.clientHeight + 2;
  }

  showEquation(frames, frame) {
    const equation = frames[frame]?.equation ?? "";
    const letters = Math.max(0, ...frames.map((each) => each.equation?.length ?? 0));
    const className = letters > SHORT_EQUATION ? "long" : "";
    Object.assign($("#equation"), { value: equation, title: equation, className });
    $("#equation").style.setProperty("--letters", letters);
  }
}
