// Pointing at a picture with a mouse, a finger or the keyboard. Places are shares of its width and height.
import { element } from "./dom.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const STEP = 0.02;
const LONG_STEP = 0.1;

const inside = (share) => Number(Math.min(Math.max(share, 0), 1).toFixed(4));

/** Calls `press(place)`, `move(place, pressed)` and `release()`. Space is the keyboard's button. */
export function trackPointer(surface, { press, move, release }) {
  const crosshair = element("span", { className: "crosshair" });
  let [pressed, aim] = [false, [0.5, 0.5]];

  function placeOf({ clientX, clientY }) {
    const { left, top, width, height } = surface.getBoundingClientRect();
    return [inside((clientX - left) / width), inside((clientY - top) / height)];
  }
  function down(place) {
    pressed = true;
    press(place);
  }
  function up() {
    if (pressed) release();
    pressed = false;
  }
  function aimAt(place) {
    aim = place;
    Object.assign(crosshair.style, { left: `${100 * aim[0]}%`, top: `${100 * aim[1]}%` });
  }

  surface.onpointerdown = (event) => {
    if (event.button || !event.isPrimary) return;
    crosshair.classList.add("idle");
    surface.setPointerCapture(event.pointerId);
    down(placeOf(event));
  };
  surface.onpointermove = (event) => event.isPrimary && move(placeOf(event), pressed);
  surface.onpointerup = surface.onpointercancel = surface.onblur = up;
  surface.onkeyup = ({ key }) => key === " " && up();
  surface.onkeydown = (event) => {
    if (event.key in ARROWS) {
      aimAt(aim.map((share, axis) => inside(share + ARROWS[event.key][axis] * (event.shiftKey ? LONG_STEP : STEP))));
      move(aim, pressed);
    } else if (event.key !== " ") return;
    else if (!pressed) down(aim);
    crosshair.classList.remove("idle");
    event.preventDefault();
  };
  surface.after(crosshair);
  aimAt(aim);
}
