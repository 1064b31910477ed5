package docker

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/docker/docker/api/types/filters"
)

// ownerLabel marks a container with the runner that made it.
const ownerLabel = "mrctl.owner"

// owner names one runner in one process.
type owner struct {
	// machine names the set of processes in which pid has a meaning.
	machine string
	pid     int
	nonce   string
}

func newOwner() owner {
	// Whichever of these the system has tell it from others on the same engine,
	// such as containers that were given its socket.
	host, _ := os.Hostname()
	id, _ := os.ReadFile("/etc/machine-id")
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", host, id, namespace))
	return owner{machine: fmt.Sprintf("%x", digest[:8]), pid: os.Getpid(), nonce: rand.Text()[:8]}
}

func (o owner) String() string { return fmt.Sprintf("%s/%d/%s", o.machine, o.pid, o.nonce) }

// filter selects the owner's containers.
func (o owner) filter() filters.Args {
	return filters.NewArgs(filters.Arg("label", ownerLabel+"="+o.String()))
}

// outlives reports whether the process named by another owner's label has certainly ended.
func (o owner) outlives(label string) bool {
	rest, sameMachine := strings.CutPrefix(label, o.machine+"/")
	number, _, _ := strings.Cut(rest, "/")
	pid, err := strconv.Atoi(number)
	return sameMachine && err == nil && pid > 0 && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
}
