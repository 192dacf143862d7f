// Canvases that follow their size on the page and the screen's density, and small things to draw on them.

import { make } from "./dom.js";

export class Sheet {
  width = 0;
  height = 0;
  #size = 0; // of the type

  constructor(canvas, onResize) {
    this.canvas = canvas;
    this.pen = canvas.getContext("2d");
    new ResizeObserver(([{ contentRect }]) => {
      const style = getComputedStyle(canvas);
      // Whole pixels, or the browser would stretch the drawing and blur it.
      Object.assign(this, { width: Math.floor(contentRect.width), height: Math.floor(contentRect.height) });
      Object.assign(canvas.style, { width: `${this.width}px`, height: `${this.height}px` });
      Object.assign(this, { em: parseFloat(style.fontSize), family: style.fontFamily });
      if (this.width) onResize();
    }).observe(canvas.parentElement);
  }

  clear() {
    return cleared(this.canvas, this.width, this.height);
  }

  font(scale, weight = 400) {
    this.#size = scale * this.em;
    this.pen.font = `${weight} ${this.#size}px ${this.family}`;
  }

  // A halo keeps centered text readable over lines.
  text(text, x, y, { align = "center", color, halo = false }) {
    const { pen } = this;
    if (halo) {
      const reach = pen.measureText(text).width / 2 + 2;
      pen.beginPath();
      pen.roundRect(x - reach, y - 0.56 * this.#size, 2 * reach, 1.06 * this.#size, 4);
      pen.fillStyle = "#ffffffe8";
      pen.fill();
    }
    Object.assign(pen, { textAlign: align, textBaseline: "middle", fillStyle: color });
    pen.fillText(text, x, y);
  }

  #shortened(text, width) {
    let shown = text;
    for (let keep = text.length - 1; keep > 0 && this.pen.measureText(shown).width > width; keep--) {
      shown = `${text.slice(0, Math.ceil(keep / 2))}…${text.slice(text.length - Math.floor(keep / 2))}`;
    }
    return shown;
  }

  // Several texts, shortened to a width. Those that would then look alike keep the part where they differ.
  fitted(texts, width) {
    const shown = texts.map((text) => this.#shortened(text, width));
    return texts.map((text, place) => {
      const alike = texts.filter((other, at) => shown[at] === shown[place] && other !== text);
      if (!alike.length) return shown[place];
      const differsAt = (other) => [...text, ""].findIndex((_, at) => text[at] !== other[at]);
      const start = text.slice(0, Math.min(...alike.map(differsAt))).replace(/[\p{L}\d]{1,3}$/u, "").length;
      let part = `${start ? "…" : ""}${text.slice(start)}`;
      while (part.length > 3 && this.pen.measureText(part).width > width) part = `${part.slice(0, -2)}…`;
      return part;
    });
  }

  widest(texts) {
    return Math.max(0, ...texts.map((text) => this.pen.measureText(text).width));
  }

  inWindow(x, y) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return [left + x, top + y];
  }
}

export function cleared(canvas, width, height) {
  const [across, down] = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  return pen;
}

export function stroke(pen, color, width, path) {
  Object.assign(pen, { strokeStyle: color, lineWidth: width, lineJoin: "round" });
  if (path) pen.stroke(path);
  else pen.stroke();
}

export function circle(pen, x, y, radius) {
  pen.moveTo(x + radius, y);
  pen.arc(x, y, radius, 0, 2 * Math.PI);
}

// A picture with a pixel for each cell of some grids, one below the other. A grid's first row is its lowest.
export class Bitmap {
  canvas = make("canvas");
  #image = null;

  paint([across, up], grids, setPixel) {
    if (this.#image?.width !== across || this.#image?.height !== up * grids) {
      Object.assign(this.canvas, { width: across, height: up * grids });
      this.#image = new ImageData(across, up * grids);
      this.#image.data.fill(255);
    }
    for (let row = 0; row < up * grids; row++) {
      const flipped = row - (row % up) + (up - 1 - (row % up));
      for (let x = 0; x < across; x++) setPixel(this.#image.data, 4 * (flipped * across + x), row * across + x);
    }
    this.canvas.getContext("2d").putImageData(this.#image, 0, 0);
  }
}
