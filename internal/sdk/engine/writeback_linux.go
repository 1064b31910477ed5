package engine

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback ignores errors, which the fsync before publishing reports.
func startWriteback(file *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}
