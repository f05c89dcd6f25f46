// The bare cut-out, for a browser source in OBS.
import { Feed } from "./feed.js";
import { clear, draw } from "./picture.js";

const canvas = document.querySelector("canvas");
const feed = new Feed({
  onFrame: (pictures) => draw(canvas, pictures.cutout),
  onStatus: (status) => (status ? canvas.style.setProperty("--aspect", status.aspect) : clear(canvas)),
});
const ask = () => feed.want({ cutout: Math.round(innerWidth * devicePixelRatio) });
addEventListener("resize", ask);
ask();
