// Drawing, moving, naming and removing zones. A zone is {name, ignore, points}; see zones.py.
import { coalesced } from "./api.js";
import { byId, element } from "./dom.js";
import { trackPointer } from "./pointer.js";
import { drawZones, kindOf } from "./zone_canvas.js";

const REACH_PIXELS = 12;
const FEWEST_CORNERS = 3;

export class ZoneEditor {
  #canvas = byId("zone-canvas");
  #zones = [];
  #draft = null;
  #held = null; // the corner that is being moved
  #known; // the server's zones, as they were last shown
  #listed;
  #send;

  /** Calls `setZones` after each change, and `onDraw` when a new zone is begun. */
  constructor({ setZones, onDraw }) {
    this.#send = coalesced(() => {
      this.#known = null; // whether or not the server takes them, its next word counts
      return setZones(this.#zones);
    });
    for (const ignore of [false, true]) {
      byId(`add-${kindOf({ ignore })}`).onclick = () => {
        onDraw();
        this.#setDraft({ ignore, points: [] });
        this.#canvas.focus();
      };
    }
    byId("finish-zone").onclick = () => this.#finish();
    byId("cancel-zone").onclick = () => this.#setDraft(null);
    addEventListener("keydown", ({ key, target }) => {
      if (this.#draft && key === "Escape") this.#setDraft(null);
      if (this.#draft && key === "Enter" && target === this.#canvas) this.#finish();
    });
    trackPointer(this.#canvas, {
      press: (place) => (this.#draft ? this.#addCorner(place) : this.#grab(place)),
      move: (place) => this.#move(place),
      release: () => this.#drop(),
    });
    new ResizeObserver(() => this.#draw()).observe(this.#canvas);
  }

  show(zones) {
    const text = JSON.stringify(zones);
    if (text === this.#known || this.#send.busy || this.#held) return;
    [this.#known, this.#zones] = [text, structuredClone(zones)];
    this.#refresh();
  }

  #isNear(corner, [x, y]) {
    const { clientWidth, clientHeight } = this.#canvas;
    return Math.hypot((corner[0] - x) * clientWidth, (corner[1] - y) * clientHeight) < REACH_PIXELS;
  }

  /** A click on the first corner, or a second one on the last, closes the zone. */
  #addCorner(place) {
    const { points } = this.#draft;
    if (points.length && [points[0], points.at(-1)].some((end) => this.#isNear(end, place))) this.#finish();
    else this.#setDraft({ ...this.#draft, points: [...points, place] });
  }

  #finish() {
    if (this.#draft.points.length < FEWEST_CORNERS) return;
    const names = new Set(this.#zones.map((zone) => zone.name));
    let number = 1;
    while (names.has(`zone ${number}`)) number++;
    this.#zones.push({ name: `zone ${number}`, ...this.#draft });
    this.#setDraft(null);
    this.#send();
  }

  #grab(place) {
    this.#held = this.#zones.flatMap((zone) => zone.points).findLast((corner) => this.#isNear(corner, place));
  }

  #move(place) {
    if (this.#held) Object.assign(this.#held, place);
    if (this.#held || this.#draft) this.#draw(place);
  }

  #drop() {
    if (this.#held) this.#send();
    this.#held = null;
  }

  #setDraft(draft) {
    this.#draft = draft;
    this.#refresh();
  }

  #draw(pointer) {
    const draft = this.#draft && pointer ? { ...this.#draft, points: [...this.#draft.points, pointer] } : this.#draft;
    drawZones(this.#canvas, this.#zones, draft);
  }

  #refresh() {
    byId("zone-layer").hidden = !this.#draft && !this.#zones.length;
    byId("zone-layer").classList.toggle("drawing", Boolean(this.#draft));
    byId("zone-tools").hidden = !this.#draft;
    byId("actions").hidden = Boolean(this.#draft);
    byId("finish-zone").disabled = !(this.#draft?.points.length >= FEWEST_CORNERS);
    this.#draw();
    if (this.#listed === this.#outline()) return; // new rows would take the focus away
    this.#listed = this.#outline();
    byId("zones").replaceChildren(...this.#zones.map((zone, index) => this.#row(zone, index)));
  }

  #outline() {
    return JSON.stringify(this.#zones.map(({ name, ignore }) => [name, ignore]));
  }

  #row(zone, index) {
    const change = (values) => {
      Object.assign(this.#zones[index], values);
      this.#listed = this.#outline();
      this.#send();
    };
    const disabled = !zone.points.length; // a mask image
    const name = element("input", { type: "text", value: zone.name, ariaLabel: "Name of the zone", disabled });
    const kind = element("select", { ariaLabel: "Kind of zone", disabled }, new Option("Watch"), new Option("Ignore"));
    const remove = element("button", { ariaLabel: "Remove the zone", title: "Remove the zone" }, "×");
    kind.selectedIndex = Number(zone.ignore);
    name.onchange = () => change({ name: name.value.trim() });
    kind.onchange = () => change({ ignore: kind.value === "Ignore" });
    remove.onclick = () => {
      this.#zones.splice(index, 1);
      this.#refresh();
      this.#send();
      byId("add-watch").focus();
    };
    return element("li", {}, name, kind, remove);
  }
}
