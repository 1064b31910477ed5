package worker

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/mrctl/mrctl/internal/sdk/wire"
)

// channel is the worker's end of the protocol.
type channel struct {
	sending sync.Mutex
	answers chan wire.Answer
}

// openChannel starts listening. The context that it returns ends when the coordinator is gone.
func openChannel(ctx context.Context) (context.Context, *channel, error) {
	// A write to a coordinator that is gone must not end the worker before it has ended the function.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if err := hideFromFunction(); err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	c := &channel{answers: make(chan wire.Answer, 1)}
	lease := time.AfterFunc(wire.Lease, func() { cancel(errors.New("the coordinator has been silent for too long")) })
	go func() {
		for answer := range wire.Receive[wire.Answer](os.Stdin) {
			lease.Reset(wire.Lease)
			if answer.Task == nil && answer.Tickets == nil && !answer.Done {
				continue
			}
			// Only the latest answer can be the one that a call waits for.
			select {
			case <-c.answers:
			default:
			}
			c.answers <- answer
		}
		cancel(errors.New("the coordinator is gone"))
	}()
	return ctx, c, nil
}

// send ignores errors: a broken stream also ends stdin.
func (c *channel) send(call wire.Call) {
	c.sending.Lock()
	defer c.sending.Unlock()
	_ = wire.Send(os.Stdout, call)
}

// call repeats a call until the answer that it wants comes.
func (c *channel) call(ctx context.Context, call wire.Call, wanted func(wire.Answer) bool) (wire.Answer, error) {
	for pause := 200 * time.Millisecond; ctx.Err() == nil; pause = min(pause*5/4, 5*time.Second) {
		c.send(call)
		select {
		case answer := <-c.answers:
			if wanted(answer) {
				return answer, nil
			}
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	return wire.Answer{}, context.Cause(ctx)
}
