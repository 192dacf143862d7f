// Setting a unit's weights and bias by hand.

import { byId, make, placeNear, setText } from "./dom.js";
import { readNumber, whole } from "./format.js";
import { newGesture } from "./session.js";

const SLIDER_REACH = 10;

export class Editor {
  focus = null; // the unit, and the edge into it, that is being edited
  #rows = [];
  #place = [1, 0];
  #shape = "";

  constructor(session, canvas) {
    this.session = session;
    this.canvas = canvas;
    this.element = byId("editor");
    byId("close-editor").onclick = () => this.close();
    addEventListener(
      "keydown",
      (event) => {
        if (event.key !== "Escape" || !this.focus) return;
        event.preventDefault(); // the pass stays open
        this.close();
      },
      { capture: true },
    );
    session.on("frame", () => this.#refresh());
  }

  open({ unit, edge }, y) {
    const { scene } = this.session;
    const activation = scene.activations[unit.layer - 1];
    const terms =
      unit.incoming.length > 3 ? "Σ w·input" : unit.incoming.map(({ from }) => `w·${from.name}`).join(" + ");
    this.session.emit("pause");
    this.#place = [unit.layer, unit.index];
    setText(byId("editor-title"), `Weights into ${unit.name}`);
    setText(byId("formula"), `${unit.name} = ${activation}(${terms} + bias)`);
    this.#rows = [
      ...unit.incoming.map(({ from, parameter }) => this.#row(from.name, parameter)),
      this.#row("bias", unit.bias),
    ];
    byId("weights").replaceChildren(...this.#rows.map((row) => row.element));
    setText(byId("weight-error"), "");
    this.element.hidden = false;
    // To the left of the net, so that the effect can be seen both there and in the output.
    const { left } = this.canvas.getBoundingClientRect();
    placeNear(this.element, left, y, left);
    this.focus = { unit, edge };
    this.#refresh();
    const { input } = this.#rows[edge ? unit.incoming.indexOf(edge) : this.#rows.length - 1];
    input.focus();
    input.select();
  }

  close() {
    const hadFocus = this.element.contains(document.activeElement);
    this.focus = null;
    this.element.hidden = true;
    if (hadFocus) this.canvas.focus();
    this.session.redraw();
  }

  // The drawing has been laid out anew.
  follow(layout) {
    const { sizes, skip, features, activations } = this.session.scene;
    const shape = String([sizes, skip, features, activations]);
    if (this.focus && shape === this.#shape) {
      const unit = this.lastUnit(layout);
      this.focus = { unit, edge: unit.incoming.find(({ parameter }) => parameter === this.focus.edge?.parameter) };
    } else if (this.focus) this.close();
    if (shape !== this.#shape) this.#place = [1, 0];
    this.#shape = shape;
  }

  lastUnit({ layers }) {
    return layers[this.#place[0]]?.[this.#place[1]] ?? layers[1][0];
  }

  #row(name, parameter) {
    const most = this.session.catalog.limits.weight;
    const slider = make("input", {
      type: "range",
      min: -SLIDER_REACH,
      max: SLIDER_REACH,
      step: 0.05,
      ariaLabel: `${name}, slider`,
    });
    const input = make("input", { type: "text", ariaLabel: name, autocomplete: "off" });
    const element = make(
      "div",
      { className: name.length > 7 ? "long" : "" },
      make("span", { title: name }, name),
      slider,
      input,
    );
    const row = { element, slider, input, parameter, typing: false };
    let gesture = newGesture();
    // What is typed takes effect at once. Once it is no weight, as 1500 is after 150, the old weight comes back.
    slider.oninput = input.oninput = ({ target }) => {
      row.typing = target;
      const value = readNumber(target.value);
      const isWeight = Math.abs(value) <= most;
      const isBegun = /^[-−+]?[.,]?$/.test(target.value);
      input.ariaInvalid = !isWeight && !isBegun;
      const complaint = `Type a number from −${whole(most)} to ${whole(most)}. The weight is unchanged.`;
      setText(byId("weight-error"), isWeight || isBegun ? "" : complaint);
      this.session.send({ do: "set", parameter, value: isWeight ? value : null, gesture }, { kind: gesture });
    };
    slider.onchange = () => (gesture = newGesture());
    input.addEventListener("keydown", (event) => event.key === "Enter" && input.ariaInvalid !== "true" && this.close());
    element.addEventListener("focusout", () => {
      gesture = newGesture();
      row.typing = input.ariaInvalid = false;
      setText(byId("weight-error"), "");
      this.session.redraw();
    });
    element.addEventListener("focusin", () => {
      this.focus.edge = this.focus.unit.incoming.find((edge) => edge.parameter === parameter);
      this.session.redraw();
    });
    return row;
  }

  #refresh() {
    if (!this.focus) return;
    for (const { slider, input, parameter, typing } of this.#rows) {
      const text = String(Number(this.session.frame.parameters[parameter].toPrecision(4)));
      for (const control of [slider, input]) if (control !== typing && control.value !== text) control.value = text;
    }
  }
}
