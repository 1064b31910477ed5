"use strict";

// The page reads well without this script, which adds quick hover details, the time axis and zoom.

function addHoverDetails(tip) {
  document.addEventListener("pointermove", (event) => {
    const mark = event.target.closest?.("svg g");
    tip.hidden = !mark;
    if (!mark) return;
    // Taking the title away keeps the browser from showing it a second time.
    const title = mark.querySelector("title");
    if (title) {
      mark.dataset.details = title.textContent;
      title.remove();
    }
    tip.textContent = mark.dataset.details;
    tip.style.left = "0";
    const below = event.clientY + 16;
    tip.style.top = `${below + tip.offsetHeight < innerHeight ? below : event.clientY - tip.offsetHeight - 8}px`;
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 24))}px`;
  });
  document.addEventListener("scroll", () => (tip.hidden = true), true);
}

function timeLabel(milliseconds) {
  const parts = [
    [Math.floor(milliseconds / 3600e3), "h"],
    [Math.floor(milliseconds / 60e3) % 60, "m"],
    [(milliseconds % 60e3) / 1000, "s"],
  ];
  return parts.filter(([n]) => n > 0).map((part) => part.join("")).join("") || "0";
}

// drawAxis labels the part of the chart that is in view.
function drawAxis(scroller, chart, axis) {
  const perPixel = Math.max(1, Number(chart.dataset.milliseconds)) / Math.max(1, chart.offsetWidth);
  const steps = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 10e3, 15e3, 30e3, 60e3, 120e3, 300e3, 600e3, 900e3, 1800e3];
  const least = 80 * perPixel;
  const step = steps.find((s) => s >= least) ?? Math.ceil(least / 3600e3) * 3600e3;
  const ticks = [];
  const end = (scroller.scrollLeft + scroller.clientWidth - 36) * perPixel;
  for (let time = Math.floor((scroller.scrollLeft * perPixel) / step) * step; time < end; time += step) {
    const tick = document.createElement("span");
    tick.textContent = timeLabel(time);
    tick.style.left = `${time / perPixel}px`;
    ticks.push(tick);
  }
  axis.replaceChildren(...ticks);
}

function addZoom(zoom, scroller, chart, axis) {
  const redraw = () => drawAxis(scroller, chart, axis);
  zoom.parentElement.hidden = false;
  zoom.addEventListener("input", () => {
    const middle = (scroller.scrollLeft + scroller.clientWidth / 2) / chart.offsetWidth;
    chart.style.width = `${100 * 2 ** zoom.value}%`;
    scroller.scrollLeft = middle * chart.offsetWidth - scroller.clientWidth / 2;
    redraw();
  });
  scroller.addEventListener("scroll", redraw);
  addEventListener("resize", redraw);
  redraw();
}

const byID = (id) => document.getElementById(id);
addHoverDetails(byID("tip"));
if (byID("chart")) addZoom(byID("zoom"), byID("scroller"), byID("chart"), byID("axis"));
