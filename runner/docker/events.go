package docker

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/docker/docker/api/types/events"
	"github.com/docker/docker/client"

	"github.com/mrctl/mrctl/runner/internal/owner"
)

// eventDelay is how long after a container's exit its events are waited for.
const eventDelay = 500 * time.Millisecond

// eventLog learns why containers ended. They remove themselves, so they cannot
// be inspected afterwards.
type eventLog struct {
	client *client.Client
	owner  owner.Owner

	subscribing sync.Mutex
	subscribed  atomic.Bool

	mu         sync.Mutex
	containers map[string]*containerEvents
}

// containerEvents holds what has happened to one container.
type containerEvents struct {
	outOfMemory latch
	// signalled means that the engine sent a signal, on anyone's behalf.
	signalled latch
	died      latch
}

// latch is closed when its event first arrives.
type latch chan struct{}

func (l latch) happened() bool {
	select {
	case <-l:
		return true
	default:
		return false
	}
}

func newEventLog(cli *client.Client, by owner.Owner) *eventLog {
	return &eventLog{client: cli, owner: by, containers: map[string]*containerEvents{}}
}

// subscribe makes the runner's one subscription, anew if the engine has dropped it.
func (l *eventLog) subscribe(ctx context.Context) {
	l.subscribing.Lock()
	defer l.subscribing.Unlock()
	if l.subscribed.Swap(true) {
		return
	}
	filter := ownedBy(l.owner)
	filter.Add("type", string(events.ContainerEventType))
	for _, action := range []events.Action{events.ActionOOM, events.ActionKill, events.ActionDie} {
		filter.Add("event", string(action))
	}
	messages, dropped := l.client.Events(ctx, events.ListOptions{Filters: filter})
	go func() {
		defer l.subscribed.Store(false)
		for {
			select {
			case message := <-messages:
				l.record(message)
			case <-dropped: //nolint:errcheck // Whatever the cause, the next Start subscribes again.
				return
			}
		}
	}()
}

func (l *eventLog) record(message events.Message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := l.containers[message.Actor.ID]
	if c == nil {
		return
	}
	var event latch
	switch message.Action {
	case events.ActionOOM:
		event = c.outOfMemory
	case events.ActionKill:
		event = c.signalled
	case events.ActionDie:
		event = c.died
	default:
		return
	}
	if !event.happened() {
		close(event)
	}
}

func (l *eventLog) follow(id string) *containerEvents {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.containers[id] = &containerEvents{outOfMemory: make(latch), signalled: make(latch), died: make(latch)}
	return l.containers[id]
}

func (l *eventLog) forget(id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.containers, id)
}

// settle waits briefly for the events that explain a failure. They come before
// the event of the exit itself, except that a kill for memory can be late.
func (c *containerEvents) settle(status int) {
	died := c.died
	if status == killedStatus {
		died = nil
	}
	select {
	case <-died:
	case <-c.outOfMemory:
	case <-c.signalled:
	case <-time.After(eventDelay):
	}
}
