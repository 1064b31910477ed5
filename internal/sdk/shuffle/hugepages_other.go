//go:build !linux

package shuffle

func useHugePages([]byte) {}
