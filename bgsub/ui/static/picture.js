// Unpacks and draws the pictures that wire.py packs.

const NEWLINE = 10;

/** Gives `facts`, and `pictures`: for each name its decoded layers, to be drawn once and then released. */
export async function unpack(buffer) {
  const bytes = new Uint8Array(buffer);
  let offset = bytes.indexOf(NEWLINE) + 1;
  const facts = JSON.parse(new TextDecoder().decode(bytes.subarray(0, offset)));
  const layer = (size) => createImageBitmap(new Blob([bytes.subarray(offset, (offset += size))]));
  const pictures = facts.pictures.map(async ([name, sizes]) => [name, await Promise.all(sizes.map(layer))]);
  return { facts, pictures: Object.fromEntries(await Promise.all(pictures)) };
}

export function release(pictures) {
  for (const layer of Object.values(pictures).flat()) layer.close();
}

export function draw(canvas, [colours, alpha]) {
  if (canvas.width !== colours.width || canvas.height !== colours.height) {
    [canvas.width, canvas.height] = [colours.width, colours.height];
  }
  const context = canvas.getContext("2d");
  context.globalCompositeOperation = "copy";
  context.drawImage(colours, 0, 0);
  if (alpha) {
    context.globalCompositeOperation = "destination-in";
    context.drawImage(alpha, 0, 0);
  }
}

export function clear(canvas) {
  canvas.getContext("2d").clearRect(0, 0, canvas.width, canvas.height);
}
