package oracle

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
)

// kind is a function: one of testdata/function, or arguments for testdata/command.
type kind struct {
	name                      string
	effect                    effect
	mapper, combiner, reducer string
}

var kinds = []kind{
	{name: "list"},
	{name: "order", effect: sorts},
	{name: "reduce", effect: folds},
	{name: "combine-flat", effect: folds},
	{name: "combine-string", effect: folds},
	{name: "mapper", mapper: "pass"},
	{name: "reducer", effect: folds, mapper: "lift", reducer: "fold"},
	{name: "combiner", effect: folds, mapper: "lift", combiner: "fold", reducer: "fold"},
	{name: "key-fields", effect: sorts, mapper: "add-field", reducer: "drop-field"},
}

type stage struct {
	kind
	keyLength           int
	reducers, partition string
}

// job is all that decides the output, besides the input.
type job struct {
	stages []stage
	// ordered is true if the parts, joined, have an order that does not depend on a hash.
	ordered              bool
	compression, crashes string
}

// dice draws a round. In a large one, the first stage's maps outgrow their memory.
type dice struct {
	*rand.Rand
	large bool
	keys  [][]byte
}

func pick[T any](d *dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d *dice) job() job {
	j := job{ordered: true, compression: pick(d, "none", "none", "gzip", "zstd"), crashes: pick(d, "", fmt.Sprint(d.Int()))}
	for i := range pick(d, 1, 1, 2, 3) {
		s := stage{kind: pick(d, kinds...), reducers: pick(d, "1", "2", "3", "5", "auto"), partition: pick(d, "hash", "range")}
		spills := d.large && i == 0
		if s.effect == lists && !spills && d.IntN(3) == 0 {
			s.reducers, s.partition = "0", "hash"
		} else if d.IntN(2) == 0 && j.ordered && !spills {
			// Keys are merged only where the order of their values is defined.
			s.keyLength = pick(d, 1, 2, 8, 9)
		}
		if s.reducers != "0" {
			j.ordered = s.reducers == "1" || s.partition == "range"
		}
		j.stages = append(j.stages, s)
	}
	return j
}

// settings is a job file's keys. YAML reads JSON.
type settings map[string]json.RawMessage

func set[T any](s settings, key string, value T) { s[key], _ = json.Marshal(value) }

// file returns the job's file, with random values for all that must not change its output.
func (d *dice) file(j job, inputBytes int, c code) string {
	var stages []settings
	for i, s := range j.stages {
		keys := s.settings(c)
		set(keys, "name", fmt.Sprint("s", i))
		set(keys, "env", map[string]string{"KIND": s.name, "KEY_LENGTH": strconv.Itoa(s.keyLength), "CRASHES": j.crashes})
		set(keys, "reducers", s.reducers)
		set(keys, "partition", s.partition)
		set(keys, "compress_shuffle", d.IntN(2) == 0)
		set(keys, "memory", pick(d, "32MiB", "64MiB", "auto"))
		set(keys, "split_size", pick(d, "auto", strconv.Itoa(1+inputBytes/(1+d.IntN(8)))))
		if d.large && i == 0 {
			set(keys, "memory", "32MiB")
			set(keys, "split_size", "1GiB")
		}
		stages = append(stages, keys)
	}
	keys := settings{}
	set(keys, "stages", stages)
	set(keys, "input", "in")
	set(keys, "cache", true)
	set(keys, "parallelism", 1+d.IntN(4))
	set(keys, "output_compression", j.compression)
	text, _ := json.Marshal(keys)
	return string(text)
}

func (k kind) settings(c code) settings {
	keys := settings{}
	if k.mapper == "" {
		set(keys, "function", c.function)
		return keys
	}
	set(keys, "files", c.command)
	set(keys, "image", c.image)
	for key, argument := range map[string]string{"mapper": k.mapper, "combiner": k.combiner, "reducer": k.reducer} {
		if argument != "" {
			set(keys, key, []string{"./command", argument})
		}
	}
	if k.name == "key-fields" {
		set(keys, "key_fields", 2)
		set(keys, "partition_fields", 1)
	}
	return keys
}

// text draws from bytes at the edges of comparing and escaping. It has no tab, line break or byte-order mark.
func (d *dice) text(length int) []byte {
	const alphabet = "\x00\x01 \\abn\x7f\x80\xff"
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[d.IntN(len(alphabet))]
	}
	return text
}

// drawKeys makes a pool of keys, many of which start alike.
func (d *dice) drawKeys() {
	count := pick(d, 1, 3, 30, 3000)
	if d.large {
		count = 400_000
	}
	start := d.text(pick(d, 7, 8, 17, 40, 200))
	if d.large {
		start = start[:min(len(start), 40)]
	}
	d.keys = nil
	for range count {
		tail := d.IntN(4)
		if d.large {
			tail += 6
		}
		d.keys = append(d.keys, slices.Concat(start[:pick(d, 0, d.IntN(len(start)), len(start))], d.text(tail)))
	}
}

func (d *dice) pairs(count int) (pairs []pair) {
	hot := pick(d, 0, 0.3, 0.9)
	if d.large {
		hot /= 4
	}
	for range count {
		p := pair{pick(d, d.keys...), d.text(1 + d.IntN(pick(d, 3, 12, 12, 150)))}
		if d.Float64() < hot {
			p.key = d.keys[0]
		}
		pairs = append(pairs, p)
	}
	if d.IntN(5) == 0 {
		slices.SortStableFunc(pairs, byKey)
	}
	return pairs
}

// input holds each file's pairs, by its name.
type input map[string][]pair

func (d *dice) input() input {
	d.drawKeys()
	in := input{}
	for range 1 + d.IntN(6) {
		in[d.name()] = d.smallFile()
	}
	if d.large {
		in[d.name()] = d.pairs(300_000)
	}
	return in
}

func (d *dice) name() string {
	return fmt.Sprintf("in/%08x%s", d.Uint32(), pick(d, "", "", "", ".gz", ".zst"))
}

func (d *dice) smallFile() []pair { return d.pairs(d.IntN(pick(d, 1, 4, 300, 5000))) }

func (in input) names() []string { return slices.Sorted(maps.Keys(in)) }

// edit changes one file, and returns the names that it touched.
func (d *dice) edit(in input) (touched []string) {
	name, added := pick(d, in.names()...), d.name()
	switch pairs := in[name]; d.IntN(6) {
	case 0:
		in[name] = append(pairs, d.smallFile()...)
	case 1:
		// The size stays the same.
		slices.Reverse(pairs)
	case 2:
		in[name] = pairs[:len(pairs)/2]
	case 3:
		delete(in, name)
		in[added] = pairs
	case 4:
		if len(in) > 1 {
			delete(in, name)
		}
	default:
		d.drawKeys()
		in[added] = d.smallFile()
		return []string{added}
	}
	return []string{name, added}
}

func encode(pairs []pair) []byte {
	var text bytes.Buffer
	for _, p := range pairs {
		text.Write(p.key)
		text.WriteByte('\t')
		text.Write(p.value)
		text.WriteByte('\n')
	}
	return text.Bytes()
}
