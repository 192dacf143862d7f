// A button with a small picture for each built-in data set.

import { classColors } from "./colors.js";
import { byId, make, setText } from "./dom.js";

const SIDE = 120;

function thumbnail({ points, classes }) {
  const colors = classColors(classes);
  const canvas = make("canvas", { width: SIDE, height: SIDE, className: "thumb" });
  const pen = canvas.getContext("2d");
  const radius = points.x.length < 10 ? 13 : points.x.length < 70 ? 5.5 : 3.4;
  points.x.forEach((x, point) => {
    // Yellow alone would vanish at this size.
    pen.fillStyle = colors.length === 2 && points.level[point] ? "#e3b505" : (colors[points.level[point]] ?? "#21918c");
    pen.beginPath();
    pen.arc(8 + x * (SIDE - 16), SIDE - 8 - points.y[point] * (SIDE - 16), radius, 0, 2 * Math.PI);
    pen.fill();
  });
  return canvas;
}

export function setUpTasks(session) {
  const { tasks } = session.catalog;
  const buttons = tasks.map((task) =>
    make(
      "button",
      { className: "task", onclick: () => session.change({ data: task.key }) },
      thumbnail(task),
      task.title,
    ),
  );
  byId("tasks").prepend(...buttons);
  session.on("scene", ({ settings, file }) => {
    tasks.forEach((task, place) => (buttons[place].ariaPressed = task.key === settings.data));
    byId("choose-file").ariaPressed = Boolean(file);
    byId("about").hidden = byId("noise-field").hidden = Boolean(file);
    setText(byId("about"), tasks.find((task) => task.key === settings.data)?.about ?? "");
  });
}
