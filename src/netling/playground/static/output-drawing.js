// The net's answers as a surface or as curves, with the data on top.

import { Bitmap, circle, cleared, stroke } from "./canvas.js";
import { channels, levelColor, palette, rampPlace, SURFACE_STRENGTH, tint } from "./colors.js";
import { contour } from "./contour.js";
import { clamp, make } from "./dom.js";

const WRONG = "#e0262e";
const bitmap = new Bitmap();

export class Plot {
  #dots = make("canvas"); // drawn once, since they stand still

  constructor(sheet, scene) {
    const { width, height, em } = sheet;
    Object.assign(this, { sheet, scene, up: scene.axes[1] ?? scene.scale });
    sheet.font(0.85);
    this.tickRoom = Math.min(sheet.widest(this.up.ticks.map(([, label]) => label)), 6 * em);
    const left = this.tickRoom + 2 * em;
    const right = 0.5 * em;
    const top = 0.3 * em;
    const bottom = 2.9 * em;
    this.side = Math.max(10, Math.floor(Math.min(width - left - right, height - top - bottom)));
    this.left = Math.round(left + (width - left - right - this.side) / 2);
    this.top = Math.round(top + (height - top - bottom - this.side) / 2);
    const fitted = ({ ticks }, room) =>
      sheet.fitted(
        ticks.map(([, label]) => label),
        room,
      );
    const [across] = scene.axes;
    this.tickLabels = [fitted(across, this.side / across.ticks.length - 3), fitted(this.up, this.tickRoom + 1)];
    this.radius = clamp(0.052 * this.side * scene.points.x.length ** -0.3, 2, 0.8 * em);
    this.#drawDots(cleared(this.#dots, width, height));
  }

  // From shares of the axes to pixels, and back.
  at(x, y) {
    return [this.left + x * this.side, this.top + (1 - y) * this.side];
  }

  shares(x, y) {
    return [(x - this.left) / this.side, 1 - (y - this.top) / this.side];
  }

  place(point) {
    return this.at(this.scene.points.x[point], this.scene.points.y[point]);
  }

  draw(frame, { pointed, cursor }) {
    const { sheet, scene, left, top, side } = this;
    const pen = sheet.clear();
    pen.save();
    pen.beginPath();
    pen.rect(left, top, side, side);
    pen.clip();
    if (scene.axes.length === 2) this.#drawSurface(pen, frame.surface);
    else this.#drawGrid(pen);
    pen.drawImage(this.#dots, 0, 0, sheet.width, sheet.height);
    if (scene.axes.length === 1) this.#drawCurves(pen, frame.surface);
    this.#ring(pen, this.#wrong(frame), 2, WRONG, 1.5);
    pen.restore();
    this.#ring(
      pen,
      [pointed, scene.points.row.indexOf(scene.selected ?? -1)].filter((point) => point >= 0),
      5,
      palette.ink,
      2.5,
    );
    if (cursor) this.#drawCursor(pen, ...this.at(...cursor));
    this.#drawAxes(pen);
  }

