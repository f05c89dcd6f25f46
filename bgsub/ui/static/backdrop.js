// The choice of what stands behind the cut-out.
import { coalesced } from "./api.js";
import { byId, onFileChosen, radios, setText } from "./dom.js";

const KINDS = { transparent: "None", blur: "Blur", colour: "Colour", image: "Image" };

export function startBackdrop({ setOption, setImage, onChange }) {
  const [colour, chooser] = [byId("backdrop-colour"), byId("backdrop-file")];
  let chosen, known;

  const send = coalesced(async () => {
    await setOption({ transparent: null, blur: "blur", colour: colour.value, image: "image" }[chosen]);
    onChange();
  });

  function showKind(kind) {
    check((chosen = kind));
    byId("colour-field").hidden = kind !== "colour";
    byId("image-field").hidden = kind !== "image";
  }

  const check = radios(byId("backdrops"), Object.entries(KINDS), (kind) => {
    showKind(kind);
    send();
  });
  colour.oninput = send;
  byId("choose-backdrop").onclick = () => chooser.click();
  onFileChosen(chooser, (file) => setImage(file).then(onChange));

  return {
    /** Follows only changes, so that "Image" can stay chosen while the user looks for one. */
    show({ kind, option }) {
      setText(byId("backdrop-name"), kind === "image" ? option : "No image yet");
      if (send.busy || known === `${kind} ${option}`) return;
      known = `${kind} ${option}`;
      showKind(kind);
      if (/^#[0-9a-f]{6}$/i.test(option)) colour.value = option;
    },
  };
}
