// Package cgroup reads a container's own memory accounting. It imports nothing from this module.
package cgroup

import (
	"os"
	"strconv"
	"strings"
	"sync"
)

// OOMKills is how many of the container's processes were killed for memory.
// Exit statuses do not tell: `a | b` succeeds when a is killed.
func OOMKills() int {
	n, _ := strconv.Atoi(field(eventsFile(), "oom_kill "))
	return n
}

// Readable reports whether OOMKills can tell.
func Readable() bool { return eventsFile() != "" }

// eventsFile tries cgroup v1, and then v2 with or without a cgroup namespace.
var eventsFile = sync.OnceValue(func() string {
	for _, path := range []string{
		"/sys/fs/cgroup/memory/memory.oom_control",
		"/sys/fs/cgroup/memory.events",
		"/sys/fs/cgroup" + field("/proc/self/cgroup", "0::") + "/memory.events",
	} {
		if field(path, "oom_kill ") != "" {
			return path
		}
	}
	return ""
})

// field returns the rest of a file's first line that starts with prefix, or "".
func field(path, prefix string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if rest, ok := strings.CutPrefix(line, prefix); ok {
			return strings.TrimSpace(rest)
		}
	}
	return ""
}
