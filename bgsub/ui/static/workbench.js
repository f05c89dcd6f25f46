// The workbench tab: an image, and its segmentation, which follows the controls.
import { coalesced, download, get, post, upload, uploadLimit } from "./api.js";
import { Panel } from "./controls.js";
import { byId, copy, onFileChosen, radios, setCommand } from "./dom.js";
import { showFindings } from "./findings.js";
import { clear, draw, release, unpack } from "./picture.js";
import { Seeds } from "./seeds.js";

const KINDS = { output: "Mean colours", palette: "Palette", boundaries: "Borders", region_boundaries: "Regions" };
// Where the whole of a large image takes longer, a preview follows the controls until they rest.
const PROMPT_SECONDS = 0.2;
const REST_MILLISECONDS = 150;
const TINY_SIDE = 128;

let image = null;
let kind = "output";
let suggestion = null;
let edits = 0;
let previewing = false;
let panel, seeds, restTimer;

const question = () => ({ key: image.key, settings: { ...panel.values }, strokes: seeds.strokes, kind });
const save = (values) => download("/workbench/save", { ...question(), ...values });

/** While `following`, the answer is shown even if the controls have moved on, so that the picture follows a drag. */
async function segment(preview, following) {
  const [asked, edit] = [question(), edits];
  const wanted = () => asked.key === image.key && (following || edit === edits);
  try {
    const answer = await unpack(await (await post("/workbench/segment", { ...asked, preview })).arrayBuffer());
    if (wanted()) showResult(answer, asked, preview);
    release(answer.pictures);
  } catch (error) {
    if (wanted()) showProblem(error.message);
  }
  if (edit !== edits) return;
  byId("pair").ariaBusy = false;
  if (preview) restTimer = setTimeout(refine, REST_MILLISECONDS);
}

const follow = coalesced(() => segment(previewing, true));
const refine = coalesced(() => segment(false, false));

function update() {
  if (!image) return;
  edits++;
  clearTimeout(restTimer);
  byId("pair").ariaBusy = true;
  follow();
}

function showProblem(text) {
  Object.assign(byId("problem"), { textContent: text, hidden: !text });
  byId("pair").classList.toggle("outdated", Boolean(text));
}

function showResult({ facts, pictures }, asked, preview) {
  if (!preview) previewing = image.large && facts.seconds > PROMPT_SECONDS;
  showProblem("");
  draw(byId("result"), pictures.result);
  byId("result-caption").textContent = `${facts.k} class${facts.k > 1 ? "es" : ""}${preview ? ", preview" : ""}`;
  setCommand(byId("workbench-command"), facts.command);
  if (panel.values.k === "auto") panel.showOutcome("k", facts.k);
  const scope = JSON.stringify({ ...asked, kind: null, settings: { ...asked.settings, k: null } });
  if (facts.k_curve) suggestion = { scope, curve: facts.k_curve };
  showFindings(facts, suggestion?.scope === scope && suggestion.curve, (label) => save({ kind: "cutout", label }));
}

async function showImage(response) {
  const { facts, pictures } = await unpack(await response.arrayBuffer());
  if (!facts.key) return;
  [image, previewing] = [facts, facts.large];
  const [width, height] = image.size;
  byId("workbench").classList.remove("empty");
  byId("image-name").textContent = `${image.name} · ${width}×${height}`;
  byId("pair").style.setProperty("--aspect", width / height);
  byId("pair").classList.toggle("tiny", Math.max(width, height) <= TINY_SIDE);
  draw(byId("original"), pictures.original);
  release(pictures);
  clear(byId("result"));
  byId("result-caption").textContent = "Result";
  seeds.reset(width / height);
  update();
}

function acceptFiles(reveal) {
  async function open(file) {
    reveal();
    byId("workbench").classList.add("opening");
    const response = upload("/workbench/open", file).finally(() => byId("workbench").classList.remove("opening"));
    await showImage(await response);
  }
  for (const button of document.querySelectorAll(".open-image")) button.onclick = () => byId("image-file").click();
  onFileChosen(byId("image-file"), open);
  document.ondragover = document.ondragleave = document.ondrop = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", event.type === "dragover");
    if (event.type === "drop") open(event.dataTransfer.files[0]);
  };
  document.onpaste = ({ clipboardData }) => clipboardData.files.length && open(clipboardData.files[0]);
}

/** `reveal` brings this tab to the front. */
export async function startWorkbench(reveal) {
  byId("workbench").classList.add("empty");
  byId("upload-limit").textContent = uploadLimit / 1e6;
  panel = new Panel(byId("workbench-controls"), await (await get("/workbench/controls")).json(), update);
  seeds = new Seeds(update);
  radios(byId("kinds"), Object.entries(KINDS), (chosen) => {
    [kind, previewing] = [chosen, image.large]; // another kind may take much longer
    update();
  })(kind);
  byId("save-png").onclick = () => save({});
  byId("save-labels").onclick = () => save({ kind: "labels" });
  byId("save-seeds").onclick = () => save({ kind: "seeds" });
  byId("copy-workbench-command").onclick = () => copy(byId("workbench-command").textContent, "the command");
  acceptFiles(reveal);
  await showImage(await get("/workbench/newest"));
}
