package cloud

import (
	"bytes"
	"compress/gzip"
	"os"
	"os/exec"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/test/cluster"
	"github.com/mrctl/mrctl/test/harness"
)

const manual = "docs/kubernetes.md"

// manualBlocks returns the page's code: what sets the cluster up, the job file, what runs it, and what runs these tests.
func manualBlocks(t *testing.T) (setUp, job, run, test string) {
	t.Helper()
	var blocks []string
	for _, block := range regexp.MustCompile("(?s)( *)```\\w*\n(.*?) *```").FindAllStringSubmatch(readCheckout(t, manual), -1) {
		blocks = append(blocks, strings.ReplaceAll("\n"+block[2], "\n"+block[1], "\n")[1:])
	}
	if len(blocks) != 4 {
		t.Fatalf("the code in %s has changed: %q", manual, blocks)
	}
	return blocks[0], blocks[1], blocks[2], blocks[3]
}

func TestCIRunsTheManualsTestCommand(t *testing.T) {
	if _, _, _, command := manualBlocks(t); !strings.Contains(readCheckout(t, ".ci/run"), strings.TrimPrefix(command, "sudo ")) {
		t.Errorf(".ci/run does not have %q", command)
	}
}

func testManual(t *testing.T) {
	var log bytes.Buffer
	zipped := gzip.NewWriter(&log)
	_, err := zipped.Write([]byte("b a b\n"))
	check(t, err)
	check(t, zipped.Close())
	b := newBucket(t, harness.Files{"logs/monday.gz": log.String()})
	namespace := path.Base(b.root)
	ours := strings.NewReplacer(
		"namespace mrctl", "namespace "+namespace, "namespace: mrctl", "namespace: "+namespace,
		"s3://my-bucket", b.root, "registry.example.com", cluster.Registry(),
		"./wordcount", harness.Checkout("plugins/wordcount"), "deploy/", harness.Checkout("deploy")+"/")
	setUp, job, run, _ := manualBlocks(t)
	t.Cleanup(func() { cluster.Kubectl(t, "delete", "namespace", namespace, "--wait=false", "--ignore-not-found") })

	shell := exec.CommandContext(t.Context(), "sh", "-ec", ours.Replace(setUp+run))
	shell.Dir = newProject(t, ours.Replace(job)).Dir
	shell.Env = append(os.Environ(), "PATH="+harness.Bin(t)+":"+os.Getenv("PATH"), "KUBECACHEDIR="+t.TempDir())
	if output, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	wantSame(t, b.snapshot("counts"), harness.Files{"_SUCCESS": "", "mr-out-0": "a\t1\nb\t2\n"})
}
