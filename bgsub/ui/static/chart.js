// A small line chart that fills its box.
import { element } from "./dom.js";

const MARGIN = { top: 22, right: 6, bottom: 18, left: 6 };
const MOST_DOTS = 30;
const ROUNDING = 1e-6; // a smaller change is drawn flat

export const short = (number) => number.toLocaleString("en", { maximumSignificantDigits: 4, notation: "compact" });

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function scale(values, start, end) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const varies = high - low > ROUNDING * Math.abs(high);
  return (value) => start + (end - start) * (varies ? (value - low) / (high - low) : 0.5);
}

function plot({ points, marked, xName, yName }, width, height) {
  const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
  const toX = scale(points.map(([x]) => x), left, right);
  const toY = scale(points.map(([, y]) => y), bottom - 6, top);
  const dot = ([x, y]) => {
    const looks = x === marked ? { r: 4.5, class: "marked" } : { r: points.length > MOST_DOTS ? 0 : 2.5 };
    return svg("circle", { cx: toX(x), cy: toY(y), ...looks }, svg("title", {}, `${x}: ${short(y)}`));
  };
  const text = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);
  return svg(
    "svg",
    { role: "img", "aria-label": `${yName} against ${xName}` },
    svg("path", { class: "axis", d: `M${left},${top - 4}V${bottom}H${right}` }),
    svg("polyline", { class: "curve", points: points.map(([x, y]) => [toX(x), toY(y)]).join(" ") }),
    ...points.map(dot),
    text(0, 9, "start", yName),
    text(left, height - 3, "start", points[0][0]),
    text(width / 2, height - 3, "middle", xName),
    text(right, height - 3, "end", points.at(-1)[0]),
  );
}

/** Gives the function that shows a curve, {points, marked, xName, yName}, or else a sentence. */
export function chartIn(box) {
  let content = "";
  function draw() {
    const isText = typeof content === "string";
    const [width, height] = [box.clientWidth, box.clientHeight];
    box.replaceChildren(isText ? element("p", { className: "hint" }, content) : plot(content, width, height));
  }
  new ResizeObserver(draw).observe(box);
  return (newContent) => {
    content = newContent;
    draw();
  };
}
