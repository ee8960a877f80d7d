// Strings become text nodes here, never markup.

/**
 * @param {string} tag
 * @param {Partial<HTMLElement>} properties
 * @param {...(Node | string)} children
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @type {(id: string) => HTMLElement} */
export const part = (id) => /** @type {HTMLElement} */ (document.querySelector(`#${id}`));

/** @type {(id: string) => HTMLInputElement} */
export const field = (id) => /** @type {HTMLInputElement} */ (part(id));

/**
 * Adds to a list of passing notes, which holds the newest few.
 * @param {HTMLElement} list
 * @param {HTMLElement} note
 * @param {number} seconds
 * @param {number} most
 */
export function post(list, note, seconds, most) {
  note.classList.add("passing");
  list.append(note);
  for (const old of [...list.querySelectorAll(".passing")].slice(0, -most)) old.remove();
  setTimeout(() => note.remove(), 1000 * seconds);
}
