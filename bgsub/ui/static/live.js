// The live tab: ties the feed, the controls and the buttons to the server's session.
import { coalesced, download, get, post, upload, url } from "./api.js";
import { startBackdrop } from "./backdrop.js";
import { Panel } from "./controls.js";
import { byId, copy, dropFailure, setCommand, setText, toast } from "./dom.js";
import { Feed } from "./feed.js";
import { showNotice } from "./notice.js";
import { showRecordings } from "./recordings.js";
import { Screens } from "./screens.js";
import { ZoneEditor } from "./zones.js";

const STATES = {
  idle: "Camera off",
  starting: "Starting",
  live: "Live",
  lost: "Source lost",
  ended: "Ended",
  gone: "Not connected",
};
const NEED_A_PICTURE = "#actions button, #add-watch, #add-ignore, #copy-settings";

let status = null;
let panel, screens, backdrop, zones;
let unsent = {};

const act = async (action, values) => show(await (await post(`/live/${action}`, values)).json());

const sendSettings = coalesced(async () => {
  const values = unsent;
  unsent = {};
  await act("settings", values);
});

function show(news) {
  if (news && status && news.serial < status.serial) return;
  if (news && status && news.captures > status.captures) toast("Captured the empty scene. Step back in.");
  if (news?.state === "live" && ["idle", "starting"].includes(status?.state)) dropFailure(); // of an earlier try
  status = news;
  const state = status?.state ?? "gone";
  setText(byId("state"), state === "live" && status.frozen ? "Live, frozen" : STATES[state]);
  byId("state").dataset.state = state;
  for (const button of document.querySelectorAll(NEED_A_PICTURE)) button.disabled = !["live", "lost"].includes(state);
  screens.show(status);
  showNotice(status, act);
  if (status) showSession();
}

function showSession() {
  setText(byId("source-name"), status.size ? `${status.name} · ${status.size.join("×")}` : "");
  setCommand(byId("live-command"), status.command);
  byId("freeze").ariaPressed = status.frozen;
  if (!sendSettings.busy) panel.show(status.settings);
  backdrop.show(status.backdrop);
  zones.show(status.zones);
  showRecordings(status.recordings);
}

function connectButtons() {
  const recording = () => status.recordings.at(-1)?.running;
  byId("capture").onclick = () => act("capture", { on: true });
  byId("freeze").onclick = () => act("freeze", { on: !status.frozen });
  byId("reset").onclick = () => act("reset").then(() => toast("Learning the scene again."));
  byId("snapshot").onclick = () => download("/live/snapshot", { view: screens.mainView });
  byId("record").onclick = () => act("record", recording() ? {} : { view: screens.mainView });
  byId("save-model").onclick = () => download("/live/model");
  byId("copy-live-command").onclick = () => copy(byId("live-command").textContent, "the command");
  byId("copy-settings").onclick = () => copy(status.settingsFile, "the settings; save them as a .toml file");
  byId("copy-cutout-url").onclick = () => copy(url("/cutout"), "the cut-out's URL; add it as a browser source");
}

export async function startLive() {
  panel = new Panel(byId("live-controls"), await (await get("/live/controls")).json(), (name, value) => {
    unsent[name] = value;
    sendSettings();
  });
  backdrop = startBackdrop({
    setOption: (option) => act("backdrop", { option }),
    setImage: async (file) => show(await (await upload("/live/backdrop-image", file)).json()),
    onChange: () => screens.reveal("cutout"),
  });
  zones = new ZoneEditor({ setZones: (drawn) => act("zones", { zones: drawn }), onDraw: () => screens.single() });
  const feed = new Feed({ onFrame: (pictures) => screens.draw(pictures), onStatus: show });
  screens = new Screens((views) => feed.want(views));
  connectButtons();
}
