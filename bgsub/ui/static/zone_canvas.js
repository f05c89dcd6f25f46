// Draws the zones over the live picture.

const COLOURS = { watch: "#38bdf8", ignore: "#fb7185" };
const FILLS = { watch: "#38bdf818", ignore: "#fb718540" };
const HANDLE_RADIUS = 4.5;

export const kindOf = (zone) => (zone.ignore ? "ignore" : "watch");

function label(context, text, corners, colour) {
  const [x, y] = corners.reduce((best, corner) => (corner[0] + corner[1] < best[0] + best[1] ? corner : best));
  const width = context.measureText(text).width + 12;
  const left = Math.max(Math.min(x + 8, context.canvas.clientWidth - width), 0);
  const top = Math.max(Math.min(y + 8, context.canvas.clientHeight - 20), 0);
  context.fillStyle = colour;
  context.fillRect(left, top, width, 20);
  context.fillStyle = "#0e1116";
  context.fillText(text, left + 6, top + 14);
}

function drawZone(context, zone, corners, open) {
  context.beginPath();
  for (const [x, y] of corners) context.lineTo(x, y);
  if (!open) context.closePath();
  context.setLineDash(open ? [6, 4] : []);
  Object.assign(context, { strokeStyle: COLOURS[kindOf(zone)], fillStyle: FILLS[kindOf(zone)], lineWidth: 2 });
  context.fill("evenodd");
  context.stroke();
  context.setLineDash([]);
  context.fillStyle = "#fff";
  for (const [x, y] of corners) {
    context.beginPath();
    context.arc(x, y, HANDLE_RADIUS, 0, 2 * Math.PI);
    context.fill();
    context.stroke();
  }
  if (!open) label(context, zone.name, corners, COLOURS[kindOf(zone)]);
}

/** `draft` is the zone that is being drawn, if any. */
export function drawZones(canvas, zones, draft) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "600 12px system-ui, sans-serif";
  for (const zone of [...zones, draft].filter((each) => each?.points.length)) {
    const corners = zone.points.map(([x, y]) => [x * width, y * height]);
    drawZone(context, zone, corners, zone === draft);
  }
}
