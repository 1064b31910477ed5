package storage

import (
	"io/fs"
	"syscall"
	"time"
)

// ChangeTime is when a local file's content or attributes last changed. Unlike mtime, it cannot be set.
func ChangeTime(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}
