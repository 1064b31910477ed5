package coordinator

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/mrctl/mrctl/coordinator/store"
	"golang.org/x/sys/unix"
)

// growth is how much this run's maps have read and written.
type growth struct {
	maps          int
	read, written int64
}

// checkRoom ends a job early whose remaining maps, going by those so far, cannot fit on the disk.
func (d *driver) checkRoom(committed *store.Record) error {
	// Maps differ, so the estimate needs a few of them, a fair share of the input and a margin.
	const enoughMaps, enoughShare, enoughBytes, margin = 2, 20, 1 << 30, 1.25
	g := &d.growth
	g.maps, g.read, g.written = g.maps+1, g.read+committed.Stats.BytesIn, g.written+committed.Bytes()
	var disk unix.Statfs_t
	if g.maps < enoughMaps || g.read == 0 || d.run.state.InS3() || unix.Statfs(d.run.state.Local(), &disk) != nil {
		return nil
	}
	tally := d.scheduler.Tally()
	left := tally.Bytes - tally.BytesDone
	if g.read < min((g.read+left)/enoughShare, enoughBytes) {
		return nil
	}
	needed := float64(left) * float64(g.written) / float64(g.read)
	if free := disk.Bavail * uint64(disk.Bsize); needed > margin*float64(free) {
		return fmt.Errorf("the job will not fit on the disk: its remaining maps will write about %s, and %s has %s free. "+
			"Free some space, set compress_shuffle or move work_dir, and run again",
			humanize.IBytes(uint64(needed)), d.run.job.WorkDir, humanize.IBytes(free))
	}
	return nil
}

func onOneDevice(path, other string) bool {
	var a, b unix.Stat_t
	return unix.Stat(path, &a) == nil && unix.Stat(other, &b) == nil && a.Dev == b.Dev
}
