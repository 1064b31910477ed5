package plugin

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"github.com/mrctl/mrctl/internal/sdk/engine"
	"github.com/mrctl/mrctl/internal/sdk/raw"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"google.golang.org/grpc"
)

// Serve serves function to the worker that started this process.
func Serve(function engine.Function) {
	if os.Getenv(Handshake.MagicCookieKey) != Handshake.MagicCookieValue {
		fmt.Fprintln(os.Stderr, "This is an mrctl function. Name its folder as `function` in a job file, and run `mrctl run`.")
		os.Exit(2)
	}
	syscall.CloseOnExec(HandshakeFD)
	syscall.CloseOnExec(GaugeFD)
	gauge, err := MapGauge(GaugeFD)
	if err != nil {
		fmt.Fprintln(os.Stderr, "mrctl: sharing progress with the worker:", err)
		os.Exit(1)
	}
	stdout, stderr := os.Stdout, os.Stderr
	os.Stdout = os.NewFile(HandshakeFD, "handshake")
	run := func(request Request) task.Result {
		// go-plugin has sent both over gRPC, where the last lines before a crash would be lost.
		os.Stdout, os.Stderr = stdout, stderr
		defer runtime.KeepAlive(tuneCollector(&request.Spec))
		return engine.Run(request.Root, &request.Spec, gauge, function)
	}
	goplugin.Serve(&goplugin.ServeConfig{
		HandshakeConfig: Handshake,
		Plugins:         goplugin.PluginSet{Name: &service{run: run}},
		Logger:          hclog.New(&hclog.LoggerOptions{Level: hclog.Error, Output: stderr}),
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(options, grpc.MaxRecvMsgSize(math.MaxInt32))...)
		},
	})
}

// MapGauge returns the gauge that lives in the file with descriptor fd.
func MapGauge(fd int) (*task.Gauge, error) {
	size := os.Getpagesize()
	if err := syscall.Ftruncate(fd, int64(size)); err != nil {
		return nil, err
	}
	memory, err := syscall.Mmap(fd, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	return raw.As[task.Gauge](memory), nil
}

// tuneCollector lets garbage use the memory that the attempt has to spare, and no more.
// The caller keeps ballast alive. It is never touched, and so takes no memory, but spares
// a function with a small heap most collections. More would push that heap out of the cache.
func tuneCollector(spec *task.Spec) (ballast []byte) {
	const workerMemory, mostBallast, growthPercent = 12 << 20, 14 << 20, 400
	if os.Getenv("GOMEMLIMIT") != "" || os.Getenv("GOGC") != "" {
		return nil
	}
	debug.SetGCPercent(growthPercent)
	debug.SetMemoryLimit(spec.Memory*7/8 - workerMemory - engine.UnmanagedMemory(spec))
	return make([]byte, min(spec.Memory/128, mostBallast))
}
