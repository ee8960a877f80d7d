// Elements are made here and nowhere else. Strings become text nodes, never markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @type {EventTarget | null} */
let pressed = null;
addEventListener("pointerdown", (event) => (pressed = event.button === 0 ? event.target : null));
for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => (pressed = null));

/**
 * Whether redrawing an element would lose a click that has begun in it, or selected text.
 * @param {HTMLElement} element
 */
export function isInUse(element) {
  if (pressed instanceof Node && element.contains(pressed)) return true;
  const selection = getSelection();
  return selection !== null && !selection.isCollapsed && element.contains(selection.anchorNode);
}

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 */
function makeShape(tag, attributes) {
  const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  return shape;
}

/**
 * A small chart from zero, with the newest point at the right edge and gaps where nothing is known.
 * @param {import("./types").Series} series
 * @param {number} slots How many points would fill it.
 * @param {string} colour
 * @param {number} top The value at the top edge, unless a point is higher.
 */
export function sparkline(series, slots, colour, top = 0) {
  const highest = Math.max(top, 1e-9, ...series.map((value) => value || 0));
  let line = "";
  let area = "";
  series.forEach((value, i) => {
    if (value === null) return;
    const x = slots - series.length + i;
    const point = `${x} ${(100 - (value / highest) * 92).toFixed(1)}`;
    const starts = typeof series[i - 1] !== "number";
    line += `${starts ? "M" : "L"}${point}`;
    area += `${starts ? `M${x} 100` : ""}L${point}`;
    if (typeof series[i + 1] !== "number") area += "V100Z";
  });
  const viewBox = `0 0 ${slots - 1} 100`;
  const chart = makeShape("svg", { viewBox, preserveAspectRatio: "none", class: "spark" });
  chart.append(
    makeShape("path", { d: area, fill: colour, opacity: "0.16" }),
    makeShape("path", { d: line, stroke: colour, fill: "none" }),
  );
  return chart;
}