  // Once few are left: while half the points are wrong, rings would only hide the picture.
  #wrong({ answers }) {
    const { level } = this.scene.points;
    const wrong = answers.class ? [...level.keys()].filter((point) => answers.class[point] !== level[point]) : [];
    return wrong.length <= clamp(0.15 * level.length, 10, 150) ? wrong : [];
  }

  #ring(pen, points, gap, color, width) {
    pen.beginPath();
    for (const point of points) circle(pen, ...this.place(point), this.radius + gap);
    stroke(pen, "#fff", width + 1.5);
    stroke(pen, color, width);
  }

  #drawSurface(pen, surface) {
    const { cells } = surface;
    const { axes, classes, colors } = this.scene;
    const { levels } = palette;
    const rgb = colors.map(channels);
    bitmap.paint(cells, 1, (pixels, at, cell) => {
      const level = surface.level[cell];
      if (surface.class) tint(pixels, at, rgb[surface.class[cell]], 0, 0.42 * level ** 0.6);
      else tint(pixels, at, levels, rampPlace(level), SURFACE_STRENGTH);
    });
    const smooth = !axes.some((axis) => axis.discrete);
    pen.imageSmoothingEnabled = smooth;
    pen.drawImage(bitmap.canvas, this.left, this.top, this.side, this.side);
    pen.imageSmoothingEnabled = true;
    if (!smooth || classes.length !== 2) return;
    const pixel = ([x, y]) => this.at((x + 0.5) / cells[0], (y + 0.5) / cells[1]);
    pen.beginPath();
    contour(surface.level, cells, 0.5, (from, to) => {
      pen.moveTo(...pixel(from));
      pen.lineTo(...pixel(to));
    });
    pen.lineCap = "round";
    stroke(pen, "#fff", 1.8);
  }

  #drawGrid(pen) {
    pen.fillStyle = "#f8f9fb";
    pen.fillRect(this.left, this.top, this.side, this.side);
    pen.fillStyle = palette.line;
    for (const [share] of this.scene.axes[0].ticks)
      pen.fillRect(Math.round(this.at(share, 0)[0]), this.top, 1, this.side);
    for (const [share] of this.up.ticks) pen.fillRect(this.left, Math.round(this.at(0, share)[1]), this.side, 1);
  }

  #drawCurves(pen, { level: levels, cells: [cells] }) {
    const { axes, colors } = this.scene;
    const { discrete } = axes[0];
    for (let output = 0; output < levels.length / cells; output++) {
      pen.beginPath();
      for (let cell = 0; cell < cells; cell++) {
        for (const within of discrete ? [0.1, 0.9] : [0.5])
          pen.lineTo(...this.at((cell + within) / cells, levels[output * cells + cell]));
      }
      stroke(pen, "#ffffffb0", 5.5);
      stroke(pen, colors.length > 2 ? colors[output] : palette.ink, 2.5);
    }
  }

  #drawDots(pen) {
    const { points, colors } = this.scene;
    points.level.forEach((level, point) => {
      const [x, y] = this.place(point);
      const reach = 1.3 * this.radius;
      pen.beginPath();
      if (points.test[point])
        for (const [u, v] of [
          [1, 0],
          [0, 1],
          [-1, 0],
          [0, -1],
        ])
          pen.lineTo(x + u * reach, y + v * reach);
      else circle(pen, x, y, this.radius);
      pen.closePath();
      if (points.test[point] && this.radius > 3) stroke(pen, "#fff", 3);
      pen.fillStyle = colors.length ? colors[level] : this.#amountColor(point);
      pen.fill();
      stroke(pen, "#1c2330c0", clamp(this.radius / 4.5, 0.5, 1.4));
    });
  }

  // Against a curve, a point's height already gives its amount.
  #amountColor(point) {
    const { axes, points } = this.scene;
    return axes.length === 2 ? levelColor(points.level[point]) : points.test[point] ? palette.test : "#7db8dd";
  }

  #drawCursor(pen, x, y) {
    const cross = new Path2D(`M${x - 9} ${y}h18M${x} ${y - 9}v18`);
    stroke(pen, "#fff", 4, cross);
    stroke(pen, palette.ink, 1.5, cross);
  }

  #drawAxes(pen) {
    const { sheet, left, top, side, up } = this;
    const { em } = sheet;
    const [across] = this.scene.axes;
    const color = palette.muted;
    pen.beginPath();
    pen.rect(left - 0.5, top - 0.5, side + 1, side + 1);
    stroke(pen, "#8a93a3", 1);
    sheet.font(0.85);
    across.ticks.forEach(([share], tick) =>
      sheet.text(this.tickLabels[0][tick], this.at(share, 0)[0], top + side + 0.85 * em, { color }),
    );
    up.ticks.forEach(([share], tick) =>
      sheet.text(this.tickLabels[1][tick], left - 0.4 * em, this.at(0, share)[1], { align: "right", color }),
    );
    sheet.font(0.92);
    const [acrossName, upName] = sheet.fitted([across.name, up.name], side + em);
    sheet.text(acrossName, left + side / 2, top + side + 2.1 * em, { color: palette.ink });
    pen.save();
    pen.translate(left - this.tickRoom - 1.3 * em, top + side / 2);
    pen.rotate(-Math.PI / 2);
    sheet.text(upName, 0, 0, { color: palette.ink });
    pen.restore();
  }
}
