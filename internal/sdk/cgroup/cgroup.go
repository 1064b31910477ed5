// Package cgroup reads a container's own memory accounting. It imports nothing from this module.
package cgroup

import (
	"bytes"
	"os"
	"strconv"
)

// OOMKills is how many of the container's processes were killed for memory.
// Exit statuses do not tell: `a | b` succeeds when a is killed.
func OOMKills() int {
	for _, path := range []string{"/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"} {
		text, _ := os.ReadFile(path)
		for line := range bytes.Lines(text) {
			if count, ok := bytes.CutPrefix(line, []byte("oom_kill ")); ok {
				n, _ := strconv.Atoi(string(bytes.TrimSpace(count)))
				return n
			}
		}
	}
	return 0
}
