// Unpacks and draws the pictures that packets.py packs.

const NEWLINE = 10;

/** Gives `facts`, and `pictures` by name, which are to be drawn once and then released. */
export async function unpack(buffer) {
  const bytes = new Uint8Array(buffer);
  let offset = bytes.indexOf(NEWLINE) + 1;
  const facts = JSON.parse(new TextDecoder().decode(bytes.subarray(0, offset)));
  const layer = (length) => createImageBitmap(new Blob([bytes.subarray(offset, (offset += length))]));
  const decode = async (each) => [each.name, { ...each, layers: await Promise.all(each.lengths.map(layer)) }];
  return { facts, pictures: Object.fromEntries(await Promise.all(facts.pictures.map(decode))) };
}

export function release(pictures) {
  for (const { layers } of Object.values(pictures)) layers.forEach((layer) => layer.close());
}

export function draw(canvas, { size, corner, layers: [colours, alpha] }) {
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const context = canvas.getContext("2d");
  if (alpha) {
    clear(canvas);
    context.globalCompositeOperation = "source-over";
    context.drawImage(alpha, ...corner);
  }
  context.globalCompositeOperation = alpha ? "source-atop" : "copy";
  context.drawImage(colours, ...corner);
}

export function clear(canvas) {
  canvas.getContext("2d").clearRect(0, 0, canvas.width, canvas.height);
}
