package docker

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mrctl/mrctl/internal/testenv"
	"github.com/mrctl/mrctl/runner"
	"github.com/mrctl/mrctl/runner/runnertest"
)

// openTerminal returns the user's side of a new terminal, and the program's.
func openTerminal(t *testing.T, size unix.Winsize) (user, program *os.File) {
	user, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { user.Close() })
	fd := int(user.Fd())
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	if err != nil || unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0) != nil || unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &size) != nil {
		t.Fatal("cannot set up a terminal")
	}
	if program, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { program.Close() })
	return user, program
}

func TestShellOnATerminal(t *testing.T) {
	testenv.Docker(t)
	w := runnertest.Start(t, newRunner(t, Options{}), busyboxSpec(t))
	user, program := openTerminal(t, unix.Winsize{Row: 31, Col: 117})
	runnertest.Redirect(t, &os.Stdin, program)
	runnertest.Redirect(t, &os.Stdout, program)
	raw := func() bool {
		state, err := unix.IoctlGetTermios(int(program.Fd()), unix.TCGETS)
		return err == nil && state.Lflag&unix.ICANON == 0
	}
	ended := make(chan error, 1)
	go func() { ended <- w.Worker.(runner.Shell).Shell(t.Context(), runner.TaskDir, nil) }()
	runnertest.Eventually(t, "the terminal is raw", raw)

	fmt.Fprint(user, "echo size=$(stty size); exit\r")
	var size string
	for screen := bufio.NewScanner(user); size == "" && screen.Scan(); {
		if _, rest, _ := strings.Cut(screen.Text(), "size="); !strings.HasPrefix(rest, "$") {
			size = strings.TrimSpace(rest)
		}
	}
	if err := <-ended; err != nil || size != "31 117" || raw() {
		t.Errorf("error %v, size %q, still raw %v; want none, 31 117, false", err, size, raw())
	}
}
