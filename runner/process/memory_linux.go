package process

import "golang.org/x/sys/unix"

func machineMemory() int64 {
	var info unix.Sysinfo_t
	// The call fails only for a bad pointer.
	_ = unix.Sysinfo(&info)
	return int64(info.Totalram) * int64(info.Unit)
}
