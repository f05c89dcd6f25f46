// Starts both tabs, switches between them, and shows any failure.
import { byId, toast } from "./dom.js";
import { startLive } from "./live.js";
import { startWorkbench } from "./workbench.js";

const TABS = ["live", "workbench"];

addEventListener("error", (event) => event.error && toast(event.error.message, true));
addEventListener("unhandledrejection", (event) => toast(event.reason.message, true));

function open(chosen) {
  for (const name of TABS) {
    byId(name).hidden = name !== chosen;
    Object.assign(byId(`${name}-tab`), { ariaSelected: name === chosen, tabIndex: name === chosen ? 0 : -1 });
  }
}

function choose(name) {
  history.replaceState(null, "", `#${name}`);
  open(name);
}

for (const [place, name] of TABS.entries()) {
  byId(`${name}-tab`).onclick = () => choose(name);
  byId(`${name}-tab`).onkeydown = ({ key }) => {
    if (key !== "ArrowLeft" && key !== "ArrowRight") return;
    choose(TABS[1 - place]);
    byId(`${TABS[1 - place]}-tab`).focus();
  };
}

await Promise.all([startLive(), startWorkbench(() => choose("workbench"))]);
open(TABS.find((name) => `#${name}` === location.hash) ?? document.body.dataset.tab);
