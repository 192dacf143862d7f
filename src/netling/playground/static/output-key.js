// Around the output: the choice of axes, the legend, and what a click does.

import { levelColor } from "./colors.js";
import { byId, make, setOptions, setText } from "./dom.js";
import { items } from "./session.js";

const TARGET = "target";
const dot = (color, kind = "") => make("i", { className: `dot ${kind}`, style: color ? `background: ${color}` : "" });
const entry = (...parts) => make("span", {}, ...parts);

function legend(scene) {
  const { classes, colors, scale, rows, axes } = scene;
  const [[low, least], [high, most]] = scale.ends;
  const stops = [0, 0.25, 0.5, 0.75, 1].map((share) => levelColor(low + share * (high - low))).join(", ");
  const ramp = make("i", { className: "ramp", style: `background: linear-gradient(to right, ${stops})` });
  const amounts =
    axes.length === 2
      ? entry(`${scale.name}: ${least}`, ramp, most)
      : entry(make("i", { style: "background: var(--ink)" }), "the net's answer");
  return [
    ...(classes.length ? classes.map((_, kind) => entry(dot(colors[kind]), scene.labels[kind])) : [amounts]),
    ...(rows.test ? [entry(make("i", { className: "diamond" }), "test")] : []),
    ...(classes.length ? [entry(dot("", "wrong"), "wrong")] : []),
  ];
}

// Returns a function that gives the class, or 0 for an amount, that a click adds. It gives null if a click explains.
export function setUpOutputKey(session) {
  let adding = null;
  let kinds = "";

  function showTools() {
    const { scene } = session;
    const tool = (kind, ...label) => {
      const button = make("button", { id: `tool-${kind}`, ariaPressed: kind === adding }, ...label);
      button.onclick = () => {
        adding = kind;
        showTools();
      };
      return button;
    };
    const adders = scene.classes.map((name, kind) => tool(kind, dot(scene.colors[kind]), `Add ${name}`));
    const remove = (label, keep) => {
      const onclick = () => session.update(({ points }) => ({ points: keep(items(points, ";")).join(";") }));
      return make("button", { id: `tool-${label}`, onclick }, label);
    };
    const removers = scene.rows.added
      ? [remove("Remove last", (all) => all.slice(0, -1)), remove("Clear", () => [])]
      : [];
    const focused = document.activeElement.id;
    byId("tools").replaceChildren(
      ...(canAdd(scene)
        ? [
            make("span", { className: "hint" }, "Click to"),
            tool(null, "Explain"),
            ...(adders.length ? adders : [tool(0, "Add a point")]),
          ]
        : [make("span", { className: "hint" }, "Click a point to see its way through the net.")]),
      ...removers,
    );
    if (focused.startsWith("tool-")) byId(focused)?.focus();
  }

  session.on("scene", (scene) => {
    const { choices, keys, held, selected } = scene;
    const inputs = choices.filter(([key]) => key !== TARGET);
    const showsAllThereIs = !scene.file && inputs.length === 2 && keys[1] !== TARGET;
    byId("axes").hidden = inputs.length < 2 || showsAllThereIs;
    setOptions(byId("across"), inputs, keys[0]);
    setOptions(
      byId("up"),
      choices.filter(([key]) => key !== keys[0]),
      keys[1],
    );
    byId("legend").replaceChildren(...legend(scene));
    const where = selected === null ? "typical values" : "the point's values";
    setText(byId("held"), held.length ? `Other inputs at ${where}: ${held.join(", ")}` : "");
    setText(byId("not-shown"), scene.notShown);
    byId("held").title = held.join("\n");
    const now = String([scene.settings.data, scene.classes, canAdd(scene)]);
    if (now !== kinds) [adding, kinds] = [null, now];
    showTools();
  });
  return () => adding;
}

// A click must give every input, and for an amount its height must give the target.
const canAdd = ({ takesPoints, held, classes, axes }) =>
  takesPoints && !held.length && (classes.length > 0 || axes.length === 1);
