// What is said over the live picture: that the source is lost, the offer to capture, the countdown.
import { byId, element, setText } from "./dom.js";

/** Its kind, title and text, and its buttons as [label, action, values]. */
function noticeOf(status) {
  if (!status) {
    const text = "bgsub has stopped or cannot be reached. If you started it again, open the new address that it printed.";
    return ["gone", "Not connected", text];
  }
  switch (status.state) {
    case "idle":
      return ["idle", "The camera is off", "For another source, run bgsub live SOURCE.", ["Start the camera", "start"]];
    case "starting":
      return ["starting", "Starting…", "The very first start takes some seconds longer."];
    case "lost":
      return ["lost", "The source is lost", `Connecting to ${status.name} again. The model is kept.`];
    case "ended":
      return ["ended", "The source has ended", status.failure ?? ""];
  }
  const dismissal = ["capture", { on: false }];
  if (status.countdown !== null) {
    return ["countdown", Math.ceil(status.countdown) || 1, "Step out of the picture.", ["Cancel", ...dismissal]];
  }
  if (status.offersCapture) {
    const text = "Whoever sits here now counts as background. Step out for a moment to fix that.";
    const start = ["Start the countdown", "capture", { on: true }];
    return ["offer", "Capture the empty scene first", text, start, ["Skip", ...dismissal]];
  }
  return [];
}

export function showNotice(status, act) {
  const [kind = "", title = "", text = "", ...buttons] = noticeOf(status);
  const notice = byId("notice");
  notice.hidden = !kind;
  setText(notice.querySelector("h2"), title);
  setText(notice.querySelector("p"), text);
  if (notice.dataset.kind === kind) return;
  notice.dataset.kind = kind;
  const nodes = buttons.map(([label, ...request]) => element("button", { onclick: () => act(...request) }, label));
  if (kind !== "countdown") nodes[0]?.classList.add("primary");
  notice.querySelector(".bar").replaceChildren(...nodes);
  if (document.activeElement === document.body) nodes[0]?.focus();
}
