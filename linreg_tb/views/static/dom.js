// Small helpers for the page. Text goes in as text, never as markup.

/** @returns {any} */
export const $ = (selector) => document.querySelector(selector);

/** Whether the event happened in an element of this kind. */
export const isIn = (event, selector) => Boolean(event.target.closest?.(selector));

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function svgElement(tag, attributes = {}, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export const isPressed = (button) => button.ariaPressed === "true";

/** A button that stays pressed until it is pressed again. */
export function toggleButton(text, onToggled, properties = {}) {
  const button = element("button", properties, text);
  button.onclick = () => {
    button.ariaPressed = String(!isPressed(button));
    onToggled();
  };
  return button;
}

export function fillSelect(select, choices, chosen) {
  const listed = JSON.stringify(choices);
  // Replacing the options would close a list that is open.
  if (select.listed !== listed) {
    select.replaceChildren(...choices.map(([value, text]) => new Option(text, value)));
  }
  Object.assign(select, { listed, value: chosen });
}

/** Where the pointer is, in the element's own pixels, however much its panel is enlarged. */
export function pointIn(target, { clientX, clientY }) {
  const { left, top, width } = target.getBoundingClientRect();
  const zoom = width / target.clientWidth;
  return [(clientX - left) / zoom, (clientY - top) / zoom];
}

/** Buttons that download `picture(format)`, which gives a data URL. */
export function saveButtons(name, picture) {
  const button = (format) =>
    element("button", {
      textContent: format.toUpperCase(),
      ariaLabel: `Download ${name} as ${format.toUpperCase()}`,
      async onclick() {
        const { run, step } = document.body.dataset;
        const download = `${[run, name, step].filter(Boolean).join("-")}.${format}`;
        element("a", { href: await picture(format), download }).click();
      },
    });
  return element("span", { className: "save" }, button("svg"), button("png"));
}
