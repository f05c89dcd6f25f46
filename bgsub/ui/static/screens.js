// The live pictures, the choice between them, and how fast they arrive.
import { byId, element, radios, setText } from "./dom.js";
import { draw } from "./picture.js";

const VIEWS = { camera: "Camera", overlay: "Overlay", mask: "Mask", cutout: "Cut-out", background: "Background" };
const FIRST_VIEW = "overlay";
const RATE_MILLISECONDS = 2000;

function showDelay({ usual, longest }) {
  setText(byId("delay"), Math.round(1000 * usual));
  byId("delay").title = `The longest of late: ${Math.round(1000 * longest)} ms`;
}

export class Screens {
  #canvases = {};
  #drawnAt = [];
  #view;
  #check;
  #want;

  /** Calls `want` with the width of each picture that is in sight, whenever that changes. */
  constructor(want) {
    this.#want = want;
    const sizes = new ResizeObserver(() => this.#ask());
    for (const [view, label] of Object.entries(VIEWS)) {
      const canvas = (this.#canvases[view] = element("canvas", { role: "img", ariaLabel: label }));
      const picture = element("div", { className: "picture" }, canvas, element("figcaption", {}, label));
      byId("screens").appendChild(element("figure", {}, picture)).dataset.view = view;
      sizes.observe(canvas);
    }
    const choices = [...Object.entries(VIEWS), ["all", "Side by side"]];
    this.#check = radios(byId("views"), choices, (view) => this.#choose(view));
    this.#choose(FIRST_VIEW);
  }

  /** The view that a snapshot or a recording takes. */
  get mainView() {
    return this.#view === "all" ? FIRST_VIEW : this.#view;
  }

  reveal(view) {
    if (this.#view !== "all") this.#choose(view);
  }

  single() {
    this.#choose(this.mainView);
  }

  draw(pictures) {
    for (const [view, layers] of Object.entries(pictures)) draw(this.#canvases[view], layers);
    this.#drawnAt.push(performance.now());
  }

  show(status) {
    const live = status?.state === "live";
    if (status?.aspect) byId("stage").style.setProperty("--aspect", status.aspect);
    byId("screens").classList.toggle("stale", !live);
    const rate = this.#rate();
    setText(byId("fps"), live ? rate.toFixed(rate < 5 ? 1 : 0) : "–");
    if (!live) setText(byId("delay"), "–");
    else if (status.delay) showDelay(status.delay);
    setText(byId("dropped"), status?.size ? status.dropped : "–");
  }

  #rate() {
    const times = (this.#drawnAt = this.#drawnAt.filter((time) => performance.now() - time < RATE_MILLISECONDS));
    return times.length > 1 ? (1000 * (times.length - 1)) / (times.at(-1) - times[0]) : 0;
  }

  #choose(view) {
    this.#view = view;
    this.#check(view);
    byId("screens").classList.toggle("all", view === "all");
    for (const figure of byId("screens").children) figure.hidden = view !== "all" && figure.dataset.view !== view;
  }

  #ask() {
    const inSight = Object.entries(this.#canvases).filter(([, canvas]) => canvas.clientWidth);
    const widths = inSight.map(([view, canvas]) => [view, Math.round(canvas.clientWidth * devicePixelRatio)]);
    this.#want(Object.fromEntries(widths));
  }
}
