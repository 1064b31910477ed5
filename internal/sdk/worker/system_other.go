//go:build !linux

package worker

import "syscall"

const maxRSSUnit = 1

func hideFromFunction() error { return nil }

func functionAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func preferForOOMKill(int) {}
