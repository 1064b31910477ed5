package main

import (
	"fmt"

	"github.com/mrctl/mrctl/bench/data"
	"github.com/mrctl/mrctl/bench/digest"
)

// A feature is a job, and the name of the ordinary one that it is nearest to.
type feature struct {
	name, title, nearest string
	job                  job
}

// wideRows holds each feature against its nearest ordinary case, at one size of input.
func wideRows(name string, size int64) group {
	g := group{name: name}
	trials := map[string]*trial{}
	for _, f := range features(size) {
		trials[f.name] = f.job.trial(f.name, f.name)
		r := row{name: f.name, title: fmt.Sprintf("%s: %s", f.name, f.title), mrctl: trials[f.name], perByte: true}
		if f.nearest != "" {
			r.against, r.target = all(trials[f.nearest]), within(3)
		}
		g.rows = append(g.rows, r)
	}
	return g
}

var (
	twoStages = fmt.Sprintf(`stages:
  - {name: count, function: @source/plugins/wordcount}
  - {name: top, function: @source/plugins/topk, reducers: 1, params: {k: "%d"}}`, data.Top)
	toolPerFile = fmt.Sprintf("image: @mawk\nmapper: %q",
		`mawk '{ n += NF } END { print n }' "$MRCTL_FILE" >"$MRCTL_OUTPUT_DIR/${map_input_file##*/}"`)
)

func features(size int64) []feature {
	set := func(kind data.Kind) data.Set { return data.Set{Kind: kind, Bytes: size, Files: int(min(8, size/mib))} }
	words := set(data.Words)
	count, visits := wordCount.on(words), sessions.on(set(data.Visits))
	sorted, ranged := hashSort.on(set(data.Records)), totalSort.on(set(data.Records))
	commands := awkCount.on(words)
	documents := count.on(data.Set{Kind: data.Words, Bytes: size, Files: int(size / (256 * kib))})
	join := job{set: set(data.Shop), code: function("plugins/join"), question: data.Purchases}
	join.set.Files = 8
	writing := func(setting string, layout digest.Layout) job {
		layout.Order, layout.Hashed = digest.ByKey, true
		return sorted.with(setting).laidOut(layout)
	}
	own := func(name string) string { return function("bench/functions/" + name) }

	return []feature{
		{"wordcount", "the SDK, with a combiner", "", count},
		{"sort", "the SDK, with every key once", "", sorted},
		{"sessions", "the SDK, with a reducer", "", visits},

		{"plain-fields", "`bytes.FieldsSeq`", "wordcount", count.by(own("plaincount"))},
		{"plain-strings", "string values", "sort", sorted.by(own("plainsort"))},
		{"plain-structs", "struct values", "sessions", visits.by(own("plainsessions"))},
		{"lab", "a lab file", "wordcount", labCount.on(words)},
		{"commands", "word count in mawk", "wordcount", commands},
		{"commands-cat", "`cat` as mapper and reducer", "sort", sorted.by("image: @mawk\nmapper: [cat]\nreducer: [cat]")},
		{"combiner", "a combiner command", "wordcount", commands.with(fmt.Sprintf("combiner: %q", awkReducer))},
		{"process", "the process runtime", "wordcount", count.by(count.code + "\nruntime: process")},

		{"csv-in", "CSV input", "sessions", visits.on(set(data.CSVVisits)).by(own("csvsessions")).with("input_format: csv")},
		{"crlf", "CRLF line ends", "wordcount", count.on(words.As(data.CRLF))},
		{"gzip-in", "gzip input", "wordcount", count.on(words.As(data.Gzip))},
		{"zstd-in", "zstd input", "wordcount", count.on(words.As(data.Zstd))},
		{"bzip2-in", "bzip2 input", "wordcount", count.on(words.As(data.Bzip2))},
		{"csv-out", "CSV output", "sort", writing("output_format: csv", digest.Layout{Header: "key,value", Decode: digest.Separated(',')})},
		{"jsonl-out", "JSON Lines output", "sort", writing("output_format: jsonl", digest.Layout{Decode: digest.JSON})},
		{"gzip-out", "gzip output", "sort", writing("output_compression: gzip", digest.Layout{Extension: ".gz"})},
		{"zstd-out", "zstd output", "sort", writing("output_compression: zstd", digest.Layout{Extension: ".zst"})},
		{"shuffle", "a compressed shuffle", "sort", sorted.with("compress_shuffle: true")},

		{"range", "range partitions", "sort", ranged},
		{"secondary", "secondary sort", "sessions", visits.by(own("orderedsessions"))},
		{"join", "named CSV inputs", "secondary", join.from("{users: {path: @input/users, format: csv}, orders: {path: @input/orders, format: csv}}")},
		{"side-file", "stop words from a side file", "wordcount", count.by(own("stopwords")).with("files: [@input/../" + data.StopWordsFile + "]").gives(data.RareCounts)},
		{"stages", "word count, then top-k", "wordcount", count.by(twoStages).gives(data.TopCounts).laidOut(digest.Layout{Order: digest.ByCount})},
		{"tool", "mawk for each file of 256 KiB", "wordcount", documents.by(toolPerFile).with("input_format: paths\nreducers: 0").gives(data.FileCounts).laidOut(digest.Layout{Folder: "files"})},

		{"distinct", "all keys distinct", "wordcount", count.on(set(data.DistinctWords))},
		{"hot-key", "one key has nine values in ten", "sessions", visits.on(set(data.HotVisits))},
		{"long-keys", "keys share their first 60 bytes", "range", ranged.on(set(data.LongKeys))},
		{"large-values", "values of 1 MiB", "range", ranged.on(set(data.LargeValues))},
		{"sorted", "input already sorted", "range", ranged.on(set(data.SortedRecords))},
		{"reducers", "200 reducers", "wordcount", count.with("reducers: 200").slow()},
	}
}
