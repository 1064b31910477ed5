// Package mrctl carries the source of the SDK and the worker inside the mrctl
// binary, because the module is on no proxy and functions must still compile
// against it. It imports nothing from this module. To write a function, see
// [github.com/mrctl/mrctl/plugins/mr].
package mrctl

import "embed"

// Source holds the module's files that a function or a worker is compiled from.
//
//go:embed go.mod go.sum plugins/mr plugins/mrtest internal/sdk cmd/mrctl-worker
var Source embed.FS
