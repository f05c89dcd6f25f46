// Painting seeds on the original. A stroke is [paint, width, points]; see strokes.py.
import { byId, radios } from "./dom.js";
import { clear } from "./picture.js";
import { trackPointer } from "./pointer.js";

const PAINTS = ["#ff5c7a", "#38bdf8", "#fde047", "#4ade80", "#c084fc", "#fb923c"];
const ERASER = 0;
const CANVAS_SIDE = 1200;

export class Seeds {
  strokes = [];
  #paint = 1;
  #canvas = byId("paint");

  /** Calls `onChange` when a stroke ends, or is taken back. */
  constructor(onChange) {
    const choices = [...PAINTS.map((_, index) => [index + 1, String(index + 1)]), [ERASER, "Erase"]];
    radios(byId("paints"), choices, (paint) => (this.#paint = paint))(this.#paint);
    PAINTS.forEach((colour, index) => byId("paints").children[index].style.setProperty("--paint", colour));
    trackPointer(this.#canvas, {
      press: (place) => this.#keep([...this.strokes, [this.#paint, byId("brush").valueAsNumber, [place]]]),
      move: (place, pressed) => pressed && this.#extend(place),
      release: onChange,
    });
    for (const [id, end] of [["undo-seeds", -1], ["clear-seeds", 0]]) {
      byId(id).onclick = () => {
        this.#keep(this.strokes.slice(0, end));
        onChange();
      };
    }
  }

  /** Starts afresh, on a picture of that shape. */
  reset(aspect) {
    this.#canvas.width = Math.ceil(CANVAS_SIDE * Math.min(aspect, 1));
    this.#canvas.height = Math.ceil(CANVAS_SIDE / Math.max(aspect, 1));
    this.#keep([]);
  }

  #extend(place) {
    const [paint, width, points] = this.strokes.at(-1);
    points.push(place);
    this.#draw([paint, width, points.slice(-2)]);
  }

  #keep(strokes) {
    this.strokes = strokes;
    byId("undo-seeds").disabled = byId("clear-seeds").disabled = byId("save-seeds").hidden = !strokes.length;
    clear(this.#canvas);
    strokes.forEach((stroke) => this.#draw(stroke));
  }

  #draw([paint, width, points]) {
    const context = Object.assign(this.#canvas.getContext("2d"), {
      globalCompositeOperation: paint === ERASER ? "destination-out" : "source-over",
      strokeStyle: PAINTS[paint - 1] ?? "black",
      lineWidth: width * CANVAS_SIDE,
      lineCap: "round",
      lineJoin: "round",
    });
    const pixels = points.map(([x, y]) => [x * this.#canvas.width, y * this.#canvas.height]);
    context.beginPath();
    context.moveTo(pixels[0][0] + 0.1, pixels[0][1]); // a line of no length is not drawn
    for (const [x, y] of pixels) context.lineTo(x, y);
    context.stroke();
  }
}
