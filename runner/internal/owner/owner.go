// Package owner names the process that made a container or a pod, so that a
// later run can remove what a dead one left. It imports only the standard library.
package owner

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// Label marks a container or a pod with its Owner's String.
const Label = "mrctl.owner"

// Owner names one runner in one process.
type Owner struct {
	// Machine names the set of processes in which PID has a meaning.
	Machine string
	PID     int
	Nonce   string
}

// New returns an Owner in this process.
func New() Owner {
	// Whichever of these the system has tell it from others, such as containers on it.
	host, _ := os.Hostname()
	id, _ := os.ReadFile("/etc/machine-id")
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", host, id, namespace))
	return Owner{Machine: fmt.Sprintf("%x", digest[:8]), PID: os.Getpid(), Nonce: rand.Text()[:8]}
}

// String is a valid label value in Docker and in Kubernetes.
func (o Owner) String() string { return fmt.Sprintf("%s.%d.%s", o.Machine, o.PID, o.Nonce) }

// Outlives reports whether the process named by another Owner's label has certainly ended.
func (o Owner) Outlives(label string) bool {
	rest, sameMachine := strings.CutPrefix(label, o.Machine+".")
	number, _, _ := strings.Cut(rest, ".")
	pid, err := strconv.Atoi(number)
	return sameMachine && err == nil && pid > 0 && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
}
