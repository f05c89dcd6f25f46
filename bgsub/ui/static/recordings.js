// The record button's clock, and the list of finished recordings.
import { url } from "./api.js";
import { byId, element, setText, toast } from "./dom.js";

let listed = null;

const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

function row({ name, saved, failure, seconds, skipped }, number) {
  if (!saved) return element("li", { className: "hint" }, failure ?? `${name}: no frame came`);
  const facts = clock(seconds) + (skipped ? `, ${skipped} frames skipped` : "");
  const link = element("a", { href: url(`/live/recordings/${number}`), download: name }, name);
  return element("li", {}, link, element("span", { className: "hint" }, facts));
}

export function showRecordings(recordings) {
  const running = recordings.find((recording) => recording.running);
  setText(byId("record"), running ? `Stop ${clock(running.seconds)}` : "Record");
  byId("record").classList.toggle("running", Boolean(running));
  const finished = recordings.filter((recording) => !recording.running);
  if (finished.length === listed) return;
  const last = finished.at(-1);
  if (listed !== null && (last?.saved || last?.failure)) toast(last.failure ?? `Saved ${last.name}`, !last.saved);
  listed = finished.length;
  byId("recordings").hidden = !listed;
  byId("recordings").querySelector("ul").replaceChildren(...finished.map(row).reverse());
}
