import {
  BarController,
  BarElement,
  CategoryScale,
  Chart,
  Legend,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
  Tooltip,
} from "chart.js";

import type { Result } from "../api";
import { div, field, h, select } from "../dom";
import { isNumeric, textOf } from "../format";

Chart.register(BarController, BarElement, CategoryScale, Legend, LinearScale);
Chart.register(LineController, LineElement, PointElement, Tooltip);

const COLOURS = ["#b02a63", "#2f7fb5", "#d9922e", "#3f9b74", "#7a5cc2", "#7f8a96"];
const POINTS_MAX = 2000;
const ALL = "Every number";

let shown: Chart | undefined;

export function chartOf({ names, types, rows }: Result): HTMLElement {
  const numeric = names.map((_, i) => i).filter((i) => isNumeric(types[i]));
  if (numeric.length === 0) return div("quiet", "A chart needs a column of numbers.");
  const points = rows.slice(0, POINTS_MAX);
  const canvas = h("canvas", { role: "img", ariaLabel: "Chart of the result" });

  const draw = (): void => {
    const others = numeric.filter((i) => i !== across.selectedIndex || numeric.length === 1);
    const series = up.selectedIndex === 0 ? others : numeric.slice(up.selectedIndex - 1, up.selectedIndex);
    const style = getComputedStyle(document.body);
    Chart.defaults.color = style.getPropertyValue("--quiet");
    Chart.defaults.borderColor = style.getPropertyValue("--line");
    Chart.defaults.font.family = style.fontFamily;
    shown?.destroy();
    shown = new Chart(canvas, {
      type: kind.value === "Lines" ? "line" : "bar",
      data: {
        labels: points.map((row) => textOf(row[across.selectedIndex]).replace(/( 00:00:00)?\.0$/, "")),
        datasets: series.map((column, i) => ({
          label: names[column],
          data: points.map((row) => (row[column] === null ? null : Number(row[column]))),
          backgroundColor: COLOURS[i % COLOURS.length],
          borderColor: COLOURS[i % COLOURS.length],
          borderWidth: 2,
          pointRadius: points.length > 60 ? 0 : 3,
          maxBarThickness: 64,
        })),
      },
      options: {
        animation: false,
        maintainAspectRatio: false,
        interaction: { mode: "index", intersect: false },
        scales: { x: { grid: { display: false }, ticks: { maxRotation: 0, autoSkipPadding: 24 } } },
        plugins: { legend: { align: "end", labels: { boxWidth: 12 } } },
      },
    });
  };
  const kind = select("Kind", ["Bars", "Lines"], draw);
  const across = select("Across", names, draw);
  const up = select("Values", [ALL, ...numeric.map((i) => names[i] ?? "")], draw);
  if (types[0] === "TIMESTAMP" || types[0] === "DATE") kind.value = "Lines";
  queueMicrotask(draw); // By then the canvas is on the page, and has a size.
  return div(
    "stack",
    div("row", field("Kind", kind), field("Across", across), field("Values", up)),
    div("chart", canvas),
    rows.length > POINTS_MAX && div("quiet", `The first ${POINTS_MAX} rows are drawn.`),
  );
}
