package streaming

import "golang.org/x/sys/unix"

// growPipe ignores errors: a pipe of the default size is only slower.
func growPipe(fd int) { _, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, pipeSize) }
