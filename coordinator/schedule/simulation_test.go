package schedule

import (
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

// simulation is a runner whose attempts end in random order, and checks the scheduler's promises.
type simulation struct {
	t       testing.TB
	config  Config
	random  *rand.Rand
	now     time.Time
	s       *Scheduler
	running []Start
	commits map[TaskID]bool
	events  int
	finish  *Finish
}

// simulate runs a stage to its end. One attempt in failOneIn fails.
func simulate(t testing.TB, seed uint64, config Config, maps, failOneIn int) *simulation {
	sim := &simulation{t: t, config: config, random: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1, 0), commits: map[TaskID]bool{}}
	s, actions := New(sim.now, config, make([]Work, maps))
	sim.s = s
	for sim.do(actions); sim.finish == nil; {
		if sim.events++; sim.events > 1000*(maps+config.Reducers) {
			t.Fatalf("seed %d: the stage does not end", seed)
		}
		if len(sim.running) == 0 || sim.random.IntN(10) == 0 {
			sim.now = sim.now.Add(time.Duration(sim.random.IntN(2e9 / config.Slots)))
			sim.do(s.Tick(sim.now))
			continue
		}
		i := sim.random.IntN(len(sim.running))
		id := sim.running[i].ID
		if sim.random.IntN(2) == 0 {
			s.Heard(sim.now, id, task.Progress{Ticks: uint64(sim.events)})
			continue
		}
		sim.running[i] = sim.running[len(sim.running)-1]
		sim.running = sim.running[:len(sim.running)-1]
		sim.do(s.Ended(sim.now, id, sim.outcome(id, maps, failOneIn), 0))
	}
	return sim
}

func (sim *simulation) outcome(id AttemptID, maps, failOneIn int) *task.Failure {
	if sim.random.IntN(failOneIn) > 0 {
		return nil
	}
	failure := &task.Failure{Outcome: []task.Outcome{task.Crashed, task.Lost, task.OutOfMemory}[sim.random.IntN(3)]}
	if id.Kind == task.Reduce && failure.Outcome == task.Lost && failOneIn < 10 && sim.random.IntN(4) == 0 {
		failure.Damaged = []int{sim.random.IntN(maps)}
	}
	return failure
}

func (sim *simulation) do(actions []Action) {
	for _, action := range actions {
		switch a := action.(type) {
		case Start:
			sim.start(a)
		case Settle:
			if a.Failure == nil && sim.commits[a.ID.TaskID] {
				sim.t.Fatalf("%v is committed twice", a.ID)
			}
			sim.commits[a.ID.TaskID] = sim.commits[a.ID.TaskID] || a.Failure == nil
		case Reset:
			sim.commits[TaskID{task.Map, a.Map}] = false
		case Partition:
			sim.partition()
		case Finish:
			if sim.finish = &a; len(sim.running) > 0 {
				sim.t.Fatal("the stage ended while attempts ran")
			}
		}
	}
}

func (sim *simulation) start(start Start) {
	sim.running = append(sim.running, start)
	sim.events++
	sim.s.Applied(sim.now, start.ID)
	var memory int64
	for i := range sim.running {
		memory += sim.running[i].Memory
	}
	if len(sim.running) > sim.config.Slots || memory > sim.config.Capacity || sim.commits[start.ID.TaskID] {
		sim.t.Fatalf("%v is one attempt too many: %d run, with memory %d", start.ID, len(sim.running), memory)
	}
}

func (sim *simulation) partition() {
	for index := range sim.s.maps {
		if !sim.commits[TaskID{task.Map, index}] {
			sim.t.Fatalf("reducers start before map-%d is done", index)
		}
	}
	work := make([]Work, sim.config.Reducers)
	for index := range work {
		id := TaskID{task.Reduce, index}
		sim.commits[id] = sim.commits[id] && sim.random.IntN(2) == 0
		work[index].Done = sim.commits[id]
	}
	sim.do(sim.s.Partitioned(sim.now, work))
}

func TestEveryTaskCommitsOnceWithinTheLimits(t *testing.T) {
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 1))
		config := Config{
			Reducers: r.IntN(5), Slots: 1 + r.IntN(6), Capacity: 4 + r.Int64N(8), Memory: 1, MaxMemory: 4,
			Timeout: time.Duration(r.IntN(20)) * time.Second, MaxAttempts: 1000, Speculate: true,
		}
		maps := 4 + r.IntN(20)
		sim := simulate(t, seed, config, maps, 3)
		committed := 0
		for _, done := range sim.commits {
			if done {
				committed++
			}
		}
		if sim.finish.Failure != nil || committed != maps+config.Reducers {
			t.Fatalf("seed %d: %d of %d tasks committed, and then %+v", seed, committed, maps+config.Reducers, sim.finish)
		}
	}
}

// BenchmarkScheduler includes the simulated runner's own time and memory.
func BenchmarkScheduler(b *testing.B) {
	config := Config{Reducers: 1000, Slots: 1000, Capacity: 4000, Memory: 1, MaxMemory: 4, StallTimeout: 10 * time.Minute, MaxAttempts: 10, Speculate: true}
	events := 0
	for b.Loop() {
		sim := simulate(b, 1, config, 100_000, 100)
		if sim.finish.Failure != nil {
			b.Fatal(sim.finish.Failure)
		}
		events += sim.events
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(events), "ns/event")
	b.ReportMetric(float64(memory.Sys)/1e6, "peak-MB")
}
