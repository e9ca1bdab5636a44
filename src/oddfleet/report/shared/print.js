// Every page goes on paper alike: it is laid out at one width, whatever the window, and then scaled to fit the sheet.

// In pixels: what fits both A4 and Letter, with the margins and the footer.
const SHEET_WIDTH = 700, SHEET_HEIGHT = 925;
const SMALLEST_PRINT = 0.55;
/** A page may `redraw(paper)` itself, and tell that what it shows should be on `oneSheet()`. */
const printing = { redraw: () => {}, oneSheet: () => false };

function layOut(paper) {
  const main = $("main");
  document.body.classList.toggle("paper", paper);
  main.style.zoom = "";
  printing.redraw(paper);
  [...livePlots.keys()].forEach(fitChart);
  if (!paper) return;
  const toOneSheet = SHEET_HEIGHT / main.offsetHeight;
  main.style.zoom = Math.min(SHEET_WIDTH / main.scrollWidth, printing.oneSheet() && toOneSheet >= SMALLEST_PRINT ? toOneSheet : 1);
}

addEventListener("beforeprint", () => layOut(true));
addEventListener("afterprint", () => layOut(false));
