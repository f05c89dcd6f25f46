// What a segmentation found: its classes, the curves and the iteration log.
import { chartIn, short } from "./chart.js";
import { byId, element } from "./dom.js";

const showKCurve = chartIn(byId("k-curve"));
const showConvergence = chartIn(byId("convergence"));

const objectiveOf = ({ settings }) => (settings.method === "gmm" ? "Log-likelihood" : "Cost");

function classRow({ label, colour, share }, saveClass) {
  const swatch = element("span", { className: "swatch" });
  const percent = `${(100 * share).toFixed(1)}%`;
  const bar = element("span", { className: "share" }, percent);
  swatch.style.background = colour;
  bar.style.setProperty("--share", percent);
  const title = `Save class ${label} as a cut-out`;
  const save = element("button", { className: "small", title, ariaLabel: title }, "Save");
  save.onclick = () => saveClass(label);
  return element("li", { title: `Class ${label}` }, swatch, colour, bar, save);
}

function kCurve(curve, k) {
  if (!curve) return "A curve shows here when Suggest compares values of K. With seeds it does not.";
  const points = curve.ks.map((each, index) => [each, curve.scores[index]]).filter(([, score]) => score !== null);
  const yName = curve.criterion === "auto" ? "Unexplained variance" : `Score by ${curve.criterion}`;
  return points.length ? { points, marked: k, xName: `K: ${curve.best} suggested`, yName } : "No K has a score.";
}

function convergence(summary) {
  const points = summary.history.map((value, index) => [index + 1, value]);
  if (!points.length) return "The classes needed no iteration.";
  return { points, xName: "iteration", yName: `${objectiveOf(summary)}: ${short(summary.history.at(-1))}` };
}

function log({ history, converged, sweeps, seconds }) {
  const numbered = (word, index) => `${word} ${String(index + 1).padEnd(3)}`;
  return [
    ...history.map((value, index) => `${numbered("step", index)} ${value.toPrecision(7)}`),
    converged ? "converged" : "stopped at the limit",
    ...sweeps.map(({ changed }, index) => `${numbered("ICM ", index)} ${changed.toLocaleString("en")} px changed`),
    `done in ${Math.round(1000 * seconds)} ms`,
  ].join("\n");
}

/** `curve` may be older than `summary`, since it still holds when only K has changed. */
export function showFindings(summary, curve, saveClass) {
  byId("classes").replaceChildren(...summary.classes.map((each) => classRow(each, saveClass)));
  showKCurve(kCurve(curve, summary.k));
  showConvergence(convergence(summary));
  byId("log").textContent = log(summary);
  byId("log").scrollTop = byId("log").scrollHeight;
}
