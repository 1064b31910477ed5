//go:build !linux

package shuffle

import "os"

func uncache(*os.File, int64, int64) {}

func useHugePages([]byte) {}
