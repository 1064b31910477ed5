// Package records turns files into records, and keys and values into files.
// It also cuts a file into splits, so that where a record ends is decided in
// one place. It imports only the task package from this module.
//
// Bytes pass through these layers on their way in:
//
//	stored   one split's range of a file, hashed as it is read
//	decoder  gzip, zstd or bzip2, and then UTF-16
//	scanner  lines, found in place in a reused buffer
//	Reader   a record of the input's format
package records
