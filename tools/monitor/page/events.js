// The event stream. Players' events come in floods, so they are kept apart from the rest and cannot
// push the death of a process off the page.
import { processName } from "./colours.js";
import { byId, holdsSelection, make } from "./dom.js";
import { clock } from "./format.js";

/** @typedef {import("./types").ClusterEvent} ClusterEvent */

const KEPT = 150;
const ROUTINE = /^(handover|login|logout|resume)/;
const WORRYING = /lost|lapsed|expired|died|damaged|refused|away/;
const PROCESS_ID = /^[0-9a-f]{12}$/;

const routine = /** @type {HTMLInputElement} */ (byId("routine"));
/** @type {ClusterEvent[]} Newest first. */
let kept = [];

/** @param {ClusterEvent} event */
function eventItem({ time_ms: time, kind, process, fields }) {
  const details = Object.entries(fields).map(([name, value]) => {
    const shown =
      PROCESS_ID.test(value) && name !== "name" ? processName(value) : make("bdi", "", value);
    return make("span", "field", make("span", "dim", `${name} `), shown);
  });
  return make(
    "li",
    "",
    make("time", "dim", clock(time)),
    make("b", WORRYING.test(kind) ? "warn" : "", kind.replace(/_/g, " ")),
    process ? processName(process) : make("span", ""),
    make("span", "fields", ...details),
  );
}

function draw() {
  const list = byId("events");
  if (holdsSelection(list)) return;
  const items = kept.filter(({ kind }) => routine.checked || !ROUTINE.test(kind)).map(eventItem);
  list.replaceChildren(...(items.length ? items : [make("li", "dim", "Nothing lately")]));
}

/** @param {ClusterEvent[]} latest */
export function showEvents(latest) {
  const fresh = new Set(latest.map(({ id }) => id));
  const counts = [0, 0];
  kept = [...latest, ...kept.filter(({ id }) => !fresh.has(id))]
    .sort((a, b) => b.time_ms - a.time_ms)
    .filter(({ kind }) => counts[Number(ROUTINE.test(kind))]++ < KEPT);
  draw();
}

routine.onchange = draw;
