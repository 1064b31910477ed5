// Package task holds the vocabulary that the coordinator, the worker and the
// function share: what an attempt must do, how far it has come, and how it
// ended. It imports nothing else from this module.
package task
