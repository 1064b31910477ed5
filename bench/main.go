// Bench times mrctl against its peers and targets, and checks every result.
// docs/benchmarks.md has the method. It drives mrctl only through its command
// line, and from this module imports only the run's record, storage and testenv.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"

	"github.com/mrctl/mrctl/bench/results"
)

type options struct {
	run, dir, books, write              string
	rounds                              int
	scale                               float64
	list, prepare, side, keep, timeline bool
}

func main() {
	log.SetFlags(0)
	cache, _ := os.UserCacheDir()
	var o options
	flag.StringVar(&o.run, "run", "", "run only the rows whose group/name matches this `regexp`")
	flag.IntVar(&o.rounds, "rounds", 3, "runs of each program; the slowest run once, and the rows on containers five times as often")
	flag.Float64Var(&o.scale, "scale", 1, "multiply the inputs' sizes by this")
	flag.StringVar(&o.dir, "dir", filepath.Join(cache, "mrctl-bench"), "`folder` for data, peers and jobs, kept between runs")
	flag.StringVar(&o.books, "books", "", "`folder` with the lab's eight books, in place of generated text")
	flag.StringVar(&o.write, "write", "", "merge the figures into benchmarks.json, .md and .svg in this `folder`")
	flag.BoolVar(&o.list, "list", false, "list the rows and run nothing")
	flag.BoolVar(&o.prepare, "prepare", false, "make the data, peers and images, and time nothing")
	flag.BoolVar(&o.side, "side", true, "also run what is only shown beside a row, such as Spark and coreutils")
	flag.BoolVar(&o.keep, "keep", false, "leave each job's folder, and the largest inputs")
	flag.BoolVar(&o.timeline, "timeline", false, "print when each of mrctl's attempts ran")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func (o options) check() error {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q: select rows with -run", flag.Arg(0))
	case o.rounds < 1 || o.scale <= 0:
		return errors.New("-rounds and -scale must be above 0")
	case o.write != "" && o.scale != 1:
		return errors.New("-write needs -scale 1, since the rows' titles state their sizes")
	}
	return nil
}

func run(ctx context.Context, o options) error {
	if err := o.check(); err != nil {
		return err
	}
	groups, err := selectRows(o.run)
	if err != nil {
		return err
	}
	if o.list {
		for _, g := range groups {
			for _, r := range g.rows {
				fmt.Printf("%-30s %s\n", g.id(r), r.title)
			}
		}
		return nil
	}
	b, err := newBench(ctx, o)
	if err != nil {
		return err
	}
	var failed []string
	for _, g := range groups {
		rows, broken := b.measure(ctx, g)
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		failed = append(failed, broken...)
		if len(rows) == 0 {
			continue
		}
		fmt.Printf("\n## %s\n\n%s\n", g.name, results.Table(rows))
		// Each group is written as it ends, so that an interruption loses little.
		if o.write != "" {
			if err := results.Write(o.write, rows, allIDs()); err != nil {
				return err
			}
		}
	}
	fmt.Println(b.machine)
	if o.scale != 1 {
		fmt.Printf("The inputs were %g times the sizes in the titles; the targets are for the full sizes.\n", o.scale)
	}
	if len(failed) > 0 {
		return fmt.Errorf("these rows failed, for the reasons above: %v", failed)
	}
	return nil
}

func selectRows(pattern string) ([]group, error) {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("-run: %w", err)
	}
	var groups []group
	for _, g := range allGroups() {
		g.rows = slices.DeleteFunc(g.rows, func(r row) bool { return !wanted.MatchString(g.id(r)) })
		if len(g.rows) > 0 {
			groups = append(groups, g)
		}
	}
	if len(groups) == 0 {
		return nil, fmt.Errorf("no row matches %q: see -list", pattern)
	}
	return groups, nil
}

func allIDs() (ids []string) {
	for _, g := range allGroups() {
		for _, r := range g.rows {
			ids = append(ids, g.id(r))
		}
	}
	return ids
}
