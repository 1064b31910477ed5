//go:build !linux

package shuffle

func allocate[T any](n int) []T { return make([]T, n) }

func release[T any]([]T) {}
