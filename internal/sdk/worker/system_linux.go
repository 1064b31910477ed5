package worker

import (
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const maxRSSUnit = 1024

// hideFromFunction keeps the function, which runs as the same user, from
// opening the worker's channel or reading its memory through /proc.
func hideFromFunction() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }

func functionAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// preferForOOMKill lets the worker live to report. If it fails, the runner tells of the kill instead.
func preferForOOMKill(pid int) {
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", pid), []byte("1000"), 0)
}
