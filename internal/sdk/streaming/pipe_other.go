//go:build !linux

package streaming

func growPipe(int) {}
