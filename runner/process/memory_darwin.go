package process

import "golang.org/x/sys/unix"

func machineMemory() int64 {
	// Every release of macOS has this name.
	size, _ := unix.SysctlUint64("hw.memsize")
	return int64(size)
}
