package engine

import (
	"encoding/json"
	"os"
	"slices"

	"github.com/mrctl/mrctl/internal/sdk/shuffle"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

// Keys is a reducer's input.
type Keys struct {
	attempt *Attempt
	groups  *shuffle.Groups
	width   int
	// values is what is left of the current group, and weight the key's bytes so far.
	values   []byte
	weight   int64
	position task.Position
	// coldest is the weight that a key must beat to be one of the hot keys.
	coldest int64
	// Plain, if not nil, turns a stored key into the function's.
	Plain func(stored []byte) []byte
}

// Merge calls consume with a reducer's input.
func (a *Attempt) Merge(shape Shape, consume func(*Keys) error) error {
	maps, err := ReadManifest(a.Path(a.Spec.Manifest))
	if err != nil {
		return &task.Failure{Outcome: task.Lost, Message: "the list of the maps' results cannot be read: " + err.Error()}
	}
	segments := make([]shuffle.Segment, len(maps))
	for i, m := range maps {
		segments[i] = shuffle.Segment{ID: m.ID, Path: a.Path(a.Spec.MapsDir, m.ID, task.SegmentName(m.Index, a.Spec.Index))}
	}
	groups, err := shuffle.Merge(segments, shuffle.Merging{
		Options: a.options(), Partition: a.Spec.Index, Group: shape.Group,
		Budget: a.Budget(3, 4*maxBuffer), Scratch: a.Path(task.ScratchDir),
	})
	if err != nil {
		return err
	}
	defer groups.Close()
	err = consume(&Keys{attempt: a, groups: groups, width: shape.Width})
	// Damage comes first: the function may have failed only because its values were cut short.
	a.Abort(groups.Err())
	a.Result.Stats.BytesIn = a.Gauge.Read().Bytes
	return err
}

// ReadManifest reads the list of maps that feed a reducer.
func ReadManifest(path string) (maps []task.MapOutput, err error) {
	manifest, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return maps, json.Unmarshal(manifest, &maps)
}

// Survey is Each, and blames a key for its error or panic.
func (k *Keys) Survey(handle func(key []byte) error) error {
	gauge := k.attempt.Gauge
	return k.attempt.survey(func() error { return k.each(handle, gauge) })
}

// Each calls handle with the remaining keys, until it fails.
func (k *Keys) Each(handle func(key []byte) error) error { return k.each(handle, nil) }

func (k *Keys) each(handle func(key []byte) error, gauge *task.Gauge) error {
	a := k.attempt
	for a.fault == nil {
		key, ok := k.groups.NextKey()
		if !ok {
			return k.groups.Err()
		}
		if k.Plain != nil {
			key = k.Plain(key)
		}
		k.values, k.weight = nil, 0
		if k.position++; gauge != nil {
			if !a.enter(k.position) {
				continue
			}
			gauge.SetKey(key)
		}
		if err := handle(key); err != nil {
			return err
		}
		if k.weight > k.coldest {
			k.noteHot(key)
		}
	}
	return a.fault
}

// Next returns the current key's next value, which is valid until the next call.
func (k *Keys) Next() (value []byte, ok bool) {
	if len(k.values) == 0 {
		if k.values = k.groups.NextValues(); k.values == nil {
			return nil, false
		}
		k.weight += int64(len(k.values))
	}
	k.attempt.Result.Stats.RecordsIn++
	value, k.values = shuffle.CutValue(k.values, k.width)
	return value, true
}

func (k *Keys) noteHot(key []byte) {
	const hotKeys, longestKey = 5, 100
	hot := k.attempt.Result.Stats.HotKeys
	at := slices.IndexFunc(hot, func(h task.KeyCount) bool { return h.Count < k.weight })
	if at < 0 {
		at = len(hot)
	}
	hot = slices.Insert(hot, at, task.KeyCount{Key: task.Text(key[:min(len(key), longestKey)]), Count: k.weight})
	if len(hot) >= hotKeys {
		hot, k.coldest = hot[:hotKeys], hot[hotKeys-1].Count
	}
	k.attempt.Result.Stats.HotKeys = hot
}
