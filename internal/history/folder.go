package history

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const keptRuns = 50

func runsDir(localDir string) string { return filepath.Join(localDir, "runs") }

func runFile(localDir, id, name string) string { return filepath.Join(runsDir(localDir), id, name) }

// newID makes a DNS label that sorts by time: the date and time in UTC, the
// microsecond, and a random part, since machines may share a cluster.
func newID(now time.Time) string {
	micros := strconv.FormatInt(int64(now.Nanosecond()/1000), 36)
	return fmt.Sprintf("%s-%04s%s", now.UTC().Format("20060102-150405"), micros, strings.ToLower(rand.Text()[:4]))
}

// runIDs lists the runs' folders, newest first.
func runIDs(localDir string) ([]string, error) {
	entries, err := os.ReadDir(runsDir(localDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	isID := regexp.MustCompile(`^\d{8}-\d{6}-[0-9a-z]{8}$`)
	var ids []string
	for _, entry := range slices.Backward(entries) {
		if entry.IsDir() && isID.MatchString(entry.Name()) {
			ids = append(ids, entry.Name())
		}
	}
	return ids, nil
}

// isLive reports whether a recorder holds the run's lock.
func isLive(localDir, id string) (bool, error) {
	probe := flock.New(runFile(localDir, id, journalFile), flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !free, err
}

// lockRuns keeps others from removing a run between its making and its locking.
func lockRuns(localDir string) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(runsDir(localDir), ".lock"), flock.SetFlag(os.O_RDWR|os.O_CREATE), flock.SetPermissions(0o644))
	return lock, lock.Lock()
}

// prune removes the runs that are neither live nor among the newest.
func prune(localDir string, keep int) error {
	ids, err := runIDs(localDir)
	for _, id := range ids[min(keep, len(ids)):] {
		live, problem := isLive(localDir, id)
		if problem == nil && !live {
			problem = os.RemoveAll(filepath.Join(runsDir(localDir), id))
		}
		err = errors.Join(err, problem)
	}
	return err
}

// Clear removes every run that is not live.
func Clear(localDir string) error {
	lock, err := lockRuns(localDir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer lock.Close()
	return prune(localDir, 0)
}
