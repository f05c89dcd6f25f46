// Starts both tabs, switches between them, and shows any failure.
import { Refusal } from "./api.js";
import { byId, toast } from "./dom.js";
import { startLive } from "./live.js";
import { startWorkbench } from "./workbench.js";

const TABS = ["live", "workbench"];

function showFailure(event) {
  const failure = event.error ?? event.reason;
  if (failure) toast(failure.message, true);
  if (failure instanceof Refusal) event.preventDefault();
}
addEventListener("error", showFailure);
addEventListener("unhandledrejection", showFailure);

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

await startWorkbench(() => choose("workbench"));
await startLive(); // last, so that its first notice finds the tab open, and can take the focus
open(TABS.find((name) => `#${name}` === location.hash) ?? document.body.dataset.tab);
