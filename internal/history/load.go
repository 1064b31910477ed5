package history

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// errStop ends a visit of lines early.
var errStop = errors.New("stop reading")

// errNoHeader is from a run that is about to start, or was killed as it did.
var errNoHeader = errors.New("its journal is empty")

// List returns the runs, newest first, without their tasks and counters. If
// some cannot be read, it returns the others along with the error.
func List(localDir string) ([]Run, error) {
	ids, err := runIDs(localDir)
	runs := []Run{}
	for _, id := range ids {
		if run, problem := read(localDir, id, false); problem == nil {
			runs = append(runs, *run)
		} else if !errors.Is(problem, errNoHeader) {
			err = errors.Join(err, problem)
		}
	}
	return runs, err
}

// Load returns the run whose ID starts with id, or the latest if id is empty.
func Load(localDir, id string) (*Run, error) {
	ids, err := runIDs(localDir)
	if err != nil {
		return nil, err
	}
	matches := slices.DeleteFunc(ids, func(full string) bool { return !strings.HasPrefix(full, id) })
	if id != "" && len(matches) == 0 {
		return nil, fmt.Errorf("there is no run %q in %s; mrctl runs lists them", id, localDir)
	}
	if id != "" && len(matches) > 1 {
		return nil, fmt.Errorf("%d runs start with %q, such as %s and %s; give more of the ID", len(matches), id, matches[0], matches[1])
	}
	for _, match := range matches {
		if run, err := read(localDir, match, true); id != "" || !errors.Is(err, errNoHeader) {
			return run, err
		}
	}
	return nil, fmt.Errorf("no run is recorded in %s; start one with mrctl run, or name the job with --config", localDir)
}

// read replays a run's journal, or only its first and last lines.
func read(localDir, id string, whole bool) (*Run, error) {
	// Asking before reading keeps a run that ends just now from looking interrupted.
	live, err := isLive(localDir, id)
	if err != nil {
		return nil, err
	}
	path := runFile(localDir, id, journalFile)
	head, offset, err := readHeader(path)
	if err != nil {
		return nil, fmt.Errorf("run %s: %w", id, err)
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !whole {
		last, err := lastLineStart(path, info.Size())
		if err != nil {
			return nil, err
		}
		offset = max(offset, last)
	}
	head.Run.ID = id
	ledger := newLedger(head.Run)
	_, err = readLines(path, offset, func(e event) error {
		if whole || e.End != nil {
			ledger.apply(e)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if ledger.run.Status == Running && !live {
		ledger.apply(event{End: &ending{Status: Interrupted, Time: withFraction(info.ModTime())}})
	}
	return &ledger.run, nil
}

func readHeader(path string) (head header, end int64, err error) {
	end, err = readLines(path, 0, func(h header) error {
		head = h
		return errStop
	})
	switch {
	case err == nil:
		return head, end, errNoHeader
	case !errors.Is(err, errStop):
		return head, end, err
	case head.Version != formatVersion:
		return head, end, fmt.Errorf("its journal has format %d, and this mrctl reads format %d; use the mrctl that wrote it", head.Version, formatVersion)
	}
	return head, end, nil
}
