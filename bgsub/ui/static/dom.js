// Small helpers for building the page. Text only ever goes in as text.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Rewriting the same text would lose a selection, and make a screen reader repeat it. */
export function setText(node, text) {
  if (node.textContent !== String(text)) node.textContent = text;
}

/** Each word is a box, or a line could break inside --option. */
export function setCommand(node, text) {
  if (node.textContent === text) return;
  node.replaceChildren(...text.split(/( )/).map((word) => (word === " " ? word : element("span", {}, word))));
}

/** Fills `group` with a radio button for each [value, label]. Returns the function that checks one. */
export function radios(group, choices, onChoose) {
  const name = `radios-${radios.count++}`;
  const inputs = new Map();
  for (const [value, label] of choices) {
    inputs.set(value, element("input", { type: "radio", name, value, onchange: () => onChoose(value) }));
    group.append(element("label", {}, inputs.get(value), label));
  }
  return (value) => (inputs.get(value).checked = true);
}
radios.count = 0;

/** Calls `onFile` with each file that is chosen in `input`, even the same one again. */
export function onFileChosen(input, onFile) {
  input.onchange = () => {
    if (input.files.length) onFile(input.files[0]);
    input.value = "";
  };
}

let toastTimer;

export function toast(text, failure = false) {
  const node = byId("toast");
  node.textContent = text;
  node.classList.toggle("failure", failure);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (node.textContent = ""), failure ? 8000 : 2500);
}

export function dropFailure() {
  if (byId("toast").classList.contains("failure")) toast("");
}

export async function copy(text, what) {
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(text);
  } else {
    // Plain HTTP from another machine has only the older way.
    const [area, focused] = [element("textarea", { value: text }), document.activeElement];
    byId("toast").append(area);
    area.select();
    document.execCommand("copy");
    focused.focus();
  }
  toast(`Copied ${what}.`);
}
