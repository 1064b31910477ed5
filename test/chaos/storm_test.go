package chaos

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mrctl/mrctl/internal/history"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/test/harness"
)

// storm does one round's harm to a project.
type storm struct {
	*harness.Project
	rng *rand.Rand
	// landed counts the faults that hit something, and what they led to.
	landed map[string]int
	// seen holds the attempts' folders and records so far. Their number is the round's clock, whatever the machine's speed.
	seen map[string]bool

	mrctl *harness.Process
	// ended is closed when mrctl has, and then outcome says how.
	ended   chan struct{}
	outcome harness.Outcome
	// hitPart is true once a file that may be a finished part has been harmed.
	hitPart bool
}

// weather strikes a few times, and starts mrctl again until the job has succeeded.
func (s *storm) weather() harness.Outcome {
	const calmSteps = 2 * (mapTasks + reduceTasks)
	steps := make([]int, 2+s.rng.IntN(4))
	for i := range steps {
		steps[i] = 1 + s.rng.IntN(calmSteps)
	}
	slices.Sort(steps)
	s.start()
	for _, step := range steps {
		delay := time.Duration(s.rng.Int64N(int64(time.Millisecond) << s.rng.IntN(9)))
		// A fault has its own source, as it draws more often the longer it waits for a victim.
		strike := s.chooseFault(rand.New(rand.NewPCG(s.rng.Uint64(), 0)))
		s.await(func() bool { return s.clock() >= step })
		time.Sleep(delay)
		if !s.await(strike) {
			s.landed["faults that came too late"]++
		}
	}
	if s.finish(); s.hitPart && s.outcome.Exit == 1 && strings.Contains(s.outcome.Stderr, "is damaged: run the job again") {
		s.landed["effect: a damaged part was refused, and the job run again"]++
		s.start()
		s.finish()
	}
	if s.outcome.Exit != 0 {
		s.T.Fatalf("exit status %d\n%s", s.outcome.Exit, s.outcome.Stderr)
	}
	return s.outcome
}

func (s *storm) start() {
	s.mrctl, s.ended = s.Start("run", "--json"), make(chan struct{})
	go func() {
		defer close(s.ended)
		s.outcome = s.mrctl.Finish()
	}()
}

// await reports whether done came true before mrctl ended.
func (s *storm) await(done func() bool) bool {
	for {
		select {
		case <-s.ended:
			return false
		case <-time.After(time.Millisecond):
			if done() {
				return true
			}
		}
	}
}

func (s *storm) find(pattern string) []string {
	paths, _ := filepath.Glob(s.Path(".mrctl/results/*/" + pattern))
	return paths
}

func (s *storm) clock() int {
	for _, path := range append(s.find("attempts/*"), s.find(records)...) {
		s.seen[path] = true
	}
	return len(s.seen)
}

// chooseFault returns a function that tries to strike, and reports whether it hit.
func (s *storm) chooseFault(rng *rand.Rand) func() bool {
	switch n := rng.IntN(8); {
	case n < 2:
		return s.killMrctl
	case n < 4:
		command := [][]string{{"kill"}, {"rm", "--force"}}[n%2]
		return func() bool { return s.killContainer(rng, command) }
	}
	target, how := targets[rng.IntN(len(targets))], harms[rng.IntN(len(harms))]
	return func() bool { return s.damage(rng, target, how) }
}

func (s *storm) killMrctl() bool {
	_ = s.mrctl.Process.Kill()
	if <-s.ended; s.outcome.Exit != -1 {
		return false
	}
	s.finish()
	s.landed["SIGKILL of mrctl"]++
	s.start()
	return true
}

func (s *storm) killContainer(rng *rand.Rand, command []string) bool {
	run, err := history.Load(s.Path(".mrctl"), "")
	if err != nil || run.Status != history.Running {
		return false
	}
	running := slices.DeleteFunc(harness.Outcome{Run: *run}.Attempts(), func(a history.Attempt) bool { return a.Worker == "" || a.Outcome != "" })
	if len(running) == 0 {
		return false
	}
	// Either command prints the ID only if the container was still there.
	id := running[rng.IntN(len(running))].Worker
	if said, _ := exec.Command("docker", append(command, id)...).Output(); !strings.Contains(string(said), id) {
		return false
	}
	s.landed["docker "+command[0]]++
	return true
}

type target struct{ name, pattern string }

const records = "stage-/records/[a-z]*"

var (
	segments = target{"a segment", "stage-/maps/*/mr-*"}
	parts    = target{"a stored part", "stage-/reduces/*/mr-out-*"}
	targets  = []target{
		segments, segments, segments, parts, {"a record", records}, {"a record", records},
		{"the state", "stage-/state"}, {"the list of maps", "stage-/maps/manifest.json"},
	}
	harms = []string{"flip a bit of", "truncate", "delete", "swap"}
)

func (s *storm) damage(rng *rand.Rand, target target, how string) bool {
	victims := s.find(target.pattern)
	if len(victims) == 0 {
		return false
	}
	victim := victims[rng.IntN(len(victims))]
	content, err := os.ReadFile(victim)
	if err != nil || len(content) == 0 {
		return false
	}
	switch how {
	case "delete":
		err = os.Remove(victim)
	case "truncate":
		err = s.overwrite(target, victim, content[:rng.IntN(len(content))])
	case "swap":
		if len(victims) == 1 {
			victims = append(victims, s.find(records)...)
		}
		other := victims[rng.IntN(len(victims))]
		others, readErr := os.ReadFile(other)
		if readErr != nil || slices.Equal(content, others) {
			return false
		}
		err = s.overwrite(target, victim, others)
		// Half a swap is harm too.
		_ = s.overwrite(target, other, content)
	default:
		content[rng.IntN(len(content))] ^= 1 << rng.IntN(8)
		err = s.overwrite(target, victim, content)
	}
	if s.hitPart = s.hitPart || target == parts; err == nil {
		s.landed[how+" "+target.name]++
	}
	return err == nil
}

// overwrite writes in place, except to a part: that may be linked into the output, which is not to be edited.
func (s *storm) overwrite(target target, path string, content []byte) error {
	if target != parts {
		return os.WriteFile(path, content, 0o666)
	}
	s.Write("damaged", string(content))
	return os.Rename(s.Path("damaged"), path)
}

// finish waits for mrctl, and notes what the faults did to its run.
func (s *storm) finish() {
	<-s.ended
	s.landed["effect: a damaged map ran again"] += strings.Count(s.outcome.Stderr, "is damaged, so it runs again")
	s.landed["effect: a task was resumed"] += len(s.outcome.Run.Tasks) - len(s.outcome.Ran())
	for _, attempt := range s.outcome.Attempts() {
		if attempt.Outcome != task.Succeeded {
			s.landed["effect: an attempt was "+string(attempt.Outcome)]++
		}
	}
}
