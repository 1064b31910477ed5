package isolation

import (
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/internal/testenv"
	"github.com/mrctl/mrctl/test/harness"
)

func TestValuesOfVariablesShowNowhere(t *testing.T) {
	const secret, variable = "opensesame-4711", "setting-0815"
	j := newJob(t, `
echo "using $TOKEN and $SETTING" >&2
echo "reporter:counter:by,$TOKEN,1" >&2
`+harness.HoldScript+`
[ $MRCTL_ATTEMPT = 2 ] || { echo "refused: $TOKEN $SETTING" >&2; exit 3; }
echo ${#TOKEN} ${#SETTING}
`, "secrets: [TOKEN]\nenv: {SETTING: "+variable+"}\n")
	j.Env = append(j.Env, "TOKEN="+secret)
	check := func(place, text string) {
		if strings.Contains(text, secret) || strings.Contains(text, variable) {
			t.Errorf("a value shows in %s", place)
		}
	}
	checkWorkFolder := func() {
		j.walk(".mrctl", func(path string, info fs.FileInfo) {
			if info.Mode().IsRegular() {
				content, _ := os.ReadFile(path)
				check(path, path+string(content))
			}
		})
	}

	run := j.start("--max-attempts=2")
	hold := j.AwaitHold()
	container := testenv.DockerOutput(t, "ps", "-q", "--filter", hold.Container())
	check("docker inspect", testenv.DockerOutput(t, "inspect", container))
	if driver := testenv.DockerOutput(t, "inspect", "--format", "{{.HostConfig.LogConfig.Type}}", container); driver != "none" {
		t.Errorf("the engine logs the container with %s", driver)
	}
	// With no log driver, the command fails.
	engineLog, _ := exec.Command("docker", "logs", container).CombinedOutput()
	check("the engine's log", string(engineLog))
	checkWorkFolder()
	hold.Release()
	j.AwaitHold().Release()
	o := j.want(run, "15 12\n")

	log := j.Mrctl("logs").Stdout
	check("what mrctl printed", o.Stdout+o.Stderr+log)
	checkWorkFolder()
	if !strings.Contains(log, "using ${TOKEN} and ${SETTING}") {
		t.Errorf("the log is %q", log)
	}
	j.Env = append(j.Env, "TOKEN=another")
	if ran := j.want(j.start(), "15 12\n").Ran(); ran != nil {
		t.Errorf("a new secret made %q run again", ran)
	}
}
