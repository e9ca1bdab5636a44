// Reading and zooming charts without a mouse. uPlot itself knows only the mouse.

const CHART_HINT = "Drag across a chart to zoom, and point or tap to read a value. With the focus on it, the arrows read values, + and − zoom, and 0 resets.";

/** Let `box` take the focus and these keys, and have a screen reader speak its readout. */
function takeKeys(box, readout, actions, leave) {
  Object.assign(box, { tabIndex: 0, role: "application", ariaRoleDescription: "chart" });
  box.addEventListener("focus", () => (readout.ariaLive = "polite"));
  box.addEventListener("blur", () => {
    readout.ariaLive = null;
    leave();
  });
  box.addEventListener("keydown", (event) => {
    if (!actions[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    actions[event.key]();
  });
}

/** The arrows go from point to point, starting at `origin` if that is in view, and the view follows. */
function steerByKeys(plot, origin = -Infinity) {
  const [x] = plot.data;
  let at = null;
  const view = () => plot.scales.x, inView = (value) => value >= view().min && value <= view().max;
  const firstFrom = (value) => (value > x.at(-1) ? x.length - 1 : x.findIndex((each) => each >= value));
  const go = (place) => {
    at = Math.max(0, Math.min(place, x.length - 1));
    const half = (view().max - view().min) / 2;
    if (!inView(x[at])) plot.zoom(x[at] - half, x[at] + half);
    plot.setCursor({ left: plot.valToPos(x[at], "x"), top: 1 }, true, true);
  };
  const reading = () => at != null && inView(x[at]);
  const move = (by) => go(reading() ? at + by : firstFrom(inView(origin) ? origin : view().min));
  const page = () => Math.ceil((firstFrom(view().max) - firstFrom(view().min)) / 10) || 1;
  const zoom = (factor) => {
    const { min, max } = view(), centre = reading() ? x[at] : (min + max) / 2;
    if (factor > 1 || firstFrom(max) - firstFrom(min) > 4) plot.zoom(centre - factor * (centre - min), centre + factor * (max - centre));
    if (at != null) go(at);
  };
  takeKeys(plot.box, plot.readout, {
    ArrowLeft: () => move(-1), ArrowRight: () => move(1), PageUp: () => move(-page()), PageDown: () => move(page()),
    Home: () => go(0), End: () => go(x.length),
    ...(plot.zoom && { "+": () => zoom(0.5), "=": () => zoom(0.5), "-": () => zoom(2), 0: () => zoom(1e12) }),
  }, () => at != null && plot.setCursor({ left: -10, top: -10 }, true, true));
}

/** A finger that moves sideways chooses a stretch to zoom in on; one that moves up or down scrolls the page. */
function steerByTouch(plot) {
  const LEAST_DRAG = 12;
  let from = null;
  const placeOf = ({ clientX }) => Math.max(0, Math.min(clientX - plot.over.getBoundingClientRect().left, plot.over.clientWidth));
  const select = (left, width) => plot.setSelect({ left, width, top: 0, height: plot.over.clientHeight }, false);
  const on = (name, act) => plot.over.addEventListener(name, (event) => event.pointerType === "touch" && event.isPrimary && act(placeOf(event)));
  on("pointerdown", (place) => (from = place));
  on("pointermove", (place) => select(Math.min(from, place), Math.abs(place - from)));
  on("pointercancel", () => select(0, 0));
  on("pointerup", (place) => {
    select(0, 0);
    if (Math.abs(place - from) >= LEAST_DRAG) plot.zoom(...[from, place].map((each) => plot.posToVal(each, "x")).sort((a, b) => a - b));
  });
}
