package worker

import (
	"context"
	"time"

	"github.com/mrctl/mrctl/internal/sdk/wire"
)

func (w *worker) beat(ctx context.Context) {
	every := wire.HeartbeatEvery
	if w.Remote != nil {
		every = wire.RemoteHeartbeatEvery
	}
	for ticks := time.Tick(every); ; {
		select {
		case <-ticks:
			w.heartbeat()
		case <-ctx.Done():
			return
		}
	}
}

func (w *worker) heartbeat() {
	progress := w.gauge.Read()
	progress.Ticks += w.transfers.Read().Ticks
	progress.Key = w.log.excerpt(progress.Key)
	// The lock keeps pieces of the log in order, and before the submission.
	w.log.sending.Lock()
	defer w.log.sending.Unlock()
	w.channel.send(wire.Call{Heartbeat: &wire.Heartbeat{Progress: progress, Log: w.log.take()}})
}
