package main

import (
	"fmt"

	"github.com/mrctl/mrctl/bench/data"
	"github.com/mrctl/mrctl/bench/digest"
	"github.com/mrctl/mrctl/bench/results"
)

const (
	kib = 1 << 10
	mib = 1 << 20
	gib = 1 << 30
)

func allGroups() []group {
	return []group{
		peerRows(), containerRows(), compressedRows(), reuseRows(), faultRows(),
		wideRows("small", mib), wideRows("large", 128*mib), memoryRows(), schedulerRows(), clusterRows(),
	}
}

// gibibytes is a set of files of 64 MiB.
func gibibytes(kind data.Kind, n int) data.Set {
	return data.Set{Kind: kind, Bytes: int64(n) * gib, Files: 16 * n}
}

func speed(least float64) results.Target { return results.Target{Speed: least} }
func within(most float64) results.Target { return results.Target{Time: most} }
func all(trials ...*trial) []*trial      { return trials }

const (
	awkMapper  = `mawk '{ for (i = 1; i <= NF; i++) print $i "\t1" }'`
	awkReducer = `mawk -F '\t' '$1 "" != word { if (NR > 1) print word "\t" n; word = $1; n = 0 } { n += $2 } END { if (NR) print word "\t" n }'`
)

var (
	// books is as large as the lab's books, which -books puts in its place.
	books = data.Set{Kind: data.Prose, Bytes: 3_301_104, Files: 8}

	wordCount = job{set: gibibytes(data.Words, 1), code: function("plugins/wordcount"), question: data.Counts}
	labCount  = job{code: function("plugins/lab/wc.go"), question: data.LetterCounts, layout: digest.Layout{Decode: digest.Separated(' ')}}
	awkCount  = wordCount.by(fmt.Sprintf("image: @mawk\nmapper: %q\nreducer: %q", awkMapper, awkReducer))
	hashSort  = job{set: gibibytes(data.Records, 1), code: function("plugins/sort"), question: data.Lines}.laidOut(digest.Layout{Order: digest.ByKey, Hashed: true})
	totalSort = hashSort.with("partition: range").laidOut(digest.Layout{Order: digest.ByKey})
	sessions  = job{set: gibibytes(data.Visits, 1), code: function("plugins/sessions"), question: data.Sessions}
)

func peerRows() group {
	counting := workload{
		job: wordCount, columns: "line STRING",
		duckDB: `SELECT w, count(*) FROM (SELECT unnest(string_split(line, ' ')) w FROM src) WHERE w <> '' GROUP BY w`,
		spark:  `SELECT w, count(*) FROM (SELECT explode(split(line, ' ')) w FROM src) WHERE w <> '' GROUP BY w`,
		coreutils: `count='{ for (i = 1; i <= NF; i++) n[$i]++ } END { for (w in n) print w "\t" n[w] }'
			share=$(( ($(ls "$INPUT" | wc -l) + CORES - 1) / CORES ))
			inputs | xargs -0 -n $share -P "$CORES" sh -c 'mawk "$0" "$@" >counts.$$' "$count"
			mawk '{ n[$1] += $2 } END { for (w in n) print w "\t" n[w] }' counts.* >out/result`,
	}
	smallFiles := counting
	smallFiles.set = data.Set{Kind: data.Words, Bytes: 20_000 * 5000, Files: 20_000}
	sorting := workload{
		job: totalSort, columns: "k STRING, v STRING",
		duckDB:    `SELECT * FROM src ORDER BY k`,
		spark:     `SELECT * FROM src ORDER BY k`,
		coreutils: `sort -o out/result "$INPUT"/*`,
	}
	const gaps = `FROM (SELECT u, t - lag(t) OVER (PARTITION BY u ORDER BY t) gap FROM src) GROUP BY u`
	visiting := workload{
		job: sessions, columns: "u STRING, t BIGINT, path STRING, status INT, size INT",
		duckDB: `SELECT u, 1 + count(*) FILTER (gap > 1800) ` + gaps,
		spark:  `SELECT u, 1 + count_if(gap > 1800) ` + gaps,
		coreutils: `cut -f 1,2 "$INPUT"/* | sort | mawk '$1 "" != u { if (NR > 1) print u "\t" n; u = $1 ""; n = t = 0 }
			$2 - t > 1800 { n++ } { t = $2 } END { print u "\t" n }' >out/result`,
	}
	versus := func(name, title string, w workload, least float64) row {
		return row{
			name: name, title: title, mrctl: w.trial(name, ""), target: speed(least),
			against: all(w.inDuckDB(name)), beside: all(w.inCoreutils(name), w.inSpark(name)),
		}
	}
	plainCounting := counting
	plainCounting.job = wordCount.by(function("bench/functions/plaincount"))
	plain := versus("plain-fields", "Word count with bytes.FieldsSeq, 1 GiB", plainCounting, 2)
	plain.beside = nil
	commands := awkCount.slow()
	piped := fmt.Sprintf(`%s "$INPUT"/* | sort | %s >out/result`, awkMapper, awkReducer)
	return group{name: results.ChartGroup, apart: true, rows: []row{
		versus("wordcount", "Word count, 1 GiB", counting, 2),
		plain,
		versus("sort", "Sort, 1 GiB", sorting, 2),
		versus("sessions", "Sessions, 1 GiB", visiting, 2),
		versus("small-files", "Word count, 20,000 files of 5 KB", smallFiles, 1.5),
		{
			name: "mawk", title: "Word count as mawk commands, 1 GiB", mrctl: commands.trial("mawk", ""),
			against: all(pipeline("mawk-pipe", "mawk | sort | mawk", commands, piped)), target: speed(2),
		},
	}}
}

