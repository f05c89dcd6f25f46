// Builds a panel of controls from the declarations that controls.py sends.
import { element, radios } from "./dom.js";

const MOST_SEGMENTS = 3;

const asNumber = (value) => (value === "inf" ? Infinity : value);
const nameOf = (control, choice) => control.names[choice] ?? String(choice);

function parsed(control, text) {
  const word = text.trim();
  if (/^(∞|inf(inity)?)$/i.test(word)) return "inf";
  // 0,5 is a half, but 1,000 could be either of two numbers, so the server is left to refuse it.
  const number = Number(word.replace(/,(?!\d{3}$)/, "."));
  const numeric = control.kinds.includes("int") || control.kinds.includes("float");
  return numeric && word && Number.isFinite(number) ? number : word;
}

// Each part takes the control and the function to call with a new value.
// It gives its node, and the function that shows a value.

function checkbox(control, set) {
  const node = element("input", { type: "checkbox", onchange: () => set(node.checked) });
  return { node, show: (value) => (node.checked = value) };
}

function segments(control, set) {
  const node = element("div", { className: "segments wide", role: "radiogroup", ariaLabel: control.label });
  return { node, show: radios(node, control.choices.map((each) => [each, nameOf(control, each)]), set) };
}

function menu(control, set) {
  const options = control.choices.map((choice) => new Option(nameOf(control, choice), choice));
  const node = element("select", { onchange: () => set(control.choices[node.selectedIndex]) }, ...options);
  return { node, show: (value) => (node.value = value) };
}

function box(control, set) {
  const node = element("input", { type: "text", autocomplete: "off", spellcheck: false });
  let typing = false;
  node.oninput = () => (typing = true);
  node.onblur = () => (typing = false);
  node.onchange = () => {
    typing = false;
    set(parsed(control, node.value));
  };
  function show(value) {
    const text = value === "inf" ? "∞" : String(value);
    if (!typing && node.value !== text) node.value = text;
  }
  return { node, show };
}

function slider({ label, span, stops }, set) {
  const [min, max, step] = span ?? [0, stops.length - 1, 1];
  const node = element("input", { type: "range", min, max, step, ariaLabel: label });
  node.oninput = () => set(span ? node.valueAsNumber : stops[node.value]);
  function show(value) {
    node.value = span ? value : stops.findLastIndex((stop) => asNumber(stop) <= asNumber(value));
    node.ariaValueText = value === "inf" ? "for ever" : value;
  }
  return { node, show };
}

/** A number that may also be a word, such as "auto": `number` gives the value to go back to. */
function wordSwitch(control, set, number) {
  const [word] = control.choices;
  const input = element("input", { type: "checkbox", onchange: () => set(input.checked ? word : number()) });
  const node = element("label", { className: "word" }, input, nameOf(control, word));
  return { node, show: (value) => (input.checked = value === word), isSwitch: true };
}

function partsOf(control, set) {
  if (control.kinds.includes("bool")) return [checkbox(control, set)];
  if (control.choices.length && control.kinds.length === 1) {
    return [(control.main && control.choices.length <= MOST_SEGMENTS ? segments : menu)(control, set)];
  }
  const parts = [box(control, set)];
  if (control.span || control.stops.length) parts.push(slider(control, set));
  const number = () => Number(parts.at(-1).node.value);
  return control.choices.length ? [wordSwitch(control, set, number), ...parts] : parts;
}

export class Panel {
  #fields = new Map();
  values = {};

  /** Calls `onChange(name, value)` as a control moves. */
  constructor(parent, controls, onChange) {
    const [main, more] = [0, 1].map(() => element("div", { className: "controls" }));
    for (const control of controls) {
      const parts = partsOf(control, (value) => {
        this.show({ [control.name]: value });
        onChange(control.name, value);
      });
      const id = `${parent.id}-${control.name}`;
      parts.find((part) => !part.isSwitch).node.id = id;
      const label = element("label", { htmlFor: id }, control.label);
      const node = element("fieldset", { className: "field", title: control.help }, label);
      node.append(...parts.map((part) => part.node));
      (control.main ? main : more).append(node);
      this.#fields.set(control.name, { node, parts, needs: control.needs });
    }
    main.append(element("details", {}, element("summary", {}, "More settings"), more));
    parent.append(main);
    this.show(Object.fromEntries(controls.map((control) => [control.name, control.default])));
  }

  show(values) {
    Object.assign(this.values, values);
    for (const [name, { node, parts, needs }] of this.#fields) {
      if (name in values) parts.forEach((part) => part.show(values[name]));
      node.disabled = needs !== null && this.values[needs[0]] !== needs[1];
    }
  }

  /** Shows the number that a word such as "auto" came to, and keeps the word. */
  showOutcome(name, number) {
    for (const part of this.#fields.get(name).parts) if (!part.isSwitch) part.show(number);
  }
}
