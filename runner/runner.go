// Package runner defines how the coordinator starts, watches and kills one
// worker, wherever it runs. Its subpackages docker, process and kubernetes
// implement the interface, and runnertest is the suite that they all pass.
// Runners may import images, and never the coordinator.
package runner

import (
	"context"
	"io"

	"github.com/mrctl/mrctl/images"
)

// Label marks every container and pod. Its value is the run's ID.
const Label = "mrctl.run"

// Runner places workers. Its methods may be called concurrently.
type Runner interface {
	// Info describes the place where workers run.
	Info() Info
	// Prepare builds, loads, pulls or pushes what is needed to run code. It is
	// quick when nothing changed.
	Prepare(ctx context.Context, code Code) (Program, error)
	// Start starts one worker. An error that is not Permanent is worth a retry.
	// Once Start has returned, ctx has no hold on the worker.
	Start(ctx context.Context, spec Spec) (Worker, error)
	// Ping fails while the engine or the API server cannot be reached, when a
	// worker's silence says nothing about the worker.
	Ping(ctx context.Context) error
	// Close kills the workers that still run, and returns when all are removed.
	Close() error
}

// Info describes a runner.
type Info struct {
	// Name is the value of the job's runtime key.
	Name string
	// Slots is the default number of attempts at once.
	Slots int
	// Memory is the number of bytes that all attempts may use together.
	Memory int64
	// DefaultMemory is the limit of an attempt when the job sets none, or 0 for a share of Memory.
	DefaultMemory int64
	// Isolated is true when a worker without Spec.Network sees only its mounts.
	Isolated bool
	// Remote is true when workers cannot mount this machine's files, and their channel may drop.
	Remote bool
	// Syncs is a folder whose whole file system is synced whenever a worker starts or ends, or empty.
	Syncs string
	// Warnings name the limits that cannot be enforced here. The user must see them.
	Warnings []string
}

// Code is what a stage of a job runs.
type Code struct {
	// Function is the path of a Go package folder or file, or empty.
	Function string
	// Image is the base of Function, or the image of Commands, or with neither
	// an image made by mrctl build.
	Image string
	// Commands is true when the worker's built-in function runs commands.
	Commands bool
}

// Program is Code that is ready to start.
type Program struct {
	// Image is the reference that workers start from, or empty for processes.
	Image string
	// Identity changes whenever the function, the worker or the image does.
	Identity Identity
	// Lab is true for a function that was written for the MIT lab.
	Lab bool
	// Worker is the worker's command line. The runner adds the root folder as its last argument.
	Worker []string
	// Function is the command line with which the worker starts the function.
	// For commands it is Worker followed by BuiltIn.
	Function []string
	// Carried says where the runner finds a worker that is not in Image: a
	// folder to mount, or an image to copy it from.
	Carried string
}

// FunctionProgram returns the Program of an image that holds a function and its worker.
func FunctionProgram(image string, identity Identity, lab bool) Program {
	return Program{
		Image: image, Identity: identity, Lab: lab,
		Worker: images.Worker{}.Command(images.WorkerDir), Function: []string{images.FunctionPath},
	}
}

// BuiltIn is the argument that makes the worker's binary serve commands as a function.
const BuiltIn = "--commands"

// Identity holds the digests that name a Program.
type Identity struct {
	// Code is the digest of the function's binary and the worker's.
	Code string
	// Base is the ID of the user's image, or empty.
	Base string
}

// Root is a worker's root folder in a container. Under it, TaskDir is writable
// and on disk, and each Mount is read-only. A process gets the same layout in a
// temporary folder.
const (
	Root    = "/mrctl"
	TaskDir = "task"
)

// Spec describes one worker.
type Spec struct {
	Program Program
	// Run is the run's ID, and Name is unique among all runs. Both are valid DNS labels.
	Run, Name string
	// Dir is the caller's folder that becomes TaskDir. Its subfolder tmp exists,
	// and is also a container's /tmp. A remote runner uses empty volumes instead.
	Dir    string
	Mounts []Mount
	// Memory is the limit in bytes, with no swap. CPUs is a cap, or 0 for none.
	Memory int64
	CPUs   float64
	// Scratch is the number of bytes that the attempt is expected to keep in TaskDir.
	Scratch int64
	// Network is empty for none, DefaultNetwork, or the name of a Docker network.
	Network string
}

// DefaultNetwork asks for the network that the runtime gives by default.
const DefaultNetwork = "default"

// Mount shows one of the caller's files or folders, read-only.
type Mount struct {
	Source string
	// Target is relative to the root folder.
	Target string
}

// Worker is one running container, pod or process. Reading and writing reach
// its stdout and stdin, and reading ends when it has ended. On a Remote runner
// the streams reconnect by themselves, and bytes may be lost when they do.
type Worker interface {
	io.ReadWriter
	// ID is the container's ID, the pod's name or the process's ID.
	ID() string
	// Kill ends the worker and all that it started. It does not wait.
	Kill()
	// Wait returns when the worker has ended, or is out of reach after Kill.
	// Removal may still be under way. It may be called more than once.
	Wait() Exit
}

// Exit says how a worker ended.
type Exit struct {
	// Code is the exit status, 128 plus a signal's number, or -1 if unknown.
	Code int
	// OutOfMemory is true if the worker failed and was killed for memory.
	OutOfMemory bool
	// Detail is the end of the worker's own stderr, or the runtime's reason.
	Detail string
}

// Shell is a Worker in which the user can open a shell.
type Shell interface {
	// Shell runs sh beside the worker, in dir under the root folder, with env
	// added, on the caller's terminal or standard streams.
	Shell(ctx context.Context, dir string, env []string) error
}

// Permanent marks an error that no retry will mend, such as a missing right.
type Permanent struct{ Err error }

func (p Permanent) Error() string { return p.Err.Error() }
func (p Permanent) Unwrap() error { return p.Err }
