// Package wire is the protocol between a worker and the coordinator, on the
// worker's stdin and stdout. It imports only internal/sdk from this module.
//
// The worker pulls: it calls ApplyTask, sends heartbeats, and calls SubmitTask.
// A stream to a pod can lose bytes, so each message is one checksummed line,
// a damaged line is ignored, and a call is repeated until it is answered.
package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"path/filepath"
	"time"

	"github.com/mrctl/mrctl/internal/sdk/handoff"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/sdk/transfer"
)

// Version changes with the protocol, the Spec and the format of segments.
const Version = 1

// Call is a message from the worker. One field is set.
type Call struct {
	ApplyTask  *Application `json:"apply_task,omitempty"`
	Heartbeat  *Heartbeat   `json:"heartbeat,omitempty"`
	SubmitTask *Submission  `json:"submit_task,omitempty"`
}

// Application asks for a task.
type Application struct {
	Version int `json:"version"`
	// SeesOOMKills is false where the worker cannot read its cgroup.
	SeesOOMKills bool `json:"sees_oom_kills"`
	// Root is the worker's root folder.
	Root string `json:"root"`
}

// Heartbeat says that the worker lives, and what the function did since the last.
type Heartbeat struct {
	Progress task.Progress `json:"progress"`
	Log      task.Text     `json:"log,omitempty"`
}

// Submission reports how the attempt ended. A worker that uploads submits
// twice: with Listing to get tickets, and then with ETags as well.
type Submission struct {
	Result     task.Result      `json:"result"`
	PeakMemory int64            `json:"peak_memory,omitempty"`
	Listing    *handoff.Listing `json:"listing,omitempty"`
	ETags      [][]string       `json:"etags,omitempty"`
}

// WantsTickets reports whether the worker has objects still to send.
func (s *Submission) WantsTickets() bool {
	return s.Result.Failure == nil && s.Listing != nil && s.ETags == nil && len(s.Listing.Objects()) > 0
}

// Answer is a message from the coordinator. An empty one renews the worker's lease.
type Answer struct {
	Task *Assignment `json:"task,omitempty"`
	// Tickets has one entry for each of the Listing's objects.
	Tickets []transfer.Ticket `json:"tickets,omitempty"`
	// Done lets the worker exit.
	Done bool `json:"done,omitempty"`
}

// Assignment is a task and its surroundings.
type Assignment struct {
	Spec task.Spec `json:"spec"`
	// Function is the function's command line.
	Function []string          `json:"function"`
	Env      map[string]string `json:"env,omitempty"`
	Secrets  map[string]string `json:"secrets,omitempty"`
	// Remote is set when the worker moves its own input and output.
	Remote *handoff.Inbound `json:"remote,omitempty"`
	// Discard spares a Remote worker the upload.
	Discard bool `json:"discard,omitempty"`
	// Hold makes the worker set the attempt up and wait, for a shell.
	Hold bool `json:"hold,omitempty"`
}

// Environment returns the variables that the function gets on top of its image's.
func (a *Assignment) Environment(root string) []string {
	temp := filepath.Join(root, task.TempDir)
	env := []string{"HOME=" + temp, "TMPDIR=" + temp}
	for _, variables := range []map[string]string{a.Env, a.Secrets} {
		for name, value := range variables {
			env = append(env, name+"="+value)
		}
	}
	return append(env, a.Spec.Variables(root)...)
}

// The protocol's times. A worker that hears nothing for a Lease exits.
const (
	HeartbeatEvery = 250 * time.Millisecond
	// RemoteHeartbeatEvery is kinder to an API server that relays a thousand streams.
	RemoteHeartbeatEvery = time.Second
	Lease                = 2 * time.Minute
)

// WholeLog is how much of an attempt's output is kept with nothing left out.
const WholeLog = 6 << 20

// Send writes one message.
func Send[M Call | Answer](w io.Writer, message M) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	_, err = w.Write(fmt.Appendf(nil, "\n%s%s\n", checksum(body), body))
	return err
}

func checksum(body []byte) string { return fmt.Sprintf("%08x ", crc32.ChecksumIEEE(body)) }

const longestLine = 1 << 30

// Receive returns the intact messages of r. The channel closes when r ends, and must be drained.
func Receive[M Call | Answer](r io.Reader) <-chan M {
	messages := make(chan M)
	go func() {
		defer close(messages)
		lines := bufio.NewScanner(r)
		lines.Buffer(nil, longestLine)
		for lines.Scan() {
			var message M
			start := bytes.IndexByte(lines.Bytes(), ' ') + 1
			sum, body := lines.Bytes()[:start], lines.Bytes()[start:]
			if string(sum) == checksum(body) && json.Unmarshal(body, &message) == nil {
				messages <- message
			}
		}
	}()
	return messages
}
