package faults

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/mrctl/mrctl/test/harness"
)

const megabyte = "head -c 740000 /dev/urandom | base64"

// smallDisk mounts 3.5 MB at the project's folder disk. The function that it returns makes that plenty.
func smallDisk(t *testing.T, p *harness.Project) (enlarge func()) {
	t.Helper()
	must(t, os.Mkdir(p.Path("disk"), 0o777))
	if err := syscall.Mount("tmpfs", p.Path("disk"), "tmpfs", 0, "size=3500000"); err != nil {
		t.Skip("only root can mount a small file system:", err)
	}
	t.Cleanup(func() { must(t, syscall.Unmount(p.Path("disk"), syscall.MNT_DETACH)) })
	return func() { must(t, syscall.Mount("tmpfs", p.Path("disk"), "tmpfs", syscall.MS_REMOUNT, "size=100m")) }
}

func TestFullDisk(t *testing.T) {
	const full, work = "the disk is full", "--work-dir=disk/work"
	// The maps before it give no warning of this one.
	const lastIsLarge = "if [ $MRCTL_TASK = map-3 ]; then for i in 1 2 3 4; do " + megabyte + "; done; fi"
	for name, c := range map[string]struct {
		script, place, words string
		maps, kept           int
	}{
		"in a map":     {lastIsLarge, work, full, 4, 3},
		"in a reducer": {megabyte, work, full, 2, 2},
		"foreseen":     {megabyte, work, "will not fit on the disk", 20, 2},
		"publishing":   {megabyte, "--output=disk/out", full, 4, 5},
	} {
		t.Run(name, func(t *testing.T) {
			p := scripted(t, c.script)
			p.Write("in.txt", strings.Repeat("a\n", c.maps))
			enlarge := smallDisk(t, p)
			flags := []string{c.place, "--split-size=1", "--parallelism=1", "--reducers=1"}
			p.Expect(1, []string{c.words, "Free some space"}, flags...)
			if left, _ := filepath.Glob(p.Path("disk/*out*")); left != nil {
				t.Errorf("the failed run left %q", left)
			}
			enlarge()
			o := p.Succeed(flags...)
			if reused := len(o.Run.Tasks) - len(o.Ran()); reused != c.kept {
				t.Errorf("%d tasks were reused, want %d", reused, c.kept)
			}
		})
	}
}

func TestTheFirstFewMapsForetellNothing(t *testing.T) {
	p := scripted(t, "case $MRCTL_TASK in map-[01]) head -c 48000 /dev/urandom | base64 ;; esac")
	p.Write("in.txt", strings.Repeat("a\n", 80))
	smallDisk(t, p)
	p.Succeed("--work-dir=disk/work", "--split-size=1", "--parallelism=1")
}

func TestAFullDiskIsNoFilesFault(t *testing.T) {
	p := scripted(t, "head -c 5000000 /dev/zero >$MRCTL_OUTPUT_DIR/large")
	smallDisk(t, p)
	p.Expect(1, []string{"the disk is full"}, "--work-dir=disk/work", "--input-format=paths", "--skip-bad-records=1")
}
