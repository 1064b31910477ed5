package report

import (
	"encoding/json"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/internal/testenv"
)

// probe uses the page as a reader would, and writes what it saw into an attribute.
const probe = `{
const all = (selector) => [...document.querySelectorAll(selector)];
const width = () => document.querySelector(".lanes").getBoundingClientRect().width;
const ticks = () => all("#axis span").map((tick) => tick.textContent).join(" ");
const marks = all(".lanes g"), before = width(), Ticks = ticks();
marks.at(-1).lastChild.dispatchEvent(new PointerEvent("pointermove", {bubbles: true}));
const Tip = document.querySelector("#tip:not([hidden])")?.textContent;
const slider = document.querySelector("#zoom");
slider.value = 3;
slider.dispatchEvent(new Event("input"));
document.body.dataset.seen = JSON.stringify({
  Text: document.querySelector("main").innerText, Tip, Ticks, ZoomedTicks: ticks(), Marks: marks.length,
  Zoom: Math.round(width() / before), Planted: all(".planted").length,
  Colors: new Set(marks.map((mark) => getComputedStyle(mark.lastChild).fill)).size,
  Unlisted: "unlisted" in document.body.dataset,
});
}`

type sight struct {
	Text, Tip, Ticks, ZoomedTicks string
	Marks, Zoom, Planted, Colors  int
	// Unlisted is true if a script ran that the page's policy does not list.
	Unlisted bool
}

func look(t *testing.T, page string) sight {
	t.Helper()
	chromium, dir := testenv.Require(t, "chromium"), t.TempDir()
	page = strings.Replace(page, "script-src ", "script-src "+hashSource(probe)+" ", 1)
	page = strings.Replace(page, "</body>", "<script>document.body.dataset.unlisted = 1</script><script>"+probe+"</script></body>", 1)
	path := filepath.Join(dir, "report.html")
	if err := os.WriteFile(path, []byte(page), 0o644); err != nil {
		t.Fatal(err)
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + filepath.Join(dir, "profile"), "--window-size=1280,900",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	var stderr strings.Builder
	browser := exec.CommandContext(t.Context(), chromium, append(args, "--dump-dom", "file://"+path)...)
	browser.Stderr = &stderr
	dom, err := browser.Output()
	seen := regexp.MustCompile(`data-seen="([^"]*)"`).FindSubmatch(dom)
	if err != nil || seen == nil {
		t.Fatalf("the probe did not run: %v\n%s", err, &stderr)
	}
	var s sight
	if err := json.Unmarshal([]byte(html.UnescapeString(string(seen[1]))), &s); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestMarkupStaysTextInABrowser(t *testing.T) {
	const markup = `"></title></pre><b class="planted">&lt;`
	localDir, run := failedRun(t, markup)
	s := look(t, render(t, localDir, run))
	if s.Planted > 0 || s.Unlisted {
		t.Errorf("%d planted elements; an unlisted script ran: %v", s.Planted, s.Unlisted)
	}
	for _, field := range []string{"log", "key", "run error", "attempt error", "job", "output", "counter", "stage", "input", "source", "record", "reason"} {
		wantText(t, s.Text, field+markup)
	}
	wantText(t, s.Tip, markup)
}

func TestTenThousandTasksInABrowser(t *testing.T) {
	s := look(t, render(t, "", simulate(9700, 300, 64)))
	if s.Marks != 10_100 || s.Colors != 6 {
		t.Errorf("%d marks in %d colours, want one for each of 10,100 attempts and a colour for each of 6 outcomes", s.Marks, s.Colors)
	}
	if s.Zoom != 8 || !strings.HasPrefix(s.Ticks, "0 30s 1m 1m30s") || s.ZoomedTicks == s.Ticks {
		t.Errorf("zoomed %d times, from the axis %q to %q", s.Zoom, s.Ticks, s.ZoomedTicks)
	}
	wantText(t, s.Tip, "attempt 1", "start-up", "of 512 MiB", "gave up on line 17")
	wantText(t, s.Text, "10,000", "user-2", "And 50 more")
}
