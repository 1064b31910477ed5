//go:build !linux

package engine

import "os"

func startWriteback(*os.File, int64, int64) {}