const taskPerFile = "input_format: files\nsplit_size: 1"

func containerRows() group {
	empty := job{set: data.Set{Kind: data.Records, Files: 40}, code: function("bench/functions/idle"), maps: 40}
	lab := labCount.on(books).with("split_size: 1\nreducers: 10")
	lab.maps, lab.reducers = 8, 10
	return group{name: "containers", brief: true, rows: []row{{
		name: "empty", title: "40 empty tasks", mrctl: empty.with(taskPerFile).with("reducers: 0").trial("empty", ""),
		against: all(containers("docker-run", "40 × `docker run`", 40, sameAsMrctl, (*engine).runByCommand)), target: speed(1.7),
	}, {
		name: "lab", title: "The lab's wc, 8 maps and 10 reducers", mrctl: lab.trial("lab", ""),
		against: all(containers("bare-18", "18 bare containers", 18, sameAsMrctl, (*engine).runBare)), target: within(1.3),
	}, {
		name: "books", title: "Word count of the same 3.3 MB, default settings", mrctl: wordCount.on(books).trial("books", ""),
		against: all(containers("bare-4", "4 bare containers in turn", 4, 1, (*engine).runBare)), target: within(1),
	}}}
}

func compressedRows() group {
	plain := wordCount.trial("plain", "plain text")
	packed := func(name string, encoding data.Encoding, programs ...string) row {
		set := wordCount.set.As(encoding)
		return row{
			name: name, title: "Word count, 1 GiB as " + name, mrctl: wordCount.on(set).trial(name, ""),
			against: all(plain, decompression(set, programs...)), target: within(1),
		}
	}
	return group{name: "compressed", rows: []row{packed("gzip", data.Gzip, "igzip", "pigz"), packed("zstd", data.Zstd, "zstd")}}
}

func reuseRows() group {
	first := all(wordCount.trial("first", "the first run"))
	unchanged := wordCount
	unchanged.run = runAgain
	grown := wordCount.on(data.Set{Kind: data.Words, Bytes: 17 * 64 * mib, Files: 17}).from("in")
	grown.run = runWithNewFile
	return group{name: "reuse", rows: []row{{
		name: "unchanged", title: "Word count, 1 GiB, again with nothing changed", mrctl: unchanged.trial("unchanged", ""),
		against: first, target: within(0.05), condition: noAttempt,
	}, {
		name: "new-file", title: "Again with a seventeenth file", mrctl: grown.trial("new-file", ""),
		against: first, target: within(0.3),
	}}}
}

// sleepers is the number of maps in the rows about faults.
const sleepers = 40

func faultRows() group {
	sleeping := job{
		set: data.Set{Kind: data.Prose, Bytes: sleepers * kib, Files: sleepers}, code: function("bench/functions/sleeper"),
		question: data.Counts, maps: sleepers, once: true,
	}.with(taskPerFile).with("params:\n  sleep: @sleep")
	calm := all(sleeping.trial("calm", "no fault"))
	hanging, killed := sleeping.with("  hang: map-20"), sleeping
	hanging.run, killed.run = runWithHang, runWithKills
	return group{name: "faults", rows: []row{
		{name: "hang", title: "40 tasks of 2 s; one attempt hangs", mrctl: hanging.trial("hang", ""), against: calm, target: within(1.25)},
		{name: "kills", title: "40 tasks of 2 s; a tenth are killed halfway", mrctl: killed.trial("kills", ""), against: calm, target: within(1.15)},
	}}
}

func memoryRows() group {
	tenfold := func(name, title string, j job) row {
		return row{
			name: name + "-10g", title: title + ", 10 GiB, `memory: 512MiB`",
			mrctl:   j.on(gibibytes(j.set.Kind, 10)).with("memory: 512MiB").slow().trial(name+"-10g", ""),
			against: all(j.trial(name, "1 GiB, default memory")), beside: all(diskWrite()),
			target: within(1.5), perByte: true, condition: withinMemory,
		}
	}
	tight := func(name, title string, j job, size int, memory string) row {
		name = fmt.Sprintf("%s-%dg", name, size)
		return row{
			name: name, title: fmt.Sprintf("%s, %d GiB, `memory: %s`", title, size, memory),
			mrctl:   j.on(gibibytes(j.set.Kind, size)).with("memory: "+memory).slow().trial(name, ""),
			perByte: true, condition: withinMemory,
		}
	}
	return group{name: "memory", apart: true, rows: []row{
		tight("sort", "Sort", totalSort, 5, "256MiB"),
		tight("sort", "Sort", totalSort, 1, "512MiB"), tenfold("sort", "Sort", totalSort),
		tight("sessions", "Sessions", sessions, 1, "512MiB"), tenfold("sessions", "Sessions", sessions),
	}}
}

func schedulerRows() group {
	return group{name: "scheduler", rows: []row{{
		name: "100k", title: "100,000 maps and 1,000 reducers, simulated", mrctl: schedulerBenchmark(), condition: quickScheduler,
	}}}
}
