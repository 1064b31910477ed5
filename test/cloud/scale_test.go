package cloud

import (
	"bytes"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dustin/go-humanize"

	"github.com/mrctl/mrctl/coordinator/plan"
	"github.com/mrctl/mrctl/internal/inputs"
	"github.com/mrctl/mrctl/internal/sdk/records"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/sdk/transfer"
	"github.com/mrctl/mrctl/internal/storage"
)

// The simulated job is a sort, whose shuffle and output are as large as its input.
const (
	objectCount, objectSize = 1000, 10_000_000_000
	slots                   = 1000
	// slotSpeed is the bytes that a pod moves in a second. Computing takes no time, which only raises the rates.
	slotSpeed = 50_000_000
)

// The limits are from Amazon's "S3 multipart upload limits" and "Optimizing Amazon S3 performance",
// Kubernetes' "Scalability thresholds", and kube-scheduler's default for requests a second.
const (
	prefixReads, prefixWrites  = 5500, 3500
	mostParts, largestObjectGB = 10_000, 5 << 40 / 1_000_000_000
	namespacePods, clusterPods = 3000, 150_000
	podsScheduledInASecond     = 50
	noCap                      = 0
)

// endlessLines is an object of any size, which counts the requests to it.
type endlessLines struct{ requests *atomic.Int64 }

var someLines = bytes.Repeat([]byte("a line of text.\n"), 1<<10)

func (l endlessLines) ReadAt(buffer []byte, offset int64) (n int, err error) {
	l.requests.Add(1)
	for n < len(buffer) {
		n += copy(buffer[n:], someLines[(offset+int64(n))%int64(len(someLines)):])
	}
	return n, nil
}

// simulation adds up what a run's tasks ask of S3 when nothing fails.
type simulation struct {
	samples, maps, reducers int64
	reads, writes, largest  int64
	// The rates are per second, with every slot as busy as the task that asks the most.
	inputReads, shuffleReads, writeRate, podStarts int64
}

func rate(events, bytes int64) int64 { return (slots*events*slotSpeed + bytes - 1) / bytes }

func (s *simulation) read(m plan.Map) {
	var requests int64
	for _, p := range m.Pieces {
		requests += transfer.FetchRequests(p.Length)
	}
	s.reads += requests
	s.inputReads, s.podStarts = max(s.inputReads, rate(requests, m.Bytes())), max(s.podStarts, rate(1, m.Bytes()))
}

// write counts an object's parts, the requests that begin and end them, the check, and the task's record.
func (s *simulation) write(size int64) {
	requests := int64(transfer.Parts(size)) + 2 + 1
	s.writes, s.reads = s.writes+requests, s.reads+1
	s.largest, s.writeRate = max(s.largest, size), max(s.writeRate, rate(requests, size))
}

func simulate(t *testing.T) (s simulation) {
	var files []plan.Piece
	for i := range objectCount {
		name := fmt.Sprint("s3://bucket/in/", i)
		files = append(files, plan.Whole(inputs.File{Object: storage.Object{Address: name, Size: objectSize}, Source: name, Reading: task.Reading{Format: task.Lines}}))
	}
	var peeks atomic.Int64
	sizing, all := plan.Sizing{Slots: slots, Remote: true}, []plan.Map{{Pieces: files, Stored: plan.Fresh}}
	maps, err := sizing.Divide(all, func(whole plan.Piece, every int64) ([]task.Split, error) {
		return records.Cut(endlessLines{&peeks}, whole.FileSize, whole.Split, every, false)
	})
	check(t, err)
	reducers := sizing.Reducers(sizing.Weight(all, plan.IsFresh))
	samples, _ := sizing.Sample(maps, reducers)
	s = simulation{samples: int64(len(samples)), maps: int64(len(maps)), reducers: int64(reducers), reads: peeks.Load()}
	for _, m := range samples {
		s.read(m)
	}
	var requests, partition int64
	for _, m := range maps {
		s.read(m)
		s.write(transfer.BundleSize(reducers, m.Bytes()))
		segment := m.Bytes() / s.reducers
		requests, partition = requests+transfer.SegmentRequests(segment), partition+segment
	}
	// mrctl reads each map's record, and each reducer the manifest.
	s.reads, s.shuffleReads = s.reads+s.maps+s.reducers*(requests+1), rate(requests, partition)
	for range reducers {
		s.write(partition)
		// The copy to the output takes no more requests than the upload.
		s.write(partition)
	}
	return s
}

func TestTenTerabytesOnAThousandSlots(t *testing.T) {
	s := simulate(t)
	tasks := s.maps + s.reducers
	table := "| | Simulated | Limit |\n|---|---|---|\n"
	for _, row := range []struct {
		name         string
		value, limit int64
	}{
		{fmt.Sprintf("Pods: %s samples, %s maps and %s reducers", humanize.Comma(s.samples), humanize.Comma(s.maps), humanize.Comma(s.reducers)), s.samples + tasks, clusterPods},
		{"Pods at once", slots, namespacePods},
		{"Pods started a second", s.podStarts, podsScheduledInASecond},
		{"Objects: data and a record for each task, and the output", 2*tasks + s.reducers, noCap},
		{"The largest object, in GB", (s.largest + 1e9 - 1) / 1e9, largestObjectGB},
		{"Its parts", int64(transfer.Parts(s.largest)), mostParts},
		{"Reads, in thousands", (s.reads + 999) / 1000, noCap},
		{"Writes, in thousands", (s.writes + 999) / 1000, noCap},
		{"Writes a second, all prefixes together", s.writeRate, prefixWrites},
		{"Reads a second of the input's prefix", s.inputReads, prefixReads},
		{"Reads of one map's prefix, if all slots ask in the same second", slots * transfer.SegmentRequests(s.largest/s.reducers), prefixReads},
	} {
		limit := humanize.Comma(row.limit)
		if row.limit == noCap {
			limit = "none"
		} else if row.value > row.limit {
			t.Errorf("%s: %d is above the limit of %d", row.name, row.value, row.limit)
		}
		table += fmt.Sprintf("| %s | %s | %s |\n", row.name, humanize.Comma(row.value), limit)
	}
	t.Log("\n" + table)
	together := fmt.Sprintf("%d,000 times a second", s.shuffleReads/1000)
	partitions := fmt.Sprintf("into %d partitions", (s.shuffleReads+prefixReads-1)/prefixReads)
	unsplit := fmt.Sprintf("%.0f hours", float64(s.reads)/prefixReads/3600)
	for _, text := range []string{table, together, partitions, unsplit} {
		if !strings.Contains(readCheckout(t, manual), text) {
			t.Errorf("%s does not say:\n%s", manual, text)
		}
	}
}
