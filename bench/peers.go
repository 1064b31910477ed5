package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/mrctl/mrctl/bench/data"
	"github.com/mrctl/mrctl/bench/digest"
	"github.com/mrctl/mrctl/bench/results"
)

// A workload is a job and its equal in each peer's language. The queries read
// the table src, and each program writes to the folder out. A peer finds its
// input in the variable INPUT, and the number of cores in CORES.
type workload struct {
	job
	// columns names src's columns and their types.
	columns       string
	duckDB, spark string
	coreutils     string
}

// install returns the path of a program from conda-forge, and the version of the first of its packages.
func (b *bench) install(ctx context.Context, name, program string, packages ...string) (path, version string, err error) {
	prefix := filepath.Join(b.dir, "peers", name)
	path = filepath.Join(prefix, "bin", program)
	if _, err := os.Stat(path); err != nil {
		if err := require("micromamba"); err != nil {
			return "", "", err
		}
		log.Printf("installing %s from conda-forge", strings.Join(packages, " and "))
		args := append([]string{"micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}, packages...)
		if _, err := output(command(ctx, "", args...)); err != nil {
			return "", "", errors.Join(err, os.RemoveAll(prefix))
		}
	}
	// A package's record is named NAME-VERSION-BUILD.json.
	records, _ := fs.Glob(os.DirFS(prefix), "conda-meta/"+packages[0]+"-[0-9]*.json")
	if len(records) > 0 {
		version, _, _ = strings.Cut(strings.TrimPrefix(filepath.Base(records[0]), packages[0]+"-"), "-")
	}
	return path, version, nil
}

// peer times a command, and checks what it leaves in the folder out.
func (p *place) peer(question data.Question, layout digest.Layout, env []string, args ...string) sampler {
	return func(ctx context.Context) (sample, error) {
		out := filepath.Join(p.folder, "out")
		if err := os.Mkdir(out, 0o777); err != nil {
			return sample{}, err
		}
		cmd := command(ctx, p.folder, args...)
		cmd.Env = append(append(cmd.Environ(), "INPUT="+p.input.Dir, "CORES="+strconv.Itoa(p.engine.NCPU)), env...)
		s, _, err := timeCommand(cmd)
		if err != nil {
			return s, err
		}
		return s, p.input.Check(question, layout, out)
	}
}

func (w workload) inDuckDB(name string) *trial {
	return &trial{name: name + "-duckdb", set: w.set, prepare: func(ctx context.Context, p *place) (sampler, error) {
		duckDB, version, err := p.install(ctx, "duckdb", "duckdb", "duckdb-cli")
		p.label = "DuckDB " + version
		var columns []string
		for column := range strings.SplitSeq(w.columns, ", ") {
			name, kind, _ := strings.Cut(column, " ")
			columns = append(columns, fmt.Sprintf("%s: '%s'", name, kind))
		}
		script := fmt.Sprintf(`SET threads = %d;
			COPY (WITH src AS (FROM read_csv(getenv('INPUT') || '/*', columns = {%s}, auto_detect = false,
				header = false, delim = '\t', quote = '', escape = '')) %s)
			TO 'out/result' (FORMAT csv, HEADER false, DELIMITER '\t', QUOTE '')`, p.engine.NCPU, strings.Join(columns, ", "), w.duckDB)
		return p.peer(w.question, w.layout, nil, duckDB, "-no-init", "-bail", "-c", script), err
	}}
}

const sparkScript = `
import os, sys
from pyspark.sql import SparkSession
spark = (SparkSession.builder.master("local[%s]" % os.environ["CORES"])
    .config("spark.driver.memory", "4g").config("spark.ui.enabled", "false").config("spark.local.dir", "tmp")
    .config("spark.sql.shuffle.partitions", 4 * int(os.environ["CORES"])).getOrCreate())
spark.read.csv(os.environ["INPUT"], schema=sys.argv[1], sep="\t", quote="").createTempView("src")
spark.sql(sys.argv[2]).write.csv("out", mode="overwrite", sep="\t")
spark.stop()
`

func (w workload) inSpark(name string) *trial {
	return &trial{name: name + "-spark", set: w.set, once: true, prepare: func(ctx context.Context, p *place) (sampler, error) {
		python, version, err := p.install(ctx, "spark", "python", "pyspark", "openjdk=21")
		p.label = "Spark " + version
		bin := filepath.Dir(python)
		env := []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "JAVA_HOME=" + filepath.Join(bin, "../lib/jvm"), "SPARK_LOCAL_IP=127.0.0.1"}
		return p.peer(w.question, w.layout, env, python, "-c", sparkScript, w.columns, w.spark), err
	}}
}

func (w workload) inCoreutils(name string) *trial {
	return pipeline(name+"-coreutils", "mawk and sort", w.job, w.coreutils)
}

// pipeline runs a shell script that does what j does.
func pipeline(name, label string, j job, script string) *trial {
	return &trial{name: name, label: label, set: j.set, once: true, prepare: func(_ context.Context, p *place) (sampler, error) {
		return p.script(j.question, j.layout, script), require("mawk", "sort")
	}}
}

// script gives a shell script the command inputs, which lists the input's files for xargs -0, and a sort that uses the whole machine.
func (p *place) script(question data.Question, layout digest.Layout, script string) sampler {
	const helpers = `inputs() { find "$INPUT" -type f -print0; }
		sort() { command sort --parallel="$CORES" -S 25% -T . "$@"; }
		`
	return p.peer(question, layout, []string{"LC_ALL=C"}, "bash", "-e", "-o", "pipefail", "-c", helpers+script)
}

// decompression unpacks a set on all cores with the first of the programs that
// is installed, and drops the text. The programs check their formats' checksums.
func decompression(set data.Set, programs ...string) *trial {
	return &trial{name: "unpack-" + string(set.Encoding), set: set, prepare: func(_ context.Context, p *place) (sampler, error) {
		for _, p.label = range programs {
			if _, err := exec.LookPath(p.label); err == nil {
				break
			}
		}
		script := fmt.Sprintf(`inputs | xargs -0 -n 1 -P "$CORES" %s -d -c >/dev/null`, p.label)
		return p.script(data.Nothing, digest.Layout{}, script), require(p.label)
	}}
}

// diskWrite writes a file and syncs it, which is the most that the disk can do.
func diskWrite() *trial {
	return &trial{name: "disk", label: "write and fsync", once: true, prepare: func(_ context.Context, p *place) (sampler, error) {
		block := make([]byte, 4*mib)
		_, _ = rand.Read(block)
		blocks := max(1, int(p.scale*2*gib)/len(block))
		return func(context.Context) (sample, error) {
			file, err := os.Create(filepath.Join(p.folder, "written"))
			if err != nil {
				return sample{}, err
			}
			defer file.Close()
			s, err := timed(func() error {
				for range blocks {
					if _, err := file.Write(block); err != nil {
						return err
					}
				}
				return file.Sync()
			})
			s.bytes = int64(blocks * len(block))
			return s, err
		}, nil
	}}
}

// schedulerBenchmark runs the scheduler's own Go benchmark, and reads its metrics.
func schedulerBenchmark() *trial {
	args := []string{"go", "test", "./coordinator/schedule", "-run", "^$", "-bench", "Scheduler", "-benchtime", "1x"}
	return &trial{name: "scheduler", prepare: func(_ context.Context, p *place) (sampler, error) {
		return func(ctx context.Context) (sample, error) {
			stdout, err := output(command(ctx, p.source, args...))
			if err != nil {
				return sample{}, fmt.Errorf("%w\n%s", err, stdout)
			}
			metrics, err := readMetrics(stdout, "ns/op", "ns/event", "peak-MB")
			return sample{seconds: metrics["ns/op"] / 1e9, metrics: metrics}, err
		}, nil
	}}
}

// readMetrics finds the greatest number that stands before each unit.
func readMetrics(text string, units ...string) (map[string]float64, error) {
	metrics := map[string]float64{}
	fields := strings.Fields(text)
	for i := 1; i < len(fields); i++ {
		if value, err := strconv.ParseFloat(fields[i-1], 64); err == nil {
			metrics[fields[i]] = max(metrics[fields[i]], value)
		}
	}
	for _, unit := range units {
		if _, found := metrics[unit]; !found {
			return nil, fmt.Errorf("the Go benchmark reported no %s:\n%s", unit, text)
		}
	}
	return metrics, nil
}

func quickScheduler(samples []sample) results.Condition {
	var perEvent, peak float64
	for _, s := range samples {
		perEvent, peak = max(perEvent, s.metrics["ns/event"]/1000), max(peak, s.metrics["peak-MB"])
	}
	found := fmt.Sprintf("%.1f µs per event, %.0f MB", perEvent, peak)
	return results.Condition{Wanted: "under 100 µs and 500 MB", Found: found, Met: perEvent < 100 && peak < 500}
}
