// The controls that each stand for one setting, and the extra features.

import { byId, setOptions, setText, setValue } from "./dom.js";
import { counted, whole } from "./format.js";
import { items, newGesture } from "./session.js";

const ACTIVATIONS = {
  logistic: "Logistic",
  tanh: "Tanh",
  relu: "ReLU",
  leaky_relu: "Leaky ReLU",
  silu: "SiLU",
  linear: "Linear",
};
const OWN = "own"; // stands for any formula
const FIRST_FORMULA = "z + sin(z)^2";
const RATES = [0.0001, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 100, 1000];
const BATCHES = [1, 2, 4, 8, 16, 32, 64, 128, 256];
const DECAYS = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1];
const SUGGESTED = [
  "noise",
  "test",
  "features",
  "layers",
  "skip",
  "activation",
  "loss",
  "seed",
  "optimizer",
  "rate",
  "batch",
  "decay",
  "speed",
];

const plain = (values) => values.map((value) => [value, value]);
const speedLabel = (speed) => (speed === "full" ? "Full speed" : `${counted(Number(speed), "epoch")}/s`);

// A name from the list, or a formula in the box under it.
function setUpActivation(session) {
  const list = byId("activation");
  const box = byId("own-activation");
  box.title = session.catalog.formulaHelp;
  box.maxLength = session.catalog.limits.formula;
  let inForce = null;
  let lastFormula = FIRST_FORMULA;
  list.oninput = () => session.change({ activation: list.value === OWN ? lastFormula : list.value });
  box.onchange = () => session.change({ activation: box.value.trim() });
  session.on("scene", ({ settings: { activation } }) => {
    const isOwn = !session.catalog.activations.includes(activation);
    list.value = isOwn ? OWN : activation;
    byId("own-field").hidden = !isOwn;
    if (isOwn) lastFormula = activation;
    // A formula that was refused stays for as long as it is being mended.
    if (activation !== inForce || document.activeElement !== box) box.value = activation;
    inForce = activation;
  });
  box.onblur = () => (box.value = session.setting("activation"));
}

export function setUpSettings(session) {
  const { activations, speeds } = session.catalog;
  setOptions(byId("activation"), [...activations.map((name) => [name, ACTIVATIONS[name] ?? name]), [OWN, "Your own…"]]);
  setOptions(
    byId("speed"),
    speeds.map((speed) => [speed, speedLabel(speed)]),
  );
  setOptions(byId("rate"), [["auto", "Automatic"], ...plain(RATES)]);
  setOptions(byId("batch"), [["all", "All rows"], ...plain(BATCHES)]);
  setOptions(byId("decay"), [["0", "None"], ...plain(DECAYS)]);

  const controls = [...document.querySelectorAll("[data-setting]")];
  for (const control of controls) {
    let gesture = null; // one for each drag of a slider
    control.onchange = () => (gesture = null);
    control.oninput = () => {
      gesture ??= newGesture();
      session.change({ [control.dataset.setting]: control.value }, { gesture });
    };
  }
  byId("defaults").onclick = () => session.change(Object.fromEntries(SUGGESTED.map((name) => [name, null])));
  byId("skip").onclick = () => session.update(({ skip }) => ({ skip: skip === "yes" ? "no" : "yes" }));
  setUpActivation(session);

  const chips = [...document.querySelectorAll("[data-feature]")];
  for (const chip of chips) {
    const { feature } = chip.dataset;
    const toggled = (names) =>
      names.includes(feature) ? names.filter((name) => name !== feature) : [...names, feature];
    chip.onclick = () => session.update(({ features }) => ({ features: toggled(items(features)) }));
  }

  session.on("scene", (scene) => {
    const { settings, rows } = scene;
    for (const control of controls) {
      const name = control.dataset.setting;
      if (name !== "across" && name !== "up")
        setValue(control, control.type === "range" ? session.setting(name) : settings[name]);
    }
    for (const chip of chips) chip.ariaPressed = items(settings.features).includes(chip.dataset.feature);
    byId("skip").ariaPressed = scene.skip;
    const levenberg = settings.optimizer === "lm";
    byId("loss").disabled = levenberg || !scene.classes.length;
    byId("batch").disabled = levenberg;
    byId("rate").disabled = levenberg || settings.optimizer === "rprop";
    if (byId("rate").disabled) byId("rate").value = "auto";
    setText(byId("noise-value"), Number(settings.noise).toFixed(2));
    setText(byId("test-value"), `${Math.round(100 * settings.test)}%`);
    const tested = rows.test
      ? ` and ${whole(rows.test)} to test.`
      : Number(settings.test)
        ? ", too few for a test."
        : ".";
    const seen = rows.seen ? ` The net has already trained on ${whole(rows.seen)} of those.` : "";
    setText(byId("rows"), `${counted(rows.training, "row")} to train on${tested}${seen}`);
  });

  session.on("frame", ({ rate }) => {
    const automatic = session.scene.settings.rate === "auto" ? `Auto: ${rate ?? "…"}` : "Automatic";
    setText(byId("rate").options[0], byId("rate").disabled ? "Needs none" : automatic);
  });
}
