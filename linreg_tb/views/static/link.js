// The view, kept in the address: #linreg&run=…&step=…

const TAB = "linreg";

export class Link {
  /** `host` is the window whose address the viewer sees. */
  constructor(host) {
    this.host = host;
  }

  listen(onChange) {
    this.host.addEventListener("hashchange", () => this.isOurs && onChange(this.read()));
  }

  get isOurs() {
    return ["", TAB].includes(this.host.location.hash.slice(1).split("&")[0]);
  }

  read() {
    clearTimeout(this.timer);
    const pairs = [...new URLSearchParams(this.host.location.hash.slice(1))];
    return Object.fromEntries(pairs.filter(([, value]) => value));
  }

  /** After a short wait, as browsers limit how often an address may change. */
  write(view) {
    const { history, location } = this.host;
    const pairs = Object.entries(view).filter(([, value]) => value);
    const hash = [TAB, ...pairs.map((pair) => pair.map(encodeURIComponent).join("="))].join("&");
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      const hasAddress = location.protocol !== "about:"; // a notebook's frame has none
      if (hasAddress && this.isOurs) history.replaceState(history.state, "", `#${hash}`);
    }, 300);
  }
}
